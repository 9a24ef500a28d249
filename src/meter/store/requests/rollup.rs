//! Sums of requests by quarter of an hour, thread, model, price tier and terms.
//!
//! The requests of one sum all have the same rates, so a report can price the sum in their place.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use rusqlite::{Connection, Params, Row};

use super::stored::StoredRequest;
use crate::agents::{Billing, Terms, Tokens};
use crate::meter::prices::tier;
use crate::meter::store::ids::ThreadId;
use crate::store::{Json, Sql};
use crate::units::Time;

/// In milliseconds. No time zone's midnight splits one.
const QUARTER_HOUR: i64 = 15 * 60 * 1000;

/// The start of the quarter hour that holds this moment.
pub fn quarter_of(time: Time) -> Time {
    Time(time.0 - time.0.rem_euclid(QUARTER_HOUR))
}

/// The part of a period that sums can answer for.
pub fn whole_quarters(period: &Range<Time>) -> Range<Time> {
    let start = quarter_of(Time(period.start.0 + QUARTER_HOUR - 1)).min(period.end);
    start..quarter_of(period.end).max(start)
}

/// One row: like requests of one thread, in the quarter hour that starts `at`.
pub struct Sum<'a> {
    pub at: Time,
    pub thread: ThreadId,
    pub model: &'a str,
    pub tier: u64,
    pub requests: u64,
    pub tokens: Tokens,
    pub billing: Billing,
}

/// Which sums to read.
pub enum SumsOf<'a> {
    /// Those of the quarter hours that start in this period.
    Period(Range<Time>),
    /// Those of a session's threads.
    Session(ThreadId),
    /// Those of these threads, in the quarter hours that start at that time or later.
    ThreadsSince(&'a [ThreadId], Time),
}

pub fn scan(db: &Connection, which: SumsOf, each: impl FnMut(Sum) -> Result<()>) -> Result<()> {
    match which {
        SumsOf::Period(period) => {
            scan_where(db, "at >= ? AND at < ?", (period.start, period.end), each)
        }
        SumsOf::Session(session) => {
            let condition =
                "thread IN (SELECT ?1 UNION ALL SELECT id FROM thread WHERE parent = ?1)";
            scan_where(db, condition, [session], each)
        }
        SumsOf::ThreadsSince(threads, since) => {
            // The `+` keeps SQLite to the index of threads.
            let condition = "thread IN (SELECT value FROM json_each(?)) AND +at >= ?";
            scan_where(db, condition, (Json(threads), since), each)
        }
    }
}

const SELECT: &str = "SELECT at, thread, tier, terms, model, requests,
                          input, cache_write, cache_read, output, reasoning, cache_write_1h,
                          web_searches, logged_nanodollars
                      FROM rollup";

fn scan_where(
    db: &Connection,
    condition: &str,
    params: impl Params,
    mut each: impl FnMut(Sum) -> Result<()>,
) -> Result<()> {
    let sql = format!("{SELECT} WHERE requests > 0 AND {condition}");
    let mut statement = db.prepare_cached(&sql)?;
    let mut rows = statement.query(params)?;
    while let Some(row) = rows.next()? {
        each(read(row)?)?;
    }
    Ok(())
}

fn read<'a>(row: &'a Row) -> Result<Sum<'a>> {
    Ok(Sum {
        at: row.get(0)?,
        thread: row.get(1)?,
        tier: row.get(2)?,
        model: row.get_ref(4)?.as_str()?,
        requests: row.get(5)?,
        tokens: Tokens {
            input: row.get(6)?,
            cache_write: row.get(7)?,
            cache_read: row.get(8)?,
            output: row.get(9)?,
            reasoning: row.get(10)?,
            cache_write_1h: row.get(11)?,
        },
        billing: Billing {
            terms: Terms(row.get(3)?),
            web_searches: row.get(12)?,
            logged_nanodollars: row.get(13)?,
        },
    })
}

