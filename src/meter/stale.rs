//! Telling which logs have something new.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::Meter;
use super::discover::LogFile;
use super::index::{Index, OutdatedLog};
use super::read::Cursor;
use crate::agents::Format;
use crate::store::{Json, Sql};

/// A log that has changed since it was last read, and where to go on from.
pub struct Stale {
    pub file: LogFile,
    pub cursor: Cursor,
}

impl Stale {
    pub fn unread(&self) -> u64 {
        match self.file.format {
            Format::Database(_) if !self.cursor.state.is_empty() => 0,
            _ => self.file.size.saturating_sub(self.cursor.offset),
        }
    }
}

impl Meter<'_> {
    /// Asks again, since whoever held the lock may have read them, and starts over with those that an older reader read.
    pub(super) fn stale(&self, files: Vec<LogFile>) -> Result<Vec<Stale>> {
        let db = self.machine.db();
        let (mut stale, mut outdated) = (Vec::new(), Vec::new());
        db.snapshot(|| {
            for file in files {
                let sql = "SELECT id, stamp, version, cursor FROM log WHERE path = ?";
                let known: Option<(i64, i64, u32, Option<Json<Cursor>>)> =
                    db.row(sql, [file.path.as_os_str().as_bytes()], |row| {
                        row.try_into()
                    })?;
                let cursor = match known {
                    Some((id, _, version, cursor)) if version != file.agent.logs.version => {
                        let is_intact =
                            cursor.is_some_and(|cursor| cursor.0.still_fits(&file.path));
                        outdated.push(OutdatedLog {
                            id,
                            version: file.agent.logs.version,
                            is_intact,
                        });
                        None
                    }
                    Some((_, stamp, ..)) if stamp == file.stamp => continue,
                    known => known.and_then(|(.., cursor)| cursor),
                };
                stale.push(Stale {
                    file,
                    cursor: cursor.map(|json| json.0).unwrap_or_default(),
                });
            }
            Ok(())
        })?;
        if !outdated.is_empty() {
            Index::write(&db, |index| index.read_again(&outdated))?;
        }
        Ok(stale)
    }
}
