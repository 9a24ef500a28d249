//! The arithmetic of a price.

use crate::agents::Tokens;
use crate::settings::Price;
use crate::units::Time;

/// In millionths of a dollar per million tokens, so that costs are whole picodollars
/// and add up exactly.
#[derive(Clone, Copy, Default)]
pub struct Rates([u64; 5]);

impl From<Price> for Rates {
    fn from(price: Price) -> Self {
        let cache_write = price.cache_write.unwrap_or(price.input);
        let cache_read = price.cache_read.unwrap_or(price.input);
        let rates = [
            price.input,
            price.output,
            cache_read,
            cache_write,
            price.cache_write_1h.unwrap_or(cache_write),
        ];
        Self(rates.map(|dollars| (dollars * 1e6).round() as u64))
    }
}

impl Rates {
    pub fn picodollars(self, tokens: &Tokens) -> u128 {
        let brief_writes = tokens.cache_write.saturating_sub(tokens.cache_write_1h);
        let counts = [
            tokens.input,
            tokens.generated(),
            tokens.cache_read,
            brief_writes,
            tokens.cache_write_1h,
        ];
        counts
            .into_iter()
            .zip(self.0)
            .map(|(count, rate)| u128::from(count) * u128::from(rate))
            .sum()
    }

    pub fn times(self, factor: f64) -> Self {
        Self(self.0.map(|rate| (rate as f64 * factor).round() as u64))
    }
}

/// A model's rates from one day on, for prompts above one size.
#[derive(Clone, Copy)]
pub struct Tariff {
    pub since: Time,
    pub context_above: u64,
    pub rates: Rates,
}

impl Tariff {
    pub fn flat(rates: Rates) -> Self {
        Self {
            since: Time::MIN,
            context_above: 0,
            rates,
        }
    }
}
