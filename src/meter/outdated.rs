//! Correcting what an earlier version of a reader stored.
//!
//! The log may have been cut since, or had messages undone, so nothing is dropped in advance. Its requests are only
//! marked as outdated, and it is read again. An outdated request then gives way in one of three ways, and otherwise
//! stays for good:
//!
//! - A request with its id replaces it, even with smaller counts (`tally`).
//! - The reader says that it once gave this id to a row that now has another, or that no longer counts.
//! - A request that is new to the store has the same thread, time and counts: only the id has changed.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashSet;
use rusqlite::Connection;

use super::bundle::{self, Entry};
use super::directory;
use super::tally::Changes;
use crate::agents::FormerId;
use crate::store::{Json, Sql};

/// Marks the requests of these logs. The first release did not note the log of a request from a database or a
/// whole file, so those of the same agents are marked too.
pub fn mark(db: &Connection, logs: &[i64]) -> Result<()> {
    let sql = "UPDATE bundle SET is_outdated = true WHERE NOT is_outdated AND (
                   log IN (SELECT value FROM json_each(?1))
                   OR log IS NULL AND thread IN (
                       SELECT thread.id FROM thread JOIN log ON log.id = thread.log
                       WHERE agent IN (SELECT agent FROM log WHERE id IN (SELECT value FROM json_each(?1)))))";
    db.run(sql, [Json(logs)]).map(drop)
}

/// Drops the outdated requests that are about to be counted under other ids, or that should not have counted.
pub fn retire(db: &Connection, former_ids: Vec<FormerId>, arrivals: &[Entry]) -> Result<()> {
    if db
        .value::<i64>("SELECT thread FROM bundle WHERE is_outdated LIMIT 1", [])?
        .is_none()
    {
        return Ok(());
    }
    retire_named(db, former_ids)?;
    let mut by_thread = BTreeMap::<i64, Vec<&Entry>>::new();
    for entry in arrivals {
        by_thread.entry(entry.thread).or_default().push(entry);
    }
    let mut changes = Changes::default();
    for (thread, arrivals) in by_thread {
        retire_twins(db, thread, &arrivals, &mut changes)?;
    }
    changes.save(db)
}

fn retire_named(db: &Connection, mut former_ids: Vec<FormerId>) -> Result<()> {
    former_ids.sort_unstable_by_key(|former| former.id);
    let holders = directory::holders(db, former_ids.iter().map(|former| former.id))?;
    let named = HashSet::from_iter(former_ids);
    let is_named = |Entry { request, .. }: &Entry| {
        named.contains(&FormerId {
            id: request.id,
            context: request.reading.tokens.context(),
        })
    };
    let mut changes = Changes::default();
    for holder in holders {
        for (id, entries) in bundle::load_all(db, "id = ? AND is_outdated", [holder])? {
            changes.retain(db, id, &entries, |entry| !is_named(entry))?;
        }
    }
    changes.save(db)
}

fn retire_twins(
    db: &Connection,
    thread: i64,
    arrivals: &[&Entry],
    changes: &mut Changes,
) -> Result<()> {
    if db
        .value::<i64>(
            "SELECT thread FROM bundle WHERE is_outdated AND thread = ? LIMIT 1",
            [thread],
        )?
        .is_none()
    {
        return Ok(());
    }
    let earliest = arrivals.iter().map(|entry| entry.request.at).min();
    let bundles = bundle::load_all(db, "thread = ? AND last >= ?", (thread, earliest))?;
    let stored: HashSet<_> = bundles
        .iter()
        .flat_map(|(_, entries)| entries)
        .map(|entry| entry.request.id)
        .collect();
    let arriving: HashSet<_> = arrivals.iter().map(|entry| entry.request.id).collect();
    let likeness = |entry: &Entry| (entry.request.at.0, entry.request.reading.tokens.counts());
    let newcomers: HashSet<_> = arrivals
        .iter()
        .filter(|entry| !stored.contains(&entry.request.id))
        .map(|entry| likeness(entry))
        .collect();
    let has_twin = |entry: &Entry| {
        entry.is_outdated
            && !arriving.contains(&entry.request.id)
            && newcomers.contains(&likeness(entry))
    };
    bundles
        .iter()
        .try_for_each(|(id, entries)| changes.retain(db, *id, entries, |entry| !has_twin(entry)))
}
