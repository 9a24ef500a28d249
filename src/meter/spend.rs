//! Sums of requests, priced, over any stretch of time.

use std::ops::{AddAssign, Range};

use anyhow::Result;
use rusqlite::Params;
use serde::{Serialize, Serializer};

use super::Meter;
use super::bundle::{self, Entry};
use super::prices::{Rates, STAND_IN, tier};
use super::rollup::{QUARTER_HOUR, quarter_of};
use crate::agents::{Billing, Reading, Request, Terms, Tokens};
use crate::store::Sql;
use crate::units::{Count, Time, Usd};

/// How far ahead of the clock a stored request can be dated, and still be taken for the present.
const SKEW: std::time::Duration = std::time::Duration::from_mins(30);

/// Some requests, their tokens and their cost.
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
            Some(cost) => format!(
                "{cost}{}",
                if self.unpriced_tokens() > 0 { "+" } else { "" }
            ),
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
        dollars(self.picodollars.unwrap_or(0) + Rates::from(STAND_IN).picodollars(&self.unpriced))
    }
}

fn dollars(picodollars: u128) -> Usd {
    Usd(picodollars as f64 / 1e12)
}

impl std::fmt::Display for Spend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} tokens", Count(self.tokens.fresh()))?;
        if self.requests > 0 {
            write!(f, ", {}", self.price_tag())
        } else {
            Ok(())
        }
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.tokens = self.tokens.plus(other.tokens);
        self.picodollars = self
            .picodollars
            .into_iter()
            .chain(other.picodollars)
            .reduce(u128::saturating_add);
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
        Fields {
            requests: self.requests,
            tokens: self.tokens,
            cost_usd,
            unpriced_tokens,
        }
        .serialize(serializer)
    }
}

/// One request, or one row of the rollup.
pub struct Slice<'a> {
    pub thread: i64,
    pub at: Time,
    /// Where it falls among the turns, if it is one request.
    pub position: Time,
    pub model: &'a str,
    pub spend: Spend,
}

impl Meter<'_> {
    /// The rows of the rollup that the SQL condition holds for.
    fn sums(
        &self,
        condition: &str,
        params: impl Params,
        mut each: impl FnMut(Slice) -> Result<()>,
    ) -> Result<()> {
        let sql = format!(
            "SELECT at, thread, tier, requests, input, cache_write, cache_read, output, reasoning, cache_write_1h,
                 terms, web_searches, logged_nanodollars, model
             FROM rollup WHERE requests > 0 AND {condition}"
        );
        let db = self.machine.db();
        let mut statement = db.prepare_cached(&sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            let (
                at,
                thread,
                tier,
                requests,
                a,
                b,
                c,
                d,
                e,
                f,
                terms,
                web_searches,
                logged_nanodollars,
            ) = row.try_into()?;
            let model = row.get_ref(13)?.as_str()?;
            let billing = Billing {
                terms: Terms(terms),
                web_searches,
                logged_nanodollars,
            };
            let spend = Spend {
                requests,
                ..self.price_as_billed(model, at, tier, [a, b, c, d, e, f].into(), billing)
            };
            each(Slice {
                thread,
                at,
                position: at,
                model,
                spend,
            })?;
        }
        Ok(())
    }

    /// The requests from a position on, of the threads that the SQL condition picks by `key`, its `?1`.
    pub(super) fn requests(
        &self,
        (threads, key): (&str, i64),
        from: Time,
        mut each: impl FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        let now = Time::now();
        self.entries((threads, key), from, |mut entry| {
            // A date that was too wrong to mend must not pass for a request that is yet to come.
            if entry.request.at > now + SKEW {
                entry.request.at = entry.request.position.min(now);
            }
            if entry.request.position >= from {
                each(entry)
            } else {
                Ok(())
            }
        })
    }

    /// Likewise, those made during a period.
    pub(super) fn requests_during(
        &self,
        threads: (&str, i64),
        period: &Range<Time>,
        mut each: impl FnMut(Slice) -> Result<()>,
    ) -> Result<()> {
        self.entries(
            threads,
            period.start,
            |Entry {
                 thread, request, ..
             }| {
                let Request {
                    at,
                    position,
                    ref model,
                    ..
                } = request;
                if !period.contains(&at) {
                    return Ok(());
                }
                each(Slice {
                    thread,
                    at,
                    position,
                    model,
                    spend: self.spend_of(&request),
                })
            },
        )
    }

    /// All that those threads have in the bundles that reach to a time or position, and so some from before it.
    fn entries(
        &self,
        (threads, key): (&str, i64),
        from: Time,
        mut each: impl FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        bundle::load(
            &self.machine.db(),
            &format!("{threads} AND last >= ?2"),
            (key, from),
            |_, entries| entries.into_iter().try_for_each(&mut each),
        )
    }

    pub(super) fn spend_of(&self, request: &Request) -> Spend {
        let Reading {
            tokens, billing, ..
        } = request.reading;
        self.price_as_billed(&request.model, request.at, tier(&tokens), tokens, billing)
    }

    /// On standard terms.
    pub(super) fn price(&self, model: &str, at: Time, tier: u64, tokens: Tokens) -> Spend {
        self.price_as_billed(model, at, tier, tokens, Billing::default())
    }

    pub(super) fn price_as_billed(
        &self,
        model: &str,
        at: Time,
        tier: u64,
        tokens: Tokens,
        billing: Billing,
    ) -> Spend {
        let picodollars = self.prices.picodollars(model, at, tier, &tokens, billing);
        Spend {
            requests: 1,
            tokens,
            picodollars,
            unpriced: if picodollars.is_some() {
                Tokens::default()
            } else {
                tokens
            },
        }
    }

    /// Of the rows of the rollup that the SQL condition holds for.
    pub(super) fn sum(&self, condition: &str, params: impl Params) -> Result<Spend> {
        let mut sum = Spend::default();
        self.sums(condition, params, |slice| {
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
        let (start, end) = (period.start.0.max(0), period.end.0);
        let first = quarter_of(start + QUARTER_HOUR - 1).min(end);
        let last = quarter_of(end).max(first);
        self.machine.db().snapshot(|| {
            self.sums("at >= ? AND at < ?", (first, last), &mut each)?;
            for (from, to) in [(start, first), (last, end)]
                .into_iter()
                .filter(|(from, to)| from < to)
            {
                let threads = (
                    "thread IN (SELECT thread FROM rollup WHERE at = ?1)",
                    quarter_of(from),
                );
                self.requests_during(threads, &(Time(from)..Time(to)), &mut each)?;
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
