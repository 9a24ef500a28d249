//! Threads and their turns. A session is a thread with no parent, together with its sub-agents.

use std::ops::RangeInclusive;

use anyhow::Result;
use rusqlite::Connection;

use super::activity::LatestRow;
use super::ids::{LogId, Revision, ThreadId};
use crate::agents::{Correction, Position, Thread};
use crate::ids::SessionKey;
use crate::store::Sql;

/// The revision of the latest write.
pub fn revision(db: &Connection) -> Result<Revision> {
    let latest = db.value("SELECT max(revision) FROM thread", [])?;
    Ok(latest.unwrap_or_default())
}

pub fn find(db: &Connection, key: &SessionKey) -> Result<Option<ThreadId>> {
    db.value("SELECT id FROM thread WHERE key = ?", [key])
}

pub(super) fn find_or_create(db: &Connection, key: &SessionKey) -> Result<(ThreadId, LatestRow)> {
    let sql = "SELECT id, active, open, log FROM thread WHERE key = ?";
    let known = db.row(sql, [key], |row| {
        let (id, at, is_open, log) = row.try_into()?;
        Ok((id, LatestRow { at, is_open, log }))
    })?;
    if let Some(known) = known {
        return Ok(known);
    }
    db.run("INSERT INTO thread (key) VALUES (?)", [key])?;
    Ok((ThreadId(db.last_insert_rowid()), LatestRow::default()))
}

/// Keeps every sub-agent directly under its session, whichever generation is read first.
pub(super) fn adopt(db: &Connection, child: ThreadId, parent: ThreadId) -> Result<()> {
    let grandparent = db.value("SELECT parent FROM thread WHERE id = ?", [parent])?;
    let session = grandparent.unwrap_or(parent);
    if session != child {
        let sql = "UPDATE thread SET parent = ?1 WHERE id = ?2 OR parent = ?2";
        db.run(sql, (session, child))?;
    }
    Ok(())
}

/// Stores what a reader found about the thread itself.
pub(super) fn update(
    db: &Connection,
    id: ThreadId,
    found: &Thread,
    latest: LatestRow,
    revision: Revision,
) -> Result<()> {
    let sql = "UPDATE thread SET
                   cwd = coalesce(cwd, ?2),
                   began = min(coalesce(began, ?3), coalesce(?3, began)),
                   turn_id = coalesce(?4, turn_id),
                   active = ?5, open = ?6, log = ?7, revision = ?8
               WHERE id = ?1";
    let values = (
        id,
        &found.cwd,
        found.activity.map(|activity| activity.first),
        &found.turn_id,
        latest.at,
        latest.is_open,
        latest.log,
        revision,
    );
    db.run(sql, values)?;
    Ok(())
}

/// Notes that the thread's requests have changed.
pub(super) fn touch(db: &Connection, id: ThreadId, revision: Revision) -> Result<()> {
    let sql = "UPDATE thread SET revision = ?1 WHERE id = ?2 AND revision < ?1";
    db.run(sql, (revision, id))?;
    Ok(())
}

/// Where a human's inputs stand in the session, in order.
pub fn turns(db: &Connection, session: ThreadId) -> Result<Vec<Position>> {
    let sql = "SELECT position FROM turn WHERE thread = ? ORDER BY position";
    db.values(sql, [session])
}

pub(super) fn add_turns(
    db: &Connection,
    id: ThreadId,
    found: &Thread,
    log: Option<LogId>,
) -> Result<()> {
    for position in &found.turns {
        db.run("REPLACE INTO turn VALUES (?, ?, ?)", (id, position, log))?;
    }
    if let Some(position) = found.turns.last() {
        // Another log of the thread, or a row that is read again, can be about an earlier turn.
        let sql = "UPDATE thread SET typed = ?2
                   WHERE id = ?1 AND typed IS NOT ?2
                       AND ?3 >= (SELECT max(position) FROM turn WHERE thread = ?1)";
        db.run(sql, (id, found.typed, position))?;
    }
    Ok(())
}

pub(super) fn retract_turns(
    db: &Connection,
    id: ThreadId,
    positions: &RangeInclusive<Position>,
) -> Result<()> {
    let sql = "DELETE FROM turn WHERE thread = ? AND position BETWEEN ? AND ?";
    db.run(sql, (id, positions.start(), positions.end()))?;
    Ok(())
}

/// Moves the turns that one log has placed too late.
pub(super) fn correct_turns(
    db: &Connection,
    id: ThreadId,
    log: Option<LogId>,
    correction: &Correction,
) -> Result<()> {
    let wrong = &correction.positions;
    let sql = "SELECT position FROM turn
               WHERE thread = ? AND log IS ? AND position BETWEEN ? AND ?";
    for position in db.values(sql, (id, log, wrong.start(), wrong.end()))? {
        let sql = "UPDATE OR REPLACE turn SET position = ? WHERE thread = ? AND position = ?";
        db.run(sql, (correction.apply(position), id, position))?;
    }
    Ok(())
}
