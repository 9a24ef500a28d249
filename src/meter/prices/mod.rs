//! What tokens cost: the bundled table, under the user's own prices. Cost is worked out when it is asked for,
//! so a new price applies to history too.

use std::cell::RefCell;
use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::{civil::Date, tz::TimeZone};
use memchr::memmem;

use crate::agents::Tokens;
use crate::store::config::Price;
use crate::units::Time;

const TABLE: &str = include_str!("table.csv");

/// Every context size above which some model's price changes. Rollups are kept per tier, so a new size needs a
/// migration that rebuilds them.
const TIERS: [u64; 7] = [0, 100_000, 128_000, 199_999, 200_000, 272_000, 512_000];

/// What the watchdog's lines and budgets assume for a model with no price.
pub const STAND_IN: Price = Price {
    input: 15.0,
    output: 75.0,
    cache_read: Some(1.5),
    cache_write: Some(18.75),
    cache_write_1h: Some(30.0),
};

pub fn tier(request: &Tokens) -> u64 {
    TIERS.into_iter().rfind(|&size| request.context() > size).unwrap_or(0)
}

/// In millionths of a dollar per million tokens, so that costs are whole picodollars and add up exactly.
#[derive(Clone, Copy)]
pub struct Rates([u64; 5]);

impl From<Price> for Rates {
    fn from(price: Price) -> Self {
        let cache_write = price.cache_write.unwrap_or(price.input);
        let cache_read = price.cache_read.unwrap_or(price.input);
        let rates =
            [price.input, price.output, cache_read, cache_write, price.cache_write_1h.unwrap_or(cache_write)];
        Self(rates.map(|dollars| (dollars * 1e6).round() as u64))
    }
}

impl Rates {
    pub fn picodollars(self, tokens: &Tokens) -> u128 {
        let brief_writes = tokens.cache_write.saturating_sub(tokens.cache_write_1h);
        let counts = [
            tokens.input,
            tokens.output + tokens.reasoning,
            tokens.cache_read,
            brief_writes,
            tokens.cache_write_1h,
        ];
        counts.into_iter().zip(self.0).map(|(count, rate)| u128::from(count) * u128::from(rate)).sum()
    }
}

struct Tariff {
    since: Time,
    context_above: u64,
    rates: Rates,
}

pub struct Prices {
    own: BTreeMap<String, Price>,
    known: RefCell<HashMap<String, Vec<Tariff>>>,
}

impl Prices {
    pub fn new(own: &BTreeMap<String, Price>) -> Self {
        Self {
            own: own.iter().map(|(model, price)| (model.to_lowercase(), *price)).collect(),
            known: RefCell::default(),
        }
    }

    pub fn rates(&self, model: &str, at: Time, tier: u64) -> Option<Rates> {
        let mut known = self.known.borrow_mut();
        let tariffs = match known.get(model) {
            Some(tariffs) => tariffs,
            None => known.entry(model.to_owned()).or_insert(self.tariffs(model)),
        };
        tariffs
            .iter()
            .rfind(|tariff| tariff.since <= at && tariff.context_above <= tier)
            .map(|tariff| tariff.rates)
    }

    fn tariffs(&self, model: &str) -> Vec<Tariff> {
        let model = model.to_lowercase();
        let spellings = spellings(&model);
        match spellings.iter().find_map(|name| self.own.get(*name)) {
            Some(&price) => vec![Tariff { since: Time::MIN, context_above: 0, rates: price.into() }],
            None => {
                spellings.into_iter().map(bundled).find(|tariffs| !tariffs.is_empty()).unwrap_or_default()
            }
        }
    }
}

/// The name, then the name less its reseller, and less each suffix that does not make it another model.
/// A near miss stays unpriced: `gpt-5.9` is not `gpt-5`.
fn spellings(model: &str) -> Vec<&str> {
    let bare = model.rsplit('/').next().unwrap_or(model);
    let bare = bare.rsplit_once("anthropic.").map_or(bare, |(_, name)| name);
    let bare = bare.split(['[', '@']).next().unwrap_or(bare).trim_end_matches("-v1:0");
    let undated = ["-00000000", "-0000-00-00"].into_iter().find_map(|shape| {
        let (name, date) = bare.split_at_checked(bare.len().checked_sub(shape.len())?)?;
        date.bytes()
            .zip(shape.bytes())
            .all(|(byte, shape)| if shape == b'0' { byte.is_ascii_digit() } else { byte == shape })
            .then_some(name)
    });
    let released = bare.strip_suffix("-latest").or(bare.split_once("-preview").map(|(name, _)| name));
    [Some(model), Some(bare), undated, released].into_iter().flatten().collect()
}

fn bundled(model: &str) -> Vec<Tariff> {
    let prefix = format!("\n{model},");
    let rows = memmem::find_iter(TABLE.as_bytes(), &prefix)
        .filter_map(|start| TABLE[start + prefix.len()..].lines().next());
    rows.filter_map(parse).collect()
}

fn parse(row: &str) -> Option<Tariff> {
    let mut cells = row.split(',');
    let since = cells.next()?.parse::<Date>().and_then(|date| date.to_zoned_datetime(TimeZone::UTC));
    let context_above = cells.next()?.parse().ok()?;
    let mut rate = || cells.next()?.parse().ok();
    let price = Price {
        input: rate()?,
        output: rate()?,
        cache_read: rate(),
        cache_write: rate(),
        cache_write_1h: rate(),
    };
    Some(Tariff {
        since: since.map_or(Time::MIN, |day| day.timestamp().into()),
        context_above,
        rates: price.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bundled_row_parses_and_has_a_known_tier() {
        for row in TABLE.lines().skip(2) {
            let tariff = parse(row.split_once(',').unwrap().1).expect(row);
            assert!(TIERS.contains(&tariff.context_above), "{row}");
        }
    }

    #[test]
    fn resold_and_dated_names_are_priced_but_near_misses_are_not() {
        let prices = Prices::new(&BTreeMap::new());
        let input_rate = |model| prices.rates(model, Time::MIN, 0).map(|rates| rates.0[0]);
        for model in [
            "claude-sonnet-4-5-20250929",
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "anthropic/Claude-Sonnet-4.5",
            "claude-sonnet-4-5@20250929",
            "claude-sonnet-4-5[1m]",
        ] {
            assert_eq!(input_rate(model), Some(3_000_000), "{model}");
        }
        for model in ["claude-sonnet-4-59", "claude-opus-4-6-fast", "gpt-5.99", "", "é"] {
            assert_eq!(input_rate(model), None, "{model}");
        }
    }
}
