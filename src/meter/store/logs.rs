//! How far each log has been read. A rewritten file gets a new row, and the old row keeps its
//! history, without a path.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::activity;
use super::ids::LogId;
use crate::ids::AgentId;
use crate::store::{Json, Sql};
use crate::units::Time;

/// A log that was written this long ago is recent. That covers today in any time zone.
pub const RECENT: Duration = Duration::from_hours(26);

/// A hash that changes whenever a file, or the reader for it, may have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub i64);

impl Fingerprint {
    /// Matches no file, so a log that has it is tried again.
    pub const NONE: Self = Self(0);
}

/// A log that has been read before. `C` says where to go on from.
pub struct KnownLog<C> {
    pub id: LogId,
    pub fingerprint: Fingerprint,
    pub reader_version: u32,
    pub cursor: Option<C>,
}

/// A log as it stands after some of it has been read.
pub struct LogUpdate<'a, C> {
    pub path: &'a Path,
    pub agent: AgentId,
    pub reader_version: u32,
    pub born: Time,
    pub modified: Time,
    pub fingerprint: Fingerprint,
    /// Why its spend cannot be seen.
    pub blind: Option<&'a str>,
    /// `None` keeps the one that is stored.
    pub cursor: Option<&'a C>,
}

/// A log whose spend cannot be seen.
pub struct BlindLog {
    pub agent: String,
    pub path: PathBuf,
    pub modified: Time,
    pub reason: String,
}

impl BlindLog {
    /// Whether its agent may be at work.
    pub fn is_live(&self) -> bool {
        activity::is_live(self.modified, Time::now())
    }
}

pub fn find<C: DeserializeOwned>(db: &Connection, path: &Path) -> Result<Option<KnownLog<C>>> {
    let sql = "SELECT id, stamp, version, cursor FROM log WHERE path = ?";
    db.row(sql, [bytes_of(path)], |row| {
        let cursor: Option<Json<C>> = row.get(3)?;
        Ok(KnownLog {
            id: row.get(0)?,
            fingerprint: Fingerprint(row.get(1)?),
            reader_version: row.get(2)?,
            cursor: cursor.map(|json| json.0),
        })
    })
}

/// The id of the log at this path, and why it is blind if it is.
pub fn blindness(db: &Connection, path: &Path) -> Result<Option<(LogId, Option<String>)>> {
    let sql = "SELECT id, blind FROM log WHERE path = ?";
    db.row(sql, [bytes_of(path)], |row| row.try_into())
}

/// `known` is the id that the log has, unless it is new.
pub fn save<C: Serialize>(
    db: &Connection,
    known: Option<LogId>,
    log: &LogUpdate<C>,
) -> Result<LogId> {
    let sql = "INSERT INTO log (path, agent, version, born, stamp, modified, blind, cursor)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?)
               ON CONFLICT (path) DO UPDATE SET
                   stamp = excluded.stamp, modified = excluded.modified, blind = excluded.blind,
                   cursor = coalesce(excluded.cursor, cursor)";
    let values = (
        bytes_of(log.path),
        log.agent.0,
        log.reader_version,
        log.born,
        log.fingerprint.0,
        log.modified,
        log.blind,
        log.cursor.map(Json),
    );
    db.run(sql, values)?;
    Ok(known.unwrap_or(LogId(db.last_insert_rowid())))
}

/// Frees the path for the different file that now has it.
pub fn release_path(db: &Connection, path: &Path) -> Result<()> {
    let sql = "UPDATE log SET path = NULL, cursor = NULL, blind = NULL WHERE path = ?";
    db.run(sql, [bytes_of(path)])?;
    Ok(())
}

/// Has the log read from its start, by this version of its reader.
pub(super) fn rewind(db: &Connection, log: LogId, reader_version: u32) -> Result<()> {
    let sql = "UPDATE log SET version = ?, stamp = ?, cursor = NULL WHERE id = ?";
    db.run(sql, (reader_version, Fingerprint::NONE.0, log))?;
    Ok(())
}

/// When the file was made.
pub(super) fn born(db: &Connection, log: Option<LogId>) -> Result<Option<Time>> {
    db.value("SELECT born FROM log WHERE id = ?", [log])
}

/// Those of the logs that were written since then, as they were when last read.
pub fn fingerprints_since(db: &Connection, since: Time) -> Result<Vec<Fingerprint>> {
    let sql = "SELECT stamp FROM log WHERE modified >= ? AND path IS NOT NULL";
    db.rows(sql, [since], |row| row.get(0).map(Fingerprint))
}

/// The logs that were written since then.
pub fn paths_since(db: &Connection, since: Time) -> Result<Vec<PathBuf>> {
    let sql = "SELECT path FROM log WHERE modified >= ? AND path IS NOT NULL";
    db.rows(sql, [since], |row| row.get(0).map(path_of))
}

pub fn blind_since(db: &Connection, since: Time) -> Result<Vec<BlindLog>> {
    let sql = "SELECT agent, path, modified, blind FROM log
               WHERE modified >= ? AND blind NOT NULL AND path NOT NULL";
    db.rows(sql, [since], |row| {
        Ok(BlindLog {
            agent: row.get(0)?,
            path: path_of(row.get(1)?),
            modified: row.get(2)?,
            reason: row.get(3)?,
        })
    })
}

/// Paths are stored as bytes, since they need not be Unicode.
pub fn path_of(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
