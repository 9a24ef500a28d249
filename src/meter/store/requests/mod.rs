//! Every request that was paid for, behind one type: [`Requests`].
//!
//! A row costs SQLite more than a request costs its reader, so requests are packed, up to 128 to a
//! row, in [`bundle`]s. Two tables are derived from those: the [`request_index`], which finds a
//! request by its id, and the [`rollup`], which has the sums that most reports read. Nothing else
//! touches the three tables, and each method here leaves them in agreement.

mod bundle;
mod packing;
mod request_index;
mod rollup;
mod stored;
#[cfg(test)]
mod tests;

use std::ops::Range;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rusqlite::Connection;

use bundle::Bundle;
pub use bundle::DamagedBundle;
use request_index::IndexDelta;
use rollup::RollupDelta;
use rollup::Sum;
pub use rollup::{SumsOf, whole_quarters};
pub use stored::StoredRequest;

use super::ids::{BundleId, LogId, ThreadId};
use crate::agents::{Correction, Position, RequestId};
use crate::store::{Json, Sql};
use crate::units::Time;

/// The stored requests. A method that writes must be called inside a transaction.
#[derive(Clone, Copy)]
pub struct Requests<'a> {
    db: &'a Connection,
}

/// Whose requests to read.
#[derive(Clone, Copy)]
pub enum Threads {
    One(ThreadId),
    /// A session's own thread, and its sub-agents'.
    OfSession(ThreadId),
    /// Those that spent anything in the quarter hour that holds this moment.
    SpendingAround(Time),
}

/// Requests that were read in order to be changed: those asked for, and those packed with them.
/// It is only good until the next write.
pub struct Loaded(Vec<Bundle>);

impl Loaded {
    pub fn iter(&self) -> impl Iterator<Item = &StoredRequest> {
        self.0.iter().flat_map(|bundle| &bundle.requests)
    }
}

/// A way in which the tables disagree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mismatch {
    Index,
    Rollup,
    /// The positions by which a bundle is searched for are not those of its requests.
    Bounds,
    /// A request is stored twice, as happens when it is read again while the index lacks it.
    Duplicates,
}

/// Reading.
impl<'a> Requests<'a> {
    pub fn of(db: &'a Connection) -> Self {
        Self { db }
    }

    /// Gives `each` every request of those threads whose time or position is `from` or later, and
    /// some earlier ones, in no order.
    pub fn scan(
        self,
        threads: Threads,
        from: Time,
        mut each: impl FnMut(StoredRequest) -> Result<()>,
    ) -> Result<()> {
        let db = self.db;
        let each = |bundle: Bundle| bundle.requests.into_iter().try_for_each(&mut each);
        match threads {
            Threads::One(id) => bundle::scan(db, "thread = ? AND last >= ?", (id, from), each),
            Threads::OfSession(id) => {
                let condition = "last >= ?2
                    AND thread IN (SELECT ?1 UNION ALL SELECT id FROM thread WHERE parent = ?1)";
                bundle::scan(db, condition, (id, from), each)
            }
            Threads::SpendingAround(moment) => {
                let condition = "thread IN (SELECT thread FROM rollup WHERE at = ?) AND last >= ?";
                bundle::scan(db, condition, (rollup::quarter_of(moment), from), each)
            }
        }
    }

    pub fn scan_sums(self, which: SumsOf, each: impl FnMut(Sum) -> Result<()>) -> Result<()> {
        rollup::scan(self.db, which, each)
    }

    /// The threads that spent anything in the period, or within a quarter hour of it.
    pub fn threads_around(self, period: &Range<Time>) -> Result<Vec<ThreadId>> {
        rollup::threads_during(self.db, period)
    }

    /// Whether the session, or a sub-agent of it, has a request before this position.
    pub fn has_any_before(self, session: ThreadId, position: Position) -> Result<bool> {
        let sql = "SELECT id FROM bundle WHERE first < ?2
                   AND thread IN (SELECT ?1 UNION ALL SELECT id FROM thread WHERE parent = ?1)";
        let found: Option<BundleId> = self.db.value(sql, (session, position))?;
        Ok(found.is_some())
    }

    pub fn has_outdated(self) -> Result<bool> {
        let sql = "SELECT thread FROM bundle WHERE is_outdated LIMIT 1";
        Ok(self.db.value::<ThreadId>(sql, [])?.is_some())
    }

