//! Telling which logs have something new.

use anyhow::Result;
use rusqlite::Connection;

use super::chunk::LogCursor;
use super::discover::LogFile;
use crate::agents::LogFormat;
use crate::meter::store::{self, OutdatedLog, logs};
use crate::store::Sql;

/// A log that has changed since it was last read, and where to go on from.
pub struct StaleLog {
    pub file: LogFile,
    pub cursor: LogCursor,
}

impl StaleLog {
    /// About how many bytes are left to read.
    pub fn unread(&self) -> u64 {
        match self.file.format {
            LogFormat::Database(_) if !self.cursor.state.is_empty() => 0,
            _ => self.file.size.saturating_sub(self.cursor.offset),
        }
    }
}

/// Those of the files that have changed. Any that an older reader read will start over.
pub fn among(db: &Connection, files: Vec<LogFile>) -> Result<Vec<StaleLog>> {
    let mut stale = Vec::new();
    let mut outdated = Vec::new();
    db.snapshot(|| {
        for file in files {
            let reader_version = file.agent.logs.version;
            let cursor = match logs::find::<LogCursor>(db, &file.path)? {
                None => None,
                Some(known) if known.reader_version != reader_version => {
                    outdated.push(OutdatedLog {
                        id: known.id,
                        reader_version,
                        is_intact: known.cursor.is_some_and(|old| old.still_fits(&file.path)),
                    });
                    None
                }
                Some(known) if known.fingerprint == file.fingerprint => continue,
                Some(known) => known.cursor,
            };
            let cursor = cursor.unwrap_or_default();
            stale.push(StaleLog { file, cursor });
        }
        Ok(())
    })?;
    if !outdated.is_empty() {
        store::read_again(db, &outdated)?;
    }
    Ok(stale)
}
