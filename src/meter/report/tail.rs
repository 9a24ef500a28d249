//! `tail`: the requests that have been stored since the last look, whichever process read them.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::turns::Turns;
use crate::agents::{Position, Request, RequestId, Tokens};
use crate::ids::SessionKey;
use crate::meter::Meter;
use crate::meter::prices::{Prices, tier};
use crate::meter::store::logs::RECENT;
use crate::meter::store::{Revision, ThreadId, threads};
use crate::store::Sql;
use crate::units::{Time, Usd};

/// No reply is still being written this long after it began.
const GROWS_FOR: Duration = Duration::from_hours(2);

/// A request, as `tail` prints it.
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
    /// It has only what a request that was shown before has added, so that records sum right.
    pub continued: bool,
}

/// Gives out each request from some time on, once, and again if it grows.
pub struct RequestFeed {
    since: Time,
    /// All that was stored up to this has been given out.
    revision: Revision,
    /// The requests that may still grow, as they were when last given out.
    shown: HashMap<RequestId, Request>,
}

impl RequestFeed {
    pub fn new(since: Time) -> Self {
        Self {
            since,
            revision: Revision::default(),
            shown: HashMap::new(),
        }
    }

    /// Whether `RefreshScope::Recent` covers it.
    pub fn is_recent(&self) -> bool {
        Time::now().since(self.since) < RECENT
    }

    /// What is new since the last call, oldest first.
    pub fn next(&mut self, meter: &Meter) -> Result<Vec<RequestRecord>> {
        let db = meter.machine.db();
        let mut records = Vec::new();
        db.snapshot(|| {
            // The `+` keeps SQLite to the index of revisions.
            let sql = "SELECT DISTINCT session.id, session.key FROM thread
                       JOIN thread session ON session.id = coalesce(thread.parent, thread.id)
                       WHERE thread.revision > ? AND +thread.active >= ?";
            let changed: Vec<(ThreadId, SessionKey)> =
                db.rows(sql, (self.revision, self.since), |row| row.try_into())?;
            for (id, key) in changed {
                records.extend(self.next_of_session(meter, id, &key)?);
            }
            self.revision = threads::revision(&db)?;
            Ok(())
        })?;
        let horizon = Time::now() - GROWS_FOR;
        self.shown.retain(|_, request| request.at >= horizon);
        records.sort_by_key(|record| record.at);
        Ok(records)
    }

    fn next_of_session(
        &mut self,
        meter: &Meter,
        id: ThreadId,
        key: &SessionKey,
    ) -> Result<Vec<RequestRecord>> {
        // A turn's earlier requests are not shown, but they count towards its total.
        let turns = Turns::of(&meter.machine.db(), id)?;
        let from = turns.start_at(Position::at(self.since));
        let mut all = Vec::new();
        meter.requests_from(id, from, |stored| all.push(stored))?;
        all.sort_by_key(|stored| (stored.request.position, stored.request.at, stored.revision));

        let mut records = Vec::new();
        let mut current_turn = 0;
        let mut turn_tokens = 0;
        for stored in all {
            let request = stored.request;
            let turn = turns.number_at(request.position);
            if turn != current_turn {
                current_turn = turn;
                turn_tokens = 0;
            }
            turn_tokens += request.reading.tokens.fresh();
            if request.at < self.since || stored.revision <= self.revision {
                continue;
            }
            if let Some(record) = self.unshown_part(&request, key, turn_tokens, &meter.prices) {
                records.push(record);
            }
            self.shown.insert(request.id, request);
        }
        Ok(records)
    }

    fn unshown_part(
        &self,
        request: &Request,
        session: &SessionKey,
        turn_tokens: u64,
        prices: &Prices,
    ) -> Option<RequestRecord> {
        let shown = self.shown.get(&request.id).map(|shown| shown.reading);
        let before = shown.unwrap_or_default();
        let tokens = request.reading.tokens.minus(before.tokens);
        if tokens.total() == 0 {
            return None;
        }
        let billing = request.reading.billing.minus(before.billing);
        let tier = tier(&request.reading.tokens);
        let spend = prices.of_tokens(&request.model, request.at, tier, tokens, billing);
        Some(RequestRecord {
            session: session.clone(),
            at: request.at,
            model: request.model.to_string(),
            tokens,
            cost_usd: spend.cost(),
            turn_tokens,
            continued: shown.is_some(),
        })
    }
}
