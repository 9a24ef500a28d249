//! Reading `opencode.db`. OpenCode 1 and 2 keep their messages in different tables, and an upgraded
//! database has both sets. The same file holds credentials, so no text is read from any table but
//! those of messages.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::{Connection, OpenFlags, Row};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{unknown_tables, v1, v2};
use crate::agents::log::{Resumable, resume};
use crate::agents::{Findings, LogClock};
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
    pub clock: LogClock,
    pub tables: Vec<String>,
}

impl Database<'_> {
    pub fn has(&self, table: &str) -> bool {
        self.tables.iter().any(|name| name == table)
    }

    /// The rowid of a row that was noted with its id. Deleting rows frees their rowids, so the id
    /// must still match.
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

/// Reports what has changed since the bookmark in `state`, and moves that on.
pub fn read(
    file: &Path,
    state: &mut String,
    clock: LogClock,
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
        let unknown = &mut bookmark.unknown_tables;
        let has_moved = unknown.have_taken_over(&database, updated_before, updated)?;
        if has_moved {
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tempfile::NamedTempFile;

    use super::*;
    use crate::agents::reader_fixture::{date, summary};

    const V1: &str = "
        CREATE TABLE session (id, parent_id, directory, time_created);
        CREATE TABLE message (id, session_id, time_created, time_updated, data);
        CREATE TABLE part (id, message_id, data);
        INSERT INTO session VALUES ('a', NULL, '/app', 0);";
    const V2: &str = "
        CREATE TABLE session_v2 (id, parent_id, directory, time_created, fork_session_id);
        CREATE TABLE session_message (id, session_id, type, seq, time_created, time_updated, data);
        INSERT INTO session_v2 VALUES ('a', NULL, '/app', 0, NULL);";

    /// A database as OpenCode writes it, and how far it has been read.
    struct Fixture {
        file: NamedTempFile,
        db: Connection,
        bookmark: String,
    }

    impl Fixture {
        fn new(schema: &str) -> Self {
            let file = NamedTempFile::new().unwrap();
            let db = Connection::open(file.path()).unwrap();
            db.pragma_update(None, "synchronous", "off").unwrap();
            db.execute_batch(schema).unwrap();
            let bookmark = String::new();
            Self { file, db, bookmark }
        }

        fn add_v1(&self, second: i64, data: &str) {
            let sql = "INSERT INTO message VALUES ('m' || ?1, 'a', ?2, ?2, ?3)";
            self.db.run(sql, (second, date(second), data)).unwrap();
        }

        fn add_v2(&self, second: i64, kind: &str, data: &str) {
            let sql = "INSERT INTO session_message VALUES ('m' || ?1, 'a', ?2, ?1, ?3, ?3, ?4)";
            self.db
                .run(sql, (second, kind, date(second), data))
                .unwrap();
        }

        fn read_on(&mut self) -> Result<String> {
            let mut all = Findings::default();
            let mut keep = |found: Findings| all.threads.extend(found.threads);
            read(
                self.file.path(),
                &mut self.bookmark,
                LogClock::default(),
                &mut keep,
            )?;
            Ok(summary(&all))
        }
    }

    fn reply(output: u64) -> String {
        let tokens = json!({ "input": 100, "output": output });
        json!({ "role": "assistant", "finish": "tool-calls", "tokens": tokens }).to_string()
    }

    #[test]
    fn only_a_prompt_with_a_typed_part_starts_a_turn() {
        let mut opencode = Fixture::new(V1);
        opencode.add_v1(1, r#"{"role":"user"}"#);
        opencode.add_v1(2, &reply(1));
        opencode.add_v1(3, r#"{"role":"user"}"#);
        let parts = r#"INSERT INTO part VALUES
            ('p1', 'm1', '{"type":"text"}'), ('p2', 'm3', '{"type":"compaction"}')"#;
        opencode.db.execute_batch(parts).unwrap();
        assert_eq!(opencode.read_on().unwrap(), "a: turn 101 (open)");
    }

    #[test]
    fn a_later_read_goes_back_only_as_far_as_a_write_can_be_late() {
        let mut opencode = Fixture::new(V1);
        opencode.add_v1(1, &reply(1));
        opencode.add_v1(60, &reply(2));
        opencode.read_on().unwrap();
        opencode.add_v1(90, &reply(3));
        assert_eq!(opencode.read_on().unwrap(), "a: 102 103 (open)");
    }

    #[test]
    fn a_reply_counts_once_its_row_has_gained_its_usage() {
        let mut opencode = Fixture::new(V2);
        opencode.add_v2(1, "assistant", "{}");
        opencode.add_v2(60, "idle", "{}");
        assert_eq!(opencode.read_on().unwrap(), "a:");
        let sql = "UPDATE session_message SET data = ? WHERE type = 'assistant'";
        opencode.db.run(sql, [reply(1)]).unwrap();
        assert_eq!(opencode.read_on().unwrap(), "a: 101");
    }

    #[test]
    fn a_database_with_no_known_table_of_messages_is_an_error() {
        assert!(Fixture::new("CREATE TABLE chat (id)").read_on().is_err());
    }
}
