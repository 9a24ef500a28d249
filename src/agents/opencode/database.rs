//! Reading `opencode.db`. OpenCode 1 and 2 keep their messages in different tables, and an upgraded database has
//! both sets. The same file holds credentials, so no text is read from any table but those of messages.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::{Connection, OpenFlags, Row};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{unknown_tables, v1, v2};
use crate::agents::log::{Resumable, resume};
use crate::agents::{Clock, Findings};
use crate::store::Sql;

/// Parts are written a moment after their message, and processes commit out of order.
pub const LATE_WRITES_MS: i64 = 10_000;

/// How far the database has been read.
#[derive(Default, Serialize, Deserialize)]
struct Bookmark {
    v1: v1::Bookmark,
    v2: v2::Bookmark,
    unknown_tables: unknown_tables::Bookmark,
}

/// One consistent view of the database.
pub struct Database<'a> {
    pub db: &'a Connection,
    pub clock: Clock,
    pub tables: Vec<String>,
}

impl Database<'_> {
    pub fn has(&self, table: &str) -> bool {
        self.tables.iter().any(|name| name == table)
    }

    /// The rowid of a row that was noted with its id. Deleting rows frees their rowids, so the id must still match.
    pub fn find_again(&self, table: &str, noted: Option<&(i64, String)>) -> Result<Option<i64>> {
        let Some((rowid, id)) = noted else {
            return Ok(None);
        };
        self.db.value(
            &format!("SELECT rowid FROM {table} WHERE rowid = ? AND id = ?"),
            (rowid, id),
        )
    }

    pub fn last_row(&self, table: &str) -> Result<Option<(i64, String)>> {
        let sql = format!("SELECT rowid, id FROM {table} ORDER BY rowid DESC LIMIT 1");
        self.db.row(&sql, [], |row| row.try_into())
    }
}

pub fn read(
    file: &Path,
    state: &mut String,
    clock: Clock,
    emit: &mut dyn FnMut(Findings),
) -> Result<()> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(file, flags)?;
    let mut bookmark: Bookmark = resume(state);
    db.snapshot(|| {
        let tables = db.values("SELECT name FROM sqlite_schema WHERE type = 'table'", [])?;
        let database = Database {
            db: &db,
            clock,
            tables,
        };
        let has_v1 = database.has("session") && database.has("message");
        let has_v2 = database.has("session_v2") && database.has("session_message");
        let is_being_created = database
            .tables
            .iter()
            .all(|name| name.contains("migration"));
        ensure!(
            has_v1 || has_v2 || is_being_created,
            "it has no table of messages that this release knows"
        );

        let updated_before = bookmark.v1.updated.max(bookmark.v2.updated);
        if has_v1 {
            v1::read(&database, &mut bookmark.v1, emit)?;
        }
        if has_v2 {
            v2::read(&database, &mut bookmark.v2, emit)?;
        }
        let updated = bookmark.v1.updated.max(bookmark.v2.updated);
        if bookmark
            .unknown_tables
            .have_taken_over(&database, updated_before, updated)?
        {
            let mut found = Findings::default();
            found.replies.note_unknown_form();
            emit(found);
        }
        Ok(())
    })?;
    *state = bookmark.state();
    Ok(())
}

/// The row's first column, if it is the JSON that was expected.
pub fn json<T: DeserializeOwned>(row: &Row) -> Option<T> {
    serde_json::from_slice(row.get_ref(0).ok()?.as_bytes().ok()?).ok()
}
