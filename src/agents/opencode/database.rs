//! Reading `opencode.db`, whose rows are updated in place and deleted by `/undo`. Its `event` table says what
//! changed, and keeps what was undone. The same file holds credentials: only the tables named here are read.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, OpenFlags, Row};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::message::{Message, Part, Session};
use crate::agents::Findings;
use crate::agents::log::{Resumable, resume};
use crate::store::Sql;

/// Parts are written a moment after their message, and processes commit out of order.
const LATE_WRITES_MS: i64 = 10_000;

#[derive(Default, Serialize, Deserialize)]
struct Bookmark {
    /// The rowid and id of the last event seen. Deleting a session frees rowids, so the id must still match.
    event: Option<(i64, String)>,
    updated: i64,
}

pub fn read(file: &Path, state: &mut String, emit: &mut dyn FnMut(Findings)) -> Result<()> {
    let db = Connection::open_with_flags(
        file,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    let mut bookmark: Bookmark = resume(state);
    db.snapshot(|| {
        let has_events = db.table_exists(None, "event")?;
        let seen = match &bookmark.event {
            Some((rowid, id)) if has_events => {
                db.value("SELECT rowid FROM event WHERE rowid = ? AND id = ?", (rowid, id))?
            }
            _ => None,
        };
        let mut reader = Reader {
            db: &db,
            events_after: has_events.then_some(seen.unwrap_or(0)),
            updated: bookmark.updated,
        };
        for (session, since) in reader.changed_sessions(seen)? {
            reader.session(&session, since, emit)?;
        }
        bookmark.updated = reader.updated;
        if has_events {
            bookmark.event =
                db.row("SELECT rowid, id FROM event ORDER BY rowid DESC LIMIT 1", [], |row| row.try_into())?;
        }
        Ok(())
    })?;
    *state = bookmark.state();
    Ok(())
}

struct Reader<'a> {
    db: &'a Connection,
    events_after: Option<i64>,
    updated: i64,
}

impl Reader<'_> {
    /// Each with the creation time of its oldest changed message.
    fn changed_sessions(&self, last_event: Option<i64>) -> Result<Vec<(String, i64)>> {
        let (sql, since) = match last_event {
            Some(rowid) => (
                "SELECT aggregate_id, coalesce(min(coalesce(event.data ->> '$.info.time.created', time_created)), 0)
                 FROM event NOT INDEXED LEFT JOIN message ON message.id = event.data ->> '$.part.messageID'
                 WHERE event.rowid > ? AND type IN ('message.updated.1', 'message.part.updated.1')
                   AND json_valid(event.data) GROUP BY 1",
                rowid,
            ),
            None if self.updated == 0 => ("SELECT id, ? FROM session", 0),
            None => (
                "SELECT session_id, min(time_created) FROM message NOT INDEXED WHERE time_updated >= ? GROUP BY 1",
                self.updated - LATE_WRITES_MS,
            ),
        };
        self.db.rows(sql, [since], |row| row.try_into())
    }

    fn session(&mut self, id: &str, since: i64, emit: &mut dyn FnMut(Findings)) -> Result<()> {
        let sql = "SELECT parent_id, directory, time_created FROM session WHERE id = ?";
        let Some((parent, directory, created)) = self.db.row(sql, [id], |row| row.try_into())? else {
            return Ok(());
        };
        let mut session = Session { id: id.to_owned(), parent, directory, ..Session::default() };
        session.time.created = created;

        let mut pending = self.undone(id)?;
        let since = if pending.is_empty() { since } else { 0 };
        let mut after_overflow = self.follows_overflow(id, since)?;
        let mut report = |pending: &mut BTreeMap<(i64, String), Message>, later: BTreeMap<_, _>| {
            let mut found = Findings::default();
            session.report(std::mem::replace(pending, later).into_values(), &mut after_overflow, &mut found);
            emit(found);
        };
        let mut statement = self.db.prepare_cached(
            "SELECT data, id, time_created, time_updated FROM message
             WHERE session_id = ? AND time_created >= ? ORDER BY time_created, id",
        )?;
        let mut rows = statement.query((id, since))?;
        while let Some(row) = rows.next()? {
            let mut message: Message = json(row).unwrap_or_default();
            (message.id, message.time.created) = (row.get(1)?, row.get(2)?);
            self.updated = self.updated.max(row.get(3)?);
            if message.is_user() {
                message.parts = self.parts(&message.id)?;
            }
            let key = (message.time.created, message.id.clone());
            if pending.len() >= Findings::AT_ONCE {
                let later = pending.split_off(&key);
                report(&mut pending, later);
            }
            pending.insert(key, message);
        }
        report(&mut pending, BTreeMap::new());
        Ok(())
    }

    fn parts(&self, message: &str) -> Result<Vec<Part>> {
        self.db.rows("SELECT data FROM part WHERE message_id = ?", [message], |row| {
            Ok(json(row).unwrap_or_default())
        })
    }

    /// Whether the last user message before `time` was a compaction forced by an oversized request.
    fn follows_overflow(&self, session: &str, time: i64) -> Result<bool> {
        let sql = "SELECT id FROM message WHERE session_id = ? AND time_created < ?
                   AND json_valid(data) AND data ->> 'role' = 'user' ORDER BY time_created DESC LIMIT 1";
        let Some(id) = self.db.value::<String>(sql, (session, time))? else { return Ok(false) };
        Ok(self.parts(&id)?.iter().any(Part::is_overflow))
    }

    /// The session's messages as its events recall them, if a new event removed one. An undo is no refund.
    fn undone(&self, session: &str) -> Result<BTreeMap<(i64, String), Message>> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Event {
            info: Message,
            part: Part,
        }

        let Some(after) = self.events_after else { return Ok(BTreeMap::new()) };
        let sql = "SELECT data FROM event WHERE aggregate_id = ? AND type = ? AND rowid > ? ORDER BY seq";
        let events = |kind, after| {
            self.db.rows(sql, (session, kind, after), |row| Ok(json::<Event>(row).unwrap_or_default()))
        };
        if events("message.removed.1", after)?.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut messages: HashMap<_, _> = events("message.updated.1", 0)?
            .into_iter()
            .map(|event| (event.info.id.clone(), event.info))
            .collect();
        for Event { part, .. } in events("message.part.updated.1", 0)? {
            if let Some(message) = messages.get_mut(&part.message).filter(|message| message.is_user()) {
                message.parts.push(part);
            }
        }
        Ok(messages.into_iter().map(|(id, message)| ((message.time.created, id), message)).collect())
    }
}

fn json<T: DeserializeOwned>(row: &Row) -> Option<T> {
    serde_json::from_slice(row.get_ref(0).ok()?.as_bytes().ok()?).ok()
}
