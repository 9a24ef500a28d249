//! What requests cost: the user's own prices, then the bundled tables, then the agent's own figure.
//! Cost is worked out when it is asked for, so a new price applies to history too.

mod rates;
mod spelling;
mod spend;
mod table;

use std::cell::RefCell;
use std::collections::BTreeMap;

use foldhash::HashMap;

use rates::{Rates, Tariff};
pub use spend::Spend;
use table::{FACTORS, MAKERS, RESELLERS};

use crate::agents::{Billing, Request, Terms, Tokens};
use crate::settings::Price;
use crate::units::Time;

/// Anthropic and OpenAI both list $10 for a thousand.
const WEB_SEARCH_PICODOLLARS: u128 = 10_000_000_000;
const PICODOLLARS_IN_A_NANODOLLAR: u128 = 1000;

/// Every context size above which some model's price changes. Rollups are kept per tier, so a new
/// size needs a migration that rebuilds them.
const TIERS: [u64; 7] = [0, 100_000, 128_000, 199_999, 200_000, 272_000, 512_000];

/// The largest of those sizes that a request's prompt is above.
pub fn tier(request: &Tokens) -> u64 {
    TIERS
        .into_iter()
        .rfind(|&size| request.context() > size)
        .unwrap_or(0)
}

/// The prices in force, with those that have been looked up so far.
pub struct Prices {
    own: BTreeMap<String, Price>,
    /// For each model, its tariffs under each set of terms that it has been seen with.
    known: RefCell<HashMap<String, BTreeMap<Terms, Vec<Tariff>>>>,
}

impl Prices {
    pub fn new(own: &BTreeMap<String, Price>) -> Self {
        Self {
            own: own
                .iter()
                .map(|(model, price)| (model.to_lowercase(), *price))
                .collect(),
            known: RefCell::default(),
        }
    }

    pub fn of_request(&self, request: &Request) -> Spend {
        let tokens = request.reading.tokens;
        let billing = request.reading.billing;
        self.of_tokens(&request.model, request.at, tier(&tokens), tokens, billing)
    }

    /// As one request. The tokens can be a part of one, or a sum of like ones, so they do not tell
    /// the tier.
    pub fn of_tokens(
        &self,
        model: &str,
        at: Time,
        tier: u64,
        tokens: Tokens,
        billing: Billing,
    ) -> Spend {
        Spend::of_request(tokens, self.picodollars(model, at, tier, &tokens, billing))
    }

    /// The cost, if it is known.
    fn picodollars(
        &self,
        model: &str,
        at: Time,
        tier: u64,
        tokens: &Tokens,
        billing: Billing,
    ) -> Option<u128> {
        let searches = u128::from(billing.web_searches) * WEB_SEARCH_PICODOLLARS;
        match self.rates(model, billing.terms, at, tier) {
            Some(rates) => Some(rates.picodollars(tokens) + searches),
            None if billing.terms.has(Terms::COST_IS_LOGGED) => {
                Some(u128::from(billing.logged_nanodollars) * PICODOLLARS_IN_A_NANODOLLAR)
            }
            None => None,
        }
    }

    fn rates(&self, model: &str, terms: Terms, at: Time, tier: u64) -> Option<Rates> {
        let mut known = self.known.borrow_mut();
        let by_terms = match known.get_mut(model) {
            Some(by_terms) => by_terms,
            None => known.entry(model.to_owned()).or_default(),
        };
        let tariffs = by_terms
            .entry(terms)
            .or_insert_with(|| self.tariffs(&model.to_lowercase(), terms));
        tariffs
            .iter()
            .rfind(|tariff| tariff.since <= at && tariff.context_above <= tier)
            .map(|tariff| tariff.rates)
    }

    /// None if the model has no price under these terms.
    fn tariffs(&self, model: &str, terms: Terms) -> Vec<Tariff> {
        // A price that the user gave to this very name is what they pay, whatever the terms.
        if let Some(&price) = self.own.get(model) {
            return vec![Tariff::flat(price.into())];
        }
        if spelling::is_free(model)
            || terms.has(Terms::LOCAL) && !spelling::is_in_ollamas_cloud(model)
        {
            return vec![Tariff::flat(Rates::default())];
        }
        let (fast_factor, names) =
            fast_mode(model).unwrap_or_else(|| (1.0, spelling::spellings(model)));
        let plain_names = spelling::spellings(model.trim_end_matches("-fast"));
        let Some(factor) = factor(&plain_names, terms, spelling::region(model)) else {
            return Vec::new();
        };
        let scaled = |tariff: Tariff| Tariff {
            rates: tariff.rates.times(factor * fast_factor),
            ..tariff
        };
        self.standard_tariffs(&names)
            .into_iter()
            .map(scaled)
            .collect()
    }

