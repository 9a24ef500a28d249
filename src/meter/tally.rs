//! Counting each request once, however often and in whatever order the logs repeat it.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::Connection;

use super::bundle::{self, Entry};
use super::{directory, rollup};
use crate::agents::{Request, RequestId};
use crate::store::Sql;
use crate::units::Time;

/// Adds the requests that are new, and corrects those that are known.
pub fn add(db: &Connection, arrivals: Vec<Entry>) -> Result<()> {
    let displaced = add_by_id(db, arrivals)?;
    if !displaced.is_empty() {
        add_by_id(db, displaced)?;
    }
    Ok(())
}

/// Returns, under their spare ids, the arrivals whose id belongs to another request.
fn add_by_id(db: &Connection, mut arrivals: Vec<Entry>) -> Result<Vec<Entry>> {
    let mut by_id: Vec<_> = arrivals
        .iter()
        .map(|entry| entry.request.id)
        .zip(0..)
        .collect();
    by_id.sort_unstable();
    let mut bundles = Vec::new();
    for holder in directory::holders(db, by_id.iter().map(|(id, _)| *id))? {
        bundles.extend(bundle::load_all(db, "id = ?", [holder])?);
    }
    let mut standing: HashMap<RequestId, &Entry> = bundles
        .iter()
        .flat_map(|(_, entries)| entries)
        .map(|entry| (entry.request.id, entry))
        .collect();

    let mut displaced = Vec::new();
    let mut counts = vec![false; arrivals.len()];
    for copies in by_id.chunk_by(|a, b| a.0 == b.0) {
        let id = copies[0].0;
        let mut best: Option<usize> = None;
        for &(_, index) in copies {
            if let Some(old) = best
                .map(|best| &arrivals[best])
                .or_else(|| standing.get(&id).copied())
            {
                if let Some(other) = as_another_request(old, &arrivals[index]) {
                    displaced.push(other);
                    continue;
                }
                let Some(merged) = merge(db, old, &arrivals[index])? else {
                    continue;
                };
                arrivals[index] = merged;
                standing.remove(&id);
            }
            best = Some(index);
        }
        if let Some(best) = best {
            counts[best] = true;
        }
    }
    let mut counts = counts.into_iter();
    arrivals.retain(|_| counts.next() == Some(true));

    let mut changes = Changes::default();
    for (id, entries) in &bundles {
        changes.retain(db, *id, entries, |entry| {
            standing.contains_key(&entry.request.id)
        })?;
    }
    for run in bundle::runs(&arrivals) {
        let id = bundle::save(db, None, run)?;
        run.iter().for_each(|entry| changes.note(id, entry, true));
        let sql = "UPDATE thread SET revision = ?1 WHERE id = ?2 AND revision < ?1";
        db.run(sql, (run[0].revision, run[0].thread))?;
    }
    changes.save(db)?;
    Ok(displaced)
}

/// A copy in another thread keeps its request's time or its prompt. One with neither only shares the id.
fn as_another_request(old: &Entry, new: &Entry) -> Option<Entry> {
    let id = new.request.spare_id?;
    let is_another = new.thread != old.thread
        && new.request.at != old.request.at
        && new.request.reading.is_partial == old.request.reading.is_partial
        && new.request.reading.tokens.context() != old.request.reading.tokens.context();
    is_another.then(|| Entry {
        request: Request {
            id,
            spare_id: None,
            ..new.request.clone()
        },
        ..new.clone()
    })
}

/// What replaces a request on meeting it again, if anything does.
fn merge(db: &Connection, old: &Entry, new: &Entry) -> Result<Option<Entry>> {
    if corrects(old, new) {
        let is_unchanged =
            old.thread == new.thread && old.request.reading.tokens == new.request.reading.tokens;
        let revision = if is_unchanged {
            old.revision
        } else {
            new.revision
        };
        return Ok(Some(Entry {
            revision,
            ..new.clone()
        }));
    }
    // Where nothing in a copy says that it is one, the older file is the original.
    let born = |entry: &Entry| db.value::<Time>("SELECT born FROM log WHERE id = ?", [entry.log]);
    let is_original = new.thread != old.thread && born(new)? < born(old)?;
    let is_later = new.request.reading.supersedes(&old.request.reading);
    // The log moved or was rewritten, and a later reader will find the request in the new one.
    let has_moved = new.thread == old.thread && new.log != old.log;
    if !(is_original || is_later || has_moved) {
        return Ok(None);
    }
    let mut merged = if is_original { new } else { old }.clone();
    let latest = if is_later { new } else { old };
    merged.request.model = latest.request.model.clone();
    merged.request.reading = latest.request.reading;
    if is_original || is_later {
        merged.revision = new.revision;
    }
    if has_moved {
        merged.log = new.log;
    }
    Ok(Some(merged))
}

/// Whether a newer reader has found again what an earlier one stored. It knows better, unless all that is left of
/// the reply is a row from before its end.
fn corrects(old: &Entry, new: &Entry) -> bool {
    let is_same_source = new.thread == old.thread || new.log.is_some() && new.log == old.log;
    let has_less_output =
        new.request.reading.tokens.generated() < old.request.reading.tokens.generated();
    old.is_outdated && is_same_source && !(new.request.reading.is_partial && has_less_output)
}

/// What follows from requests entering and leaving bundles.
#[derive(Default)]
pub struct Changes {
    directory: directory::Changes,
    rollup: rollup::Changes,
}

impl Changes {
    fn note(&mut self, bundle: i64, entry: &Entry, is_held: bool) {
        self.directory.note(entry.request.id, bundle, is_held);
        self.rollup.note(entry, is_held);
    }

    /// Drops from a bundle the entries that are not to be kept.
    pub fn retain(
        &mut self,
        db: &Connection,
        id: i64,
        entries: &[Entry],
        keep: impl Fn(&Entry) -> bool,
    ) -> Result<()> {
        let (kept, dropped): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(keep);
        dropped.iter().for_each(|entry| self.note(id, entry, false));
        if dropped.is_empty() {
            Ok(())
        } else {
            bundle::save(db, Some(id), &kept).map(drop)
        }
    }

    pub fn save(self, db: &Connection) -> Result<()> {
        self.directory.save(db)?;
        self.rollup.save(db)
    }
}
