//! Writing what readers have found, in one transaction.

use anyhow::Result;
use rusqlite::Connection;

use super::ids::{LogId, Revision, ThreadId};
use super::requests::{Requests, StoredRequest};
use super::{dedup, outdated, stand_ins, threads};
use crate::agents::{Correction, FormerId, Thread};
use crate::ids::{AgentId, SessionKey};
use crate::store::Sql;

/// One write to the store. Requests are gathered, and counted together at its end.
pub struct Batch<'a> {
    db: &'a Connection,
    revision: Revision,
    arrivals: Vec<StoredRequest>,
    former_ids: Vec<FormerId>,
}

/// Where a finding came from.
#[derive(Clone, Copy)]
pub enum Provenance {
    /// A log of lines, in which a later reader would find it again.
    Lines(LogId),
    /// A database or a document. These forget, so what came from them is kept for good.
    Rewritable(LogId),
    /// A job's usage file.
    Reported,
}

impl Provenance {
    fn log(self) -> Option<LogId> {
        match self {
            Self::Lines(log) | Self::Rewritable(log) => Some(log),
            Self::Reported => None,
        }
    }

    fn replayable_log(self) -> Option<LogId> {
        match self {
            Self::Lines(log) => Some(log),
            Self::Rewritable(_) | Self::Reported => None,
        }
    }
}

impl<'a> Batch<'a> {
    /// Stores all that `work` adds, or nothing.
    pub fn write<T>(db: &'a Connection, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        db.write(|| {
            let mut batch = Self {
                db,
                revision: Revision(threads::revision(db)?.0 + 1),
                arrivals: Vec::new(),
                former_ids: Vec::new(),
            };
            let result = work(&mut batch)?;
            outdated::retire(db, batch.former_ids, &batch.arrivals)?;
            dedup::add(db, batch.arrivals)?;
            stand_ins::give_way_to_revision(db, batch.revision)?;
            Ok(result)
        })
    }

    pub fn add_thread(&mut self, agent: AgentId, found: Thread, from: Provenance) -> Result<()> {
        let db = self.db;
        let log = from.replayable_log();
        let (id, mut latest) = threads::find_or_create(db, &SessionKey::new(agent, &found.id))?;
        if let Some(parent) = &found.parent {
            let (parent, _) = threads::find_or_create(db, &SessionKey::new(agent, parent))?;
            threads::adopt(db, id, parent)?;
        }

        // These are about what was stored before, so they come before what is new.
        for correction in &found.corrections {
            self.correct(id, log, correction)?;
        }
        for positions in &found.retracted {
            threads::retract_turns(db, id, positions)?;
        }

        threads::add_turns(db, id, &found, log)?;
        latest.update(from.log(), found.activity);
        threads::update(db, id, &found, latest, self.revision)?;

        let arrivals = found.requests.into_iter().map(|request| StoredRequest {
            thread: id,
            log,
            revision: self.revision,
            is_outdated: false,
            request,
        });
        self.arrivals.extend(arrivals);
        self.former_ids.extend(found.former_ids);
        Ok(())
    }

    /// Moves what one log has placed too late, in any thread of the session.
    fn correct(&mut self, id: ThreadId, log: Option<LogId>, correction: &Correction) -> Result<()> {
        threads::correct_turns(self.db, id, log, correction)?;
        Requests::of(self.db).correct_positions(id, log, correction)?;
        for arrival in &mut self.arrivals {
            if log.is_some() && arrival.log == log {
                arrival.request.position = correction.apply(arrival.request.position);
            }
        }
        Ok(())
    }
}
