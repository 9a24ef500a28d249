//! The requests that have landed since the last look, whichever process read them.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::Meter;
use super::bundle::Entry;
use super::prices::tier;
use super::sessions::THREADS;
use crate::agents::{Reading, Request, RequestId, Tokens};
use crate::ids::SessionKey;
use crate::store::Sql;
use crate::units::{Time, Usd};

/// No reply is still being written this long after it began.
const GROWS_FOR: Duration = Duration::from_hours(2);

#[derive(Serialize)]
#[serde(tag = "type", rename = "request")]
pub struct RequestRecord {
    pub session: SessionKey,
    pub at: Time,
    pub model: String,
    #[serde(flatten)]
    pub tokens: Tokens,
    pub cost_usd: Option<Usd>,
    /// The fresh tokens of its turn, up to and including it.
    pub turn_tokens: u64,
    /// Holds only what a request that was shown before has added since, so that records always sum right.
    pub continued: bool,
}

pub struct RequestFeed {
    since: Time,
    revision: i64,
    shown: HashMap<RequestId, (Time, Reading)>,
}

impl RequestFeed {
    pub fn new(since: Time) -> Self {
        Self {
            since,
            revision: 0,
            shown: HashMap::new(),
        }
    }

    /// Whether `RefreshScope::Recent` covers it.
    pub fn is_recent(&self) -> bool {
        Time::now().since(self.since) < super::refresh::RECENT
    }

    /// Oldest first.
    pub fn next(&mut self, meter: &Meter) -> Result<Vec<RequestRecord>> {
        let db = meter.machine.db();
        let mut landed = Vec::new();
        db.snapshot(|| {
            let sql = "SELECT DISTINCT session.id, session.key
                       FROM thread JOIN thread session ON session.id = coalesce(thread.parent, thread.id)
                       WHERE thread.revision > ? AND +thread.active >= ?";
            for (id, key) in
                db.rows(sql, (self.revision, self.since), |row| <(i64, SessionKey)>::try_from(row))?
            {
                self.session(meter, id, &key, &mut landed)?;
            }
            self.revision = db.value("SELECT max(revision) FROM thread", [])?.unwrap_or(0);
            Ok(())
        })?;
        let horizon = Time::now() - GROWS_FOR;
        self.shown.retain(|_, (at, _)| *at >= horizon);
        landed.sort_by_key(|request| request.at);
        Ok(landed)
    }

    fn session(
        &mut self,
        meter: &Meter,
        id: i64,
        key: &SessionKey,
        landed: &mut Vec<RequestRecord>,
    ) -> Result<()> {
        let starts = meter.turn_starts(id)?;
        let turn_of = |position| starts.partition_point(|start| *start <= position);
        let from = turn_of(self.since)
            .checked_sub(1)
            .map_or(Time::MIN, |turn| starts[turn]);
        let mut entries = Vec::new();
        meter.requests((THREADS, id), from, |entry| {
            entries.push(entry);
            Ok(())
        })?;
        entries.sort_by_key(|entry| (entry.request.position, entry.request.at));
        let (mut turn, mut turn_tokens) = (0, 0);
        for Entry {
            revision,
            request:
                Request {
                    id,
                    at,
                    position,
                    model,
                    reading,
                    ..
                },
            ..
        } in entries
        {
            let tokens = reading.tokens;
            if std::mem::replace(&mut turn, turn_of(position)) != turn {
                turn_tokens = 0;
            }
            turn_tokens += tokens.fresh();
            if at < self.since || revision <= self.revision {
                continue;
            }
            let before = self
                .shown
                .insert(id, (at, reading))
                .map(|(_, reading)| reading);
            let added = tokens.minus(before.unwrap_or_default().tokens);
            let billing = reading.billing.minus(before.unwrap_or_default().billing);
            if added.total() > 0 {
                landed.push(RequestRecord {
                    session: key.clone(),
                    at,
                    model: model.to_string(),
                    tokens: added,
                    cost_usd: meter
                        .price_as_billed(&model, at, tier(&tokens), added, billing)
                        .cost(),
                    turn_tokens,
                    continued: before.is_some(),
                });
            }
        }
        Ok(())
    }
}