/// The threads that have a sum for any quarter hour which the period touches.
pub fn threads_during(db: &Connection, period: &Range<Time>) -> Result<Vec<ThreadId>> {
    let sql = "SELECT thread FROM rollup WHERE at >= ? AND at < ?";
    let mut threads = db.values(sql, (quarter_of(period.start), period.end))?;
    threads.sort_unstable();
    threads.dedup();
    Ok(threads)
}

pub fn clear(db: &Connection) -> Result<()> {
    db.run("DELETE FROM rollup", [])?;
    Ok(())
}

/// What tells one row from another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    at: Time,
    thread: ThreadId,
    tier: u64,
    terms: Terms,
    model: Arc<str>,
}

/// The numbers of one row, or what to add to them.
#[derive(Default, PartialEq)]
struct Totals {
    requests: i64,
    /// As `Tokens::counts`.
    counts: [i64; 6],
    web_searches: i64,
    logged_nanodollars: i64,
}

/// What to add to each row that a write touches.
#[derive(Default)]
pub struct RollupDelta(BTreeMap<Key, Totals>);

impl RollupDelta {
    pub fn add(&mut self, stored: &StoredRequest) {
        self.add_times(stored, 1);
    }

    pub fn remove(&mut self, stored: &StoredRequest) {
        self.add_times(stored, -1);
    }

    fn add_times(&mut self, stored: &StoredRequest, times: i64) {
        let request = &stored.request;
        let tokens = request.reading.tokens;
        let billing = request.reading.billing;
        let key = Key {
            at: quarter_of(request.at),
            thread: stored.thread,
            tier: tier(&tokens),
            terms: billing.terms,
            model: Arc::clone(&request.model),
        };
        let totals = self.0.entry(key).or_default();
        totals.requests += times;
        totals.web_searches += times * billing.web_searches.cast_signed();
        totals.logged_nanodollars += times * billing.logged_nanodollars.cast_signed();
        for (total, count) in totals.counts.iter_mut().zip(tokens.counts()) {
            *total += times * count.cast_signed();
        }
    }

    pub fn save(self, db: &Connection) -> Result<()> {
        let sql = "INSERT INTO rollup (at, thread, tier, terms, model, requests,
                       input, cache_write, cache_read, output, reasoning, cache_write_1h,
                       web_searches, logged_nanodollars)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET
                       requests = requests + excluded.requests,
                       input = input + excluded.input,
                       cache_write = cache_write + excluded.cache_write,
                       cache_read = cache_read + excluded.cache_read,
                       output = output + excluded.output,
                       reasoning = reasoning + excluded.reasoning,
                       cache_write_1h = cache_write_1h + excluded.cache_write_1h,
                       web_searches = web_searches + excluded.web_searches,
                       logged_nanodollars = logged_nanodollars + excluded.logged_nanodollars";
        for (key, totals) in self.0 {
            let [input, write, read, output, reasoning, write_1h] = totals.counts;
            let values = (
                key.at,
                key.thread,
                key.tier,
                key.terms.0,
                key.model,
                totals.requests,
                input,
                write,
                read,
                output,
                reasoning,
                write_1h,
                totals.web_searches,
                totals.logged_nanodollars,
            );
            db.run(sql, values)?;
        }
        Ok(())
    }

    /// Whether the table has just these sums. A row whose requests have all left it is zeros.
    pub fn matches_table(mut self, db: &Connection) -> Result<bool> {
        let mut statement = db.prepare(SELECT)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            // Only a negative number cannot be read, and no sum has one.
            let Ok(sum) = read(row) else {
                return Ok(false);
            };
            let key = Key {
                at: sum.at,
                thread: sum.thread,
                tier: sum.tier,
                terms: sum.billing.terms,
                model: sum.model.into(),
            };
            let found = Totals {
                requests: sum.requests.cast_signed(),
                counts: sum.tokens.counts().map(u64::cast_signed),
                web_searches: sum.billing.web_searches.cast_signed(),
                logged_nanodollars: sum.billing.logged_nanodollars.cast_signed(),
            };
            let expected = self.0.remove(&key).unwrap_or_default();
            if found != expected {
                return Ok(false);
            }
        }
        Ok(self.0.is_empty())
    }
}