    pub fn has_outdated_in(self, thread: ThreadId) -> Result<bool> {
        let sql = "SELECT thread FROM bundle WHERE is_outdated AND thread = ? LIMIT 1";
        Ok(self.db.value::<ThreadId>(sql, [thread])?.is_some())
    }

    pub fn load_by_id(self, sorted: impl Iterator<Item = RequestId>) -> Result<Loaded> {
        let mut bundles = Vec::new();
        for holder in request_index::holders(self.db, sorted)? {
            bundles.extend(bundle::load(self.db, "id = ?", [holder])?);
        }
        Ok(Loaded(bundles))
    }

    pub fn load_since(self, thread: ThreadId, from: Time) -> Result<Loaded> {
        bundle::load(self.db, "thread = ? AND last >= ?", (thread, from)).map(Loaded)
    }
}

/// Writing.
impl Requests<'_> {
    /// Removes those of the loaded requests that `is_gone` picks, and then adds others. The caller
    /// sees to it that no id is held twice.
    pub fn replace(
        self,
        loaded: Loaded,
        is_gone: impl Fn(&StoredRequest) -> bool,
        added: &[StoredRequest],
    ) -> Result<()> {
        let mut derived = Derived::default();
        for mut bundle in loaded.0 {
            let gone: Vec<_> = bundle.requests.extract_if(.., |old| is_gone(old)).collect();
            if !gone.is_empty() {
                derived.remove(bundle.id, &gone);
                bundle.save(self.db)?;
            }
        }
        if !added.is_empty() {
            self.append(added, &mut derived)?;
        }
        derived.save(self.db)
    }

    pub fn remove(self, loaded: Loaded, is_gone: impl Fn(&StoredRequest) -> bool) -> Result<()> {
        self.replace(loaded, is_gone, &[])
    }

    /// Fills up earlier bundles before it makes new ones, so that requests which come one at a
    /// time end up packed as tightly as those that come together.
    fn append(self, added: &[StoredRequest], derived: &mut Derived) -> Result<()> {
        let db = self.db;
        // A later thread has no bundle yet, which spares a first read nearly every search for one.
        let last_thread: Option<ThreadId> = db.value("SELECT max(thread) FROM bundle", [])?;
        // A thread that keeps changing its model must not have one bundle rewritten for each run.
        let mut searched = HashSet::default();
        for mut run in added.chunk_by(bundle::can_share) {
            let first = &run[0];
            if Some(first.thread) <= last_thread {
                let is_first_search = searched.insert((first.thread, &first.request.model));
                if is_first_search {
                    run = self.fill_up(run, derived)?;
                }
            }
            for requests in run.chunks(bundle::CAPACITY) {
                let id = bundle::create(db, requests)?;
                derived.add(id, requests);
            }
        }
        Ok(())
    }

    /// Puts the start of a run in a bundle that has room, and returns the rest.
    fn fill_up<'r>(
        self,
        run: &'r [StoredRequest],
        derived: &mut Derived,
    ) -> Result<&'r [StoredRequest]> {
        let Some(mut bundle) = bundle::with_room_for(self.db, &run[0])? else {
            return Ok(run);
        };
        let room = bundle::CAPACITY - bundle.requests.len();
        let (fitting, rest) = run.split_at(room.min(run.len()));
        bundle.requests.extend_from_slice(fitting);
        bundle.save(self.db)?;
        derived.add(bundle.id, fitting);
        Ok(rest)
    }

    /// Moves the session's requests that one log has placed too late.
    pub fn correct_positions(
        self,
        session: ThreadId,
        log: Option<LogId>,
        correction: &Correction,
    ) -> Result<()> {
        let condition = "thread IN (SELECT ?1 UNION ALL SELECT id FROM thread WHERE parent = ?1)
                         AND log IS ?2 AND last >= ?3 AND first <= ?4";
        let wrong = &correction.positions;
        let values = (session, log, wrong.start(), wrong.end());
        for mut bundle in bundle::load(self.db, condition, values)? {
            for stored in &mut bundle.requests {
                stored.request.position = correction.apply(stored.request.position);
            }
            bundle.save(self.db)?;
        }
        Ok(())
    }

    /// Marks the requests of these logs. A request from a database or a document does not name its
    /// log, so all such requests of the same agents are marked too.
    pub fn mark_outdated(self, logs: &[LogId]) -> Result<()> {
        let sql = "WITH marked AS (SELECT value FROM json_each(?))
                   UPDATE bundle SET is_outdated = true WHERE NOT is_outdated AND (
                       log IN marked
                       OR log IS NULL AND thread IN (
                           SELECT thread.id FROM thread JOIN log ON log.id = thread.log
                           WHERE agent IN (SELECT agent FROM log WHERE id IN marked)))";
        self.db.run(sql, [Json(logs)])?;
        Ok(())
    }
}

