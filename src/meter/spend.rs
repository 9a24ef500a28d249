//! Sums of requests, priced, over any stretch of time.

use std::ops::{AddAssign, Range};

use anyhow::Result;
use rusqlite::{Params, Row};
use serde::{Serialize, Serializer};

use super::Meter;
use super::prices::{Rates, STAND_IN, tier};
use crate::agents::Tokens;
use crate::store::Sql;
use crate::units::{Count, Time, Usd};

pub const QUARTER_HOUR: i64 = 900_000;
const SKEW: std::time::Duration = std::time::Duration::from_mins(30);

/// The columns that `Meter::slices` reads, from `request` or from `rollup`.
pub const OF_REQUEST: &str = "thread, at, model, NULL, 1, input, cache_write, cache_read, output, reasoning, cache_write_1h, position, request.id";
pub const OF_ROLLUP: &str =
    "thread, at, model, tier, requests, input, cache_write, cache_read, output, reasoning, cache_write_1h";

#[derive(Clone, Copy, Debug, Default)]
pub struct Spend {
    pub requests: u64,
    pub tokens: Tokens,
    picodollars: Option<u128>,
    unpriced: Tokens,
}

impl Spend {
    /// Of the tokens that have a price, if any do.
    pub fn cost(&self) -> Option<Usd> {
        self.picodollars.map(dollars)
    }

    /// The cost, with a `+` if some tokens have no price.
    pub fn price_tag(&self) -> String {
        match self.cost() {
            Some(cost) => format!("{cost}{}", if self.unpriced_tokens() > 0 { "+" } else { "" }),
            None if self.requests == 0 => "-".into(),
            None => "unpriced".into(),
        }
    }

    pub fn unpriced_tokens(&self) -> u64 {
        self.unpriced.total()
    }

    /// The cost that limits are held to: tokens with no price count at a high stand-in rate.
    pub fn guarded_cost(&self) -> Usd {
        dollars(self.picodollars.unwrap_or(0) + Rates::from(STAND_IN).picodollars(&self.unpriced))
    }
}

fn dollars(picodollars: u128) -> Usd {
    Usd(picodollars as f64 / 1e12)
}

impl std::fmt::Display for Spend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} tokens", Count(self.tokens.fresh()))?;
        if self.requests > 0 { write!(f, ", {}", self.price_tag()) } else { Ok(()) }
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.tokens = self.tokens.plus(other.tokens);
        self.picodollars = self.picodollars.into_iter().chain(other.picodollars).reduce(u128::saturating_add);
        self.unpriced = self.unpriced.plus(other.unpriced);
    }
}

impl std::iter::Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

impl Serialize for Spend {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields {
            requests: u64,
            #[serde(flatten)]
            tokens: Tokens,
            cost_usd: Option<Usd>,
            unpriced_tokens: u64,
        }
        let (cost_usd, unpriced_tokens) = (self.cost(), self.unpriced_tokens());
        Fields { requests: self.requests, tokens: self.tokens, cost_usd, unpriced_tokens }
            .serialize(serializer)
    }
}

/// One request, or one row of the rollup.
pub struct Slice<'a> {
    pub thread: i64,
    pub at: Time,
    pub model: &'a str,
    pub spend: Spend,
    pub row: &'a Row<'a>,
}

impl Slice<'_> {
    /// A request's position and id.
    pub fn identity(&self) -> Result<(Time, i64)> {
        Ok((self.row.get(11)?, self.row.get(12)?))
    }
}

pub fn tokens_at(row: &Row, first: usize) -> rusqlite::Result<Tokens> {
    Ok(Tokens {
        input: row.get(first)?,
        cache_write: row.get(first + 1)?,
        cache_read: row.get(first + 2)?,
        output: row.get(first + 3)?,
        reasoning: row.get(first + 4)?,
        cache_write_1h: row.get(first + 5)?,
    })
}

impl Meter<'_> {
    pub(super) fn slices(
        &self,
        sql: &str,
        params: impl Params,
        mut each: impl FnMut(Slice) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.machine.db.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            let (at, model, requests, tokens) =
                (row.get(1)?, row.get_ref(2)?.as_str()?, row.get(4)?, tokens_at(row, 5)?);
            if requests > 0 {
                let tier = row.get::<_, Option<u64>>(3)?.unwrap_or_else(|| tier(&tokens));
                let spend = Spend { requests, ..self.price(model, at, tier, tokens) };
                each(Slice { thread: row.get(0)?, at, model, spend, row })?;
            }
        }
        Ok(())
    }

    pub(super) fn price(&self, model: &str, at: Time, tier: u64, tokens: Tokens) -> Spend {
        let picodollars = self.prices.rates(model, at, tier).map(|rates| rates.picodollars(&tokens));
        Spend {
            requests: 1,
            tokens,
            picodollars,
            unpriced: if picodollars.is_some() { Tokens::default() } else { tokens },
        }
    }

    pub(super) fn sum(&self, sql: &str, params: impl Params) -> Result<Spend> {
        let mut sum = Spend::default();
        self.slices(sql, params, |slice| {
            sum += slice.spend;
            Ok(())
        })?;
        Ok(sum)
    }

    /// Whole quarter hours come from the rollup, and the ragged ends from the requests themselves.
    pub(super) fn slices_during(
        &self,
        period: &Range<Time>,
        mut each: impl FnMut(Slice) -> Result<()>,
    ) -> Result<()> {
        let floor = |time: i64| time - time.rem_euclid(QUARTER_HOUR);
        let (start, end) = (period.start.0.max(0), period.end.0);
        let first = floor(start + QUARTER_HOUR - 1).min(end);
        let last = floor(end).max(first);
        self.machine.db.snapshot(|| {
            self.slices(&format!("SELECT {OF_ROLLUP} FROM rollup WHERE at >= ? AND at < ?"), (first, last), &mut each)?;
            let ragged = format!(
                "SELECT {OF_REQUEST} FROM request
                 WHERE thread IN (SELECT thread FROM rollup WHERE at = ?1) AND position >= ?2 AND at >= ?2 AND at < ?3"
            );
            for (from, to) in [(start, first), (last, end)].into_iter().filter(|(from, to)| from < to) {
                self.slices(&ragged, (floor(from), from, to), &mut each)?;
            }
            Ok(())
        })
    }

    /// All that the machine has spent since then. Rows that a wrong clock dated in the future are left out.
    pub fn spend_since(&self, since: Time) -> Result<Spend> {
        let mut sum = Spend::default();
        self.slices_during(&(since..Time::now() + SKEW), |slice| {
            sum += slice.spend;
            Ok(())
        })?;
        Ok(sum)
    }
}