    fn standard_tariffs(&self, names: &[String]) -> Vec<Tariff> {
        let own = |name: &String| {
            self.own
                .iter()
                .find(|(own, _)| own.replace('.', "-") == *name)
        };
        if let Some((_, &price)) = names.iter().find_map(own) {
            return vec![Tariff::flat(price.into())];
        }
        let mut listed = [MAKERS, RESELLERS]
            .into_iter()
            .flat_map(|table| names.iter().map(move |name| table.tariffs(name)));
        listed
            .find(|tariffs| !tariffs.is_empty())
            .unwrap_or_default()
    }
}

/// If the name is that of another model's fast mode: how much dearer it is, and that model's names.
fn fast_mode(model: &str) -> Option<(f64, Vec<String>)> {
    let names = spelling::spellings(model.strip_suffix("-fast")?);
    Some((listed_factor(&names, "fast")?, names))
}

/// What the standard price is multiplied by. A dearer tier that lists no price has none, rather
/// than one too low.
fn factor(names: &[String], terms: Terms, region: Option<&str>) -> Option<f64> {
    let tier = match terms {
        _ if terms.has(Terms::PRIORITY) => listed_factor(names, "priority")?,
        _ if terms.has(Terms::ULTRAFAST) => listed_factor(names, "ultrafast")?,
        _ if terms.has(Terms::FLEX) => listed_factor(names, "flex").unwrap_or(1.0),
        _ => 1.0,
    };
    let place = region.or(terms.has(Terms::US_ONLY).then_some("us"));
    let surcharge = place.and_then(|place| listed_factor(names, place));
    Some(tier * surcharge.unwrap_or(1.0))
}

fn listed_factor(names: &[String], condition: &str) -> Option<f64> {
    names
        .iter()
        .find_map(|name| FACTORS.factor(name, condition))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In dollars for a million tokens.
    fn input_rate(model: &str) -> Option<f64> {
        let million = Tokens {
            input: 1_000_000,
            ..Tokens::default()
        };
        let cost = Prices::new(&BTreeMap::new()).picodollars(
            model,
            Time::MIN,
            0,
            &million,
            Billing::default(),
        );
        cost.map(|picodollars| picodollars as f64 / 1e12)
    }

    #[test]
    fn resold_and_dated_names_have_the_makers_price() {
        for model in [
            "claude-sonnet-4-5-20250929",
            "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "anthropic/Claude-Sonnet-4.5",
            "anthropic/claude-4.5-sonnet:thinking",
            "claude-sonnet-4-5@20250929",
            "claude-sonnet-4-5[1m]",
            "databricks-claude-sonnet-4-5",
        ] {
            assert_eq!(input_rate(model), Some(3.0), "{model}");
        }
    }

    #[test]
    fn near_misses_have_no_price() {
        for model in [
            "claude-sonnet-4-59",
            "claude-haiku-4-5-fast",
            "gpt-5.99",
            "auto",
            "unknown",
            "",
            "é",
        ] {
            assert_eq!(input_rate(model), None, "{model}");
        }
    }

    #[test]
    fn a_bedrock_region_costs_more_only_for_the_models_that_say_so() {
        assert_eq!(
            input_rate("eu.anthropic.claude-sonnet-4-5-20250929-v1:0"),
            Some(3.3)
        );
        assert_eq!(
            input_rate("us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0"),
            Some(3.6)
        );
        assert_eq!(
            input_rate(
                "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1"
            ),
            Some(5.5)
        );
        assert_eq!(
            input_rate("us.anthropic.claude-sonnet-4-20250514-v1:0"),
            Some(3.0)
        );
    }

    #[test]
    fn free_offers_and_local_models_cost_nothing() {
        for model in [
            "qwen/qwen3-coder:free",
            "glm-4.7-free",
            "ollama/glm-4.7",
            "gpt-oss:20b",
            "devstral:latest",
        ] {
            assert_eq!(input_rate(model), Some(0.0), "{model}");
        }
        for model in [
            "gpt-oss-20b",
            "openai.gpt-oss-20b-1:0",
            "gpt-oss:120b-cloud",
        ] {
            assert_ne!(input_rate(model), Some(0.0), "{model}");
        }
    }
}
