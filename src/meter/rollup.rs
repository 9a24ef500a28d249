//! Keeping the sums of requests by quarter of an hour, thread, model, price tier and terms.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rusqlite::Connection;

use super::bundle::Entry;
use super::prices::tier;
use crate::agents::{Reading, Terms};
use crate::store::Sql;

/// No time zone's midnight splits one.
pub const QUARTER_HOUR: i64 = 900_000;

pub fn quarter_of(time: i64) -> i64 {
    time - time.rem_euclid(QUARTER_HOUR)
}

/// The quarter, the thread, the tier, the terms and the model.
type Key = (i64, i64, u64, Terms, Arc<str>);

/// What to add to one row.
#[derive(Default)]
struct Change {
    requests: i64,
    counts: [i64; 6],
    web_searches: i64,
    logged_nanodollars: i64,
}

/// What to add to each row that a write touches.
#[derive(Default)]
pub struct Changes(BTreeMap<Key, Change>);

impl Changes {
    pub fn note(
        &mut self,
        Entry {
            thread, request, ..
        }: &Entry,
        is_held: bool,
    ) {
        let Reading {
            tokens, billing, ..
        } = request.reading;
        let key = (
            quarter_of(request.at.0),
            *thread,
            tier(&tokens),
            billing.terms,
            request.model.clone(),
        );
        let change = self.0.entry(key).or_default();
        let sign = if is_held { 1 } else { -1 };
        change.requests += sign;
        change.web_searches += sign * billing.web_searches.cast_signed();
        change.logged_nanodollars += sign * billing.logged_nanodollars.cast_signed();
        for (sum, count) in change.counts.iter_mut().zip(tokens.counts()) {
            *sum += sign * count.cast_signed();
        }
    }

    pub fn save(self, db: &Connection) -> Result<()> {
        let sql = "INSERT INTO rollup VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
                   ON CONFLICT DO UPDATE SET
                   requests = requests + ?5, input = input + ?6, cache_write = cache_write + ?7,
                   cache_read = cache_read + ?8, output = output + ?9, reasoning = reasoning + ?10,
                   cache_write_1h = cache_write_1h + ?11, web_searches = web_searches + ?13,
                   logged_nanodollars = logged_nanodollars + ?14";
        for ((at, thread, tier, terms, model), change) in self.0 {
            let Change {
                requests,
                counts: [a, b, c, d, e, f],
                web_searches,
                logged_nanodollars,
            } = change;
            db.run(
                sql,
                (
                    at,
                    thread,
                    model,
                    tier,
                    requests,
                    a,
                    b,
                    c,
                    d,
                    e,
                    f,
                    terms.0,
                    web_searches,
                    logged_nanodollars,
                ),
            )?;
        }
        Ok(())
    }
}
