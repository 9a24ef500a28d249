//! Keeping the sums of requests by quarter of an hour, thread, model and price tier.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rusqlite::Connection;

use super::bundle::Entry;
use super::prices::tier;
use crate::store::Sql;

/// No time zone's midnight splits one.
pub const QUARTER_HOUR: i64 = 900_000;

pub fn quarter_of(time: i64) -> i64 {
    time - time.rem_euclid(QUARTER_HOUR)
}

/// The quarter, the thread, the tier and the model.
type Key = (i64, i64, u64, Arc<str>);

/// What to add to the number of requests, and to the counts.
#[derive(Default)]
pub struct Changes(BTreeMap<Key, (i64, [i64; 6])>);

impl Changes {
    pub fn note(&mut self, Entry { thread, request, .. }: &Entry, is_held: bool) {
        let key = (quarter_of(request.at.0), *thread, tier(&request.tokens), request.model.clone());
        let ((requests, counts), sign) = (self.0.entry(key).or_default(), if is_held { 1 } else { -1 });
        *requests += sign;
        for (sum, count) in counts.iter_mut().zip(request.tokens.counts()) {
            *sum += sign * count.cast_signed();
        }
    }

    pub fn save(self, db: &Connection) -> Result<()> {
        let sql = "INSERT INTO rollup VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT DO UPDATE SET
                   requests = requests + ?5, input = input + ?6, cache_write = cache_write + ?7,
                   cache_read = cache_read + ?8, output = output + ?9, reasoning = reasoning + ?10,
                   cache_write_1h = cache_write_1h + ?11";
        for ((at, thread, tier, model), (requests, [a, b, c, d, e, f])) in self.0 {
            db.run(sql, (at, thread, model, tier, requests, a, b, c, d, e, f))?;
        }
        Ok(())
    }
}
