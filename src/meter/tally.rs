//! Counting each request once, however often and in whatever order the logs repeat it.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::Connection;

use super::bundle::{self, Entry};
use super::{directory, rollup};
use crate::agents::RequestId;
use crate::store::{Json, Sql};
use crate::units::Time;

/// Adds the requests that are new, and corrects those that are known.
pub fn add(db: &Connection, mut arrivals: Vec<Entry>) -> Result<()> {
    let mut by_id: Vec<_> = arrivals.iter().map(|entry| entry.request.id).zip(0..).collect();
    by_id.sort_unstable();
    let mut bundles = Vec::new();
    for holder in directory::holders(db, by_id.iter().map(|(id, _)| *id))? {
        bundle::load(db, "id = ?", [holder], |id, entries| {
            bundles.push((id, entries));
            Ok(())
        })?;
    }
    let mut standing: HashMap<RequestId, &Entry> =
        bundles.iter().flat_map(|(_, entries)| entries).map(|entry| (entry.request.id, entry)).collect();

    let mut counts = vec![false; arrivals.len()];
    for copies in by_id.chunk_by(|a, b| a.0 == b.0) {
        let (id, mut best) = (copies[0].0, None);
        for &(_, index) in copies {
            if let Some(old) = best.map(|best| &arrivals[best]).or_else(|| standing.get(&id).copied()) {
                let Some(merged) = merge(db, old, &arrivals[index])? else { continue };
                arrivals[index] = merged;
                standing.remove(&id);
            }
            best = Some(index);
        }
        best.into_iter().for_each(|index: usize| counts[index] = true);
    }
    let mut counts = counts.into_iter();
    arrivals.retain(|_| counts.next() == Some(true));

    let mut changes = Changes::default();
    for (id, entries) in &bundles {
        changes.retain(db, *id, entries, |entry| standing.contains_key(&entry.request.id))?;
    }
    for run in bundle::runs(&arrivals) {
        let id = bundle::save(db, None, run)?;
        run.iter().for_each(|entry| changes.note(id, entry, true));
        let sql = "UPDATE thread SET revision = ?1 WHERE id = ?2 AND revision < ?1";
        db.run(sql, (run[0].revision, run[0].thread))?;
    }
    changes.save(db)
}

/// Drops the requests that came from these logs.
pub fn forget(db: &Connection, logs: &[i64]) -> Result<()> {
    let mut changes = Changes::default();
    let condition = "log IN (SELECT value FROM json_each(?))";
    bundle::load(db, condition, [Json(logs)], |id, entries| changes.retain(db, id, &entries, |_| false))?;
    changes.save(db)
}

/// What replaces a request on meeting it again, if anything does.
fn merge(db: &Connection, old: &Entry, new: &Entry) -> Result<Option<Entry>> {
    // Where nothing in a copy says that it is one, the older file is the original.
    let born = |entry: &Entry| db.value::<Time>("SELECT born FROM log WHERE id = ?", [entry.log]);
    let is_original = new.thread != old.thread && born(new)? < born(old)?;
    let has_grown = new.request.tokens.total() > old.request.tokens.total();
    // The log moved or was rewritten, and a later reader will find the request in the new one.
    let has_moved = new.thread == old.thread && new.log != old.log;
    Ok((is_original || has_grown || has_moved).then(|| {
        let mut merged = if is_original { new } else { old }.clone();
        merged.request.tokens = if has_grown { new } else { old }.request.tokens;
        merged.revision = if is_original || has_grown { new } else { old }.revision;
        merged.log = if has_moved { new.log } else { merged.log };
        merged
    }))
}

/// What follows from requests entering and leaving bundles.
#[derive(Default)]
struct Changes {
    directory: directory::Changes,
    rollup: rollup::Changes,
}

impl Changes {
    fn note(&mut self, bundle: i64, entry: &Entry, is_held: bool) {
        self.directory.note(entry.request.id, bundle, is_held);
        self.rollup.note(entry, is_held);
    }

    fn retain(
        &mut self,
        db: &Connection,
        id: i64,
        entries: &[Entry],
        keep: impl Fn(&Entry) -> bool,
    ) -> Result<()> {
        let (kept, dropped): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(keep);
        dropped.iter().for_each(|entry| self.note(id, entry, false));
        if dropped.is_empty() { Ok(()) } else { bundle::save(db, Some(id), &kept).map(drop) }
    }

    fn save(self, db: &Connection) -> Result<()> {
        self.directory.save(db)?;
        self.rollup.save(db)
    }
}
