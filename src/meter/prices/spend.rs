//! Tokens and their cost, added up.

use std::ops::AddAssign;

use serde::Serialize;

use super::rates::Rates;
use crate::agents::Tokens;
use crate::settings::Price;
use crate::units::{Count, Usd};

/// What the watchdog's lines and budgets assume for a model with no price.
const ASSUMED_PRICE: Price = Price {
    input: 15.0,
    output: 75.0,
    cache_read: Some(1.5),
    cache_write: Some(18.75),
    cache_write_1h: Some(30.0),
};

/// Some requests, their tokens and their cost.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(into = "SpendRecord")]
pub struct Spend {
    pub requests: u64,
    pub tokens: Tokens,
    /// Of the tokens that have a price. Whole numbers add up the same in any order.
    picodollars: Option<u128>,
    unpriced: Tokens,
}

impl Spend {
    /// One request, whose tokens all have a price or all lack one.
    pub(super) fn of_request(tokens: Tokens, picodollars: Option<u128>) -> Self {
        let unpriced = match picodollars {
            Some(_) => Tokens::default(),
            None => tokens,
        };
        Self {
            requests: 1,
            tokens,
            picodollars,
            unpriced,
        }
    }

    /// Of the tokens that have a price, if any do.
    pub fn cost(&self) -> Option<Usd> {
        self.picodollars.map(dollars)
    }

    /// The cost, with a `+` if some tokens have no price.
    pub fn price_tag(&self) -> String {
        match self.cost() {
            Some(cost) if self.unpriced_tokens() > 0 => format!("{cost}+"),
            Some(cost) => cost.to_string(),
            None if self.requests == 0 => "-".into(),
            None => "unpriced".into(),
        }
    }

    pub fn unpriced_tokens(&self) -> u64 {
        self.unpriced.total()
    }

    /// What is left of this without a part of it.
    pub fn less(&self, part: &Self) -> Self {
        Self {
            requests: self.requests.saturating_sub(part.requests),
            tokens: self.tokens.minus(part.tokens),
            picodollars: self
                .picodollars
                .map(|whole| whole.saturating_sub(part.picodollars.unwrap_or(0))),
            unpriced: self.unpriced.minus(part.unpriced),
        }
    }

    /// The cost that limits are held to: tokens with no price count at a high stand-in rate.
    pub fn guarded_cost(&self) -> Usd {
        let assumed = Rates::from(ASSUMED_PRICE).picodollars(&self.unpriced);
        dollars(self.picodollars.unwrap_or(0) + assumed)
    }
}

fn dollars(picodollars: u128) -> Usd {
    Usd(picodollars as f64 / 1e12)
}

impl std::fmt::Display for Spend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} tokens", Count(self.tokens.fresh()))?;
        if self.requests > 0 {
            write!(f, ", {}", self.price_tag())?;
        }
        Ok(())
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.tokens = self.tokens.plus(other.tokens);
        self.picodollars = match (self.picodollars, other.picodollars) {
            (Some(ours), Some(theirs)) => Some(ours.saturating_add(theirs)),
            (ours, theirs) => ours.or(theirs),
        };
        self.unpriced = self.unpriced.plus(other.unpriced);
    }
}

impl std::iter::Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum += part;
        }
        sum
    }
}

/// The fields that a `Spend` adds to a record.
#[derive(Serialize)]
struct SpendRecord {
    requests: u64,
    #[serde(flatten)]
    tokens: Tokens,
    cost_usd: Option<Usd>,
    unpriced_tokens: u64,
}

impl From<Spend> for SpendRecord {
    fn from(spend: Spend) -> Self {
        Self {
            requests: spend.requests,
            tokens: spend.tokens,
            cost_usd: spend.cost(),
            unpriced_tokens: spend.unpriced_tokens(),
        }
    }
}
