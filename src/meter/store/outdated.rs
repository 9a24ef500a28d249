//! Correcting what an earlier version of a reader stored.
//!
//! The log may have been cut since, or had messages undone, so nothing is dropped in advance. Its
//! requests are only marked as outdated, and it is read again. An outdated request then gives way
//! in one of three ways, and otherwise stays for good:
//!
//! - A request with its id replaces it, even with smaller counts (see `dedup`).
//! - The reader says that it once gave this id to a row that now has another, or no longer counts.
//! - A request that is new to the store has the same thread, time and counts: only the id differs.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashSet;
use rusqlite::Connection;

use super::ids::{LogId, ThreadId};
use super::logs;
use super::requests::{Requests, StoredRequest};
use crate::agents::{FormerId, Request};
use crate::store::{Json, Sql};

/// A log that an earlier version of its reader has read.
pub struct OutdatedLog {
    pub id: LogId,
    /// The version that will read it now.
    pub reader_version: u32,
    /// It still has all that was read from it.
    pub is_intact: bool,
}

/// Has these logs read again from their start, by a reader whose findings correct what is stored.
pub fn read_again(db: &Connection, outdated: &[OutdatedLog]) -> Result<()> {
    let all: Vec<_> = outdated.iter().map(|log| log.id).collect();
    let intact = outdated.iter().filter(|log| log.is_intact);
    let intact: Vec<_> = intact.map(|log| log.id).collect();
    db.write(|| {
        Requests::of(db).mark_outdated(&all)?;
        let sql = "DELETE FROM turn WHERE log IN (SELECT value FROM json_each(?))";
        db.run(sql, [Json(&intact)])?;
        // Some turns of the other logs cannot be found again, so theirs are kept for good.
        let sql = "UPDATE turn SET log = NULL WHERE log IN (SELECT value FROM json_each(?))";
        db.run(sql, [Json(&all)])?;
        for log in outdated {
            logs::rewind(db, log.id, log.reader_version)?;
        }
        Ok(())
    })
}

/// Drops the outdated requests that are about to count under other ids, or should not have counted.
pub fn retire(
    db: &Connection,
    former_ids: Vec<FormerId>,
    arrivals: &[StoredRequest],
) -> Result<()> {
    let requests = Requests::of(db);
    if !requests.has_outdated()? {
        return Ok(());
    }
    retire_named(requests, former_ids)?;
    let mut by_thread = BTreeMap::<ThreadId, Vec<&Request>>::new();
    for arrival in arrivals {
        let of_thread = by_thread.entry(arrival.thread).or_default();
        of_thread.push(&arrival.request);
    }
    for (thread, arrivals) in by_thread {
        if requests.has_outdated_in(thread)? {
            retire_twins(requests, thread, &arrivals)?;
        }
    }
    Ok(())
}

/// Drops those that the reader has named.
fn retire_named(requests: Requests, mut former_ids: Vec<FormerId>) -> Result<()> {
    former_ids.sort_unstable_by_key(|former| former.id);
    let loaded = requests.load_by_id(former_ids.iter().map(|former| former.id))?;
    let named = HashSet::from_iter(former_ids);
    requests.remove(loaded, |stored| {
        let former = FormerId {
            id: stored.request.id,
            context: stored.request.reading.tokens.context(),
        };
        stored.is_outdated && named.contains(&former)
    })
}

/// Drops those that differ from a new request only in their id.
fn retire_twins(requests: Requests, thread: ThreadId, arrivals: &[&Request]) -> Result<()> {
    let earliest = arrivals.iter().map(|arrival| arrival.at).min();
    let loaded = requests.load_since(thread, earliest.unwrap_or_default())?;
    let stored_ids: HashSet<_> = loaded.iter().map(|stored| stored.request.id).collect();
    let arriving_ids: HashSet<_> = arrivals.iter().map(|arrival| arrival.id).collect();
    let likeness = |request: &Request| (request.at, request.reading.tokens.counts());
    let newcomers: HashSet<_> = arrivals
        .iter()
        .filter(|arrival| !stored_ids.contains(&arrival.id))
        .map(|arrival| likeness(arrival))
        .collect();
    requests.remove(loaded, |stored| {
        stored.is_outdated
            && !arriving_ids.contains(&stored.request.id)
            && newcomers.contains(&likeness(&stored.request))
    })
}