/// Checking and mending. Both read every request, and fail if a bundle cannot be read.
impl Requests<'_> {
    pub fn check(self) -> Result<Vec<Mismatch>> {
        self.db.snapshot(|| {
            let Survey {
                derived,
                duplicates,
                with_wrong_bounds,
            } = self.survey()?;
            let mut mismatches = Vec::new();
            if !derived.index.matches_table(self.db)? {
                mismatches.push(Mismatch::Index);
            }
            if !derived.rollup.matches_table(self.db)? {
                mismatches.push(Mismatch::Rollup);
            }
            if !with_wrong_bounds.is_empty() {
                mismatches.push(Mismatch::Bounds);
            }
            if !duplicates.is_empty() {
                mismatches.push(Mismatch::Duplicates);
            }
            Ok(mismatches)
        })
    }

    /// Makes the index, the rollup and the bundles' bounds anew from the requests.
    pub fn rebuild(self) -> Result<()> {
        self.db.write(|| {
            let Survey {
                derived,
                duplicates,
                with_wrong_bounds,
            } = self.survey()?;
            request_index::clear(self.db)?;
            rollup::clear(self.db)?;
            derived.save(self.db)?;
            for bundle in with_wrong_bounds {
                bundle.save(self.db)?;
            }
            self.keep_one_of_each(&duplicates)
        })
    }

    fn survey(self) -> Result<Survey> {
        let mut with_wrong_bounds = Vec::new();
        let mut derived = Derived::default();
        let mut ids = Vec::new();
        bundle::scan(self.db, "true", [], |bundle| {
            derived.add(bundle.id, &bundle.requests);
            ids.extend(bundle.requests.iter().map(|stored| stored.request.id));
            if !bundle.has_right_bounds(self.db)? {
                with_wrong_bounds.push(bundle);
            }
            Ok(())
        })?;
        ids.sort_unstable();
        let repeated = ids.chunk_by(|a, b| a == b).filter(|same| same.len() > 1);
        Ok(Survey {
            derived,
            duplicates: repeated.map(|same| same[0]).collect(),
            with_wrong_bounds,
        })
    }

    /// Keeps the furthest reading of each of these requests.
    fn keep_one_of_each(self, sorted: &[RequestId]) -> Result<()> {
        let loaded = self.load_by_id(sorted.iter().copied())?;
        let is_duplicate =
            |stored: &StoredRequest| sorted.binary_search(&stored.request.id).is_ok();
        let mut furthest = HashMap::<RequestId, &StoredRequest>::default();
        for copy in loaded.iter().filter(|stored| is_duplicate(stored)) {
            let best = furthest.entry(copy.request.id).or_insert(copy);
            if copy.request.reading.supersedes(&best.request.reading) {
                *best = copy;
            }
        }
        let mut kept: Vec<_> = furthest.into_values().cloned().collect();
        kept.sort_by_key(|stored| (stored.thread, stored.request.position));
        self.replace(loaded, is_duplicate, &kept)
    }
}

/// What one pass over every bundle finds.
struct Survey {
    /// What the derived tables should hold.
    derived: Derived,
    /// The ids that are stored twice, in order.
    duplicates: Vec<RequestId>,
    with_wrong_bounds: Vec<Bundle>,
}

/// What follows for the derived tables from requests entering and leaving bundles.
#[derive(Default)]
struct Derived {
    index: IndexDelta,
    rollup: RollupDelta,
}

impl Derived {
    fn add(&mut self, bundle: BundleId, requests: &[StoredRequest]) {
        for stored in requests {
            self.index.add(stored.request.id, bundle);
            self.rollup.add(stored);
        }
    }

    fn remove(&mut self, bundle: BundleId, requests: &[StoredRequest]) {
        for stored in requests {
            self.index.remove(stored.request.id, bundle);
            self.rollup.remove(stored);
        }
    }

    fn save(self, db: &Connection) -> Result<()> {
        self.index.save(db)?;
        self.rollup.save(db)
    }
}
