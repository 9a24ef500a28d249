//! The tables of OpenCode 2: `session_v2`, and `session_message`, whose rows are numbered
//! within their session.
//!
//! A reply's row is inserted when it starts and gets its usage when its tools have finished. No
//! index says what was updated, so a read looks at the rows that are new, those that were
//! unfinished, and the latest others.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::database::{Database, LATE_WRITES_MS, json};
use super::message::{Message, SessionRow};
use super::order;
use crate::agents::{Findings, Placement};
use crate::store::{Json, Sql};
use crate::units::Time;

/// How many unfinished replies are remembered. One that was killed never finishes.
const UNFINISHED: usize = 128;
/// How many of the last rows are looked at again, though they were finished.
const LATEST_ROWS: i64 = 64;
/// How many rows before the first changed one are read, to tell a wrong date by.
const ROWS_BEFORE: i64 = 8;
/// The types of row that neither spend nor say whether the agent is working.
const NOTICES: [&str; 7] = [
    "system",
    "synthetic",
    "skill",
    "shell",
    "agent-switched",
    "model-switched",
    "location-switched",
];

/// How far these tables have been read.
#[derive(Default, Serialize, Deserialize)]
pub struct Bookmark {
    /// Its rowid and id.
    last_row: Option<(i64, String)>,
    /// The latest `time_updated`.
    pub updated: i64,
    /// The ids of replies that have no usage yet, oldest first.
    unfinished: Vec<String>,
}

/// A row of `session_message`, without its data.
struct Heading {
    rowid: i64,
    id: String,
    kind: String,
    seq: i64,
    created: Time,
    updated: Time,
}

pub fn read(
    database: &Database,
    bookmark: &mut Bookmark,
    emit: &mut dyn FnMut(Findings),
) -> Result<()> {
    let changed = changed_sessions(database, bookmark)?;
    let mut reader = Reader {
        database,
        updated_before: bookmark.updated,
        bookmark,
    };
    for (session, first_changed) in changed {
        reader.session(&session, first_changed, emit)?;
    }
    let forgotten = bookmark.unfinished.len().saturating_sub(UNFINISHED);
    bookmark.unfinished.drain(..forgotten);
    bookmark.last_row = database.last_row("session_message")?;
    Ok(())
}

/// Each with the number of its first changed row. The one that changed last comes last.
fn changed_sessions(database: &Database, bookmark: &Bookmark) -> Result<Vec<(String, i64)>> {
    let db = database.db;
    if bookmark.last_row.is_none() {
        return db.rows("SELECT id, 0 FROM session_v2 ORDER BY rowid", [], |row| {
            row.try_into()
        });
    }
    let since = bookmark.updated - LATE_WRITES_MS;
    let Some(last_row) = database.find_again("session_message", bookmark.last_row.as_ref())? else {
        let sql = "SELECT session_id, min(seq) FROM session_message NOT INDEXED
                   WHERE time_updated >= ? GROUP BY 1 ORDER BY max(time_updated)";
        return db.rows(sql, [since], |row| row.try_into());
    };
    let sql = "SELECT session_id, min(seq) FROM (
                   SELECT session_id, seq, time_updated FROM session_message
                   WHERE rowid > ?1 - ?2 AND (rowid > ?1 OR time_updated >= ?3)
                   UNION ALL
                   SELECT session_id, seq, time_updated FROM session_message
                   WHERE id IN (SELECT value FROM json_each(?4))
                       AND (time_updated >= ?3 OR data LIKE '%\"tokens\"%')
               ) GROUP BY 1 ORDER BY max(time_updated)";
    db.rows(
        sql,
        (last_row, LATEST_ROWS, since, Json(&bookmark.unfinished)),
        |row| row.try_into(),
    )
}

/// One read of these tables.
struct Reader<'a> {
    database: &'a Database<'a>,
    bookmark: &'a mut Bookmark,
    updated_before: i64,
}

impl Reader<'_> {
    fn session(
        &mut self,
        id: &str,
        first_changed: i64,
        emit: &mut dyn FnMut(Findings),
    ) -> Result<()> {
        let clock = self.database.clock;
        let Some(session) = SessionRow::load(self.database.db, "session_v2", id)? else {
            return Ok(());
        };
        let headings = self.headings(id, first_changed)?;
        let dates: Vec<_> = headings.iter().map(|heading| heading.created).collect();
        let placed = order::place(&dates, session.began(), clock);
        let mut found = Findings::new(clock);
        for (heading, when) in headings.iter().zip(placed) {
            let Some(when) = when.filter(|_| heading.seq >= first_changed) else {
                continue;
            };
            if !self.is_from_v1(heading)? {
                self.row(&session, heading, when, &mut found)?;
            }
            if found.count() >= Findings::AT_ONCE {
                emit(std::mem::replace(&mut found, Findings::new(clock)));
            }
        }
        emit(found);
        Ok(())
    }

    /// The session's own rows from one on, after a few before it, by which a wrong date is told.
    fn headings(&self, session: &str, first: i64) -> Result<Vec<Heading>> {
        let sql = "SELECT rowid, id, type, seq, time_created, time_updated FROM session_message
                   WHERE session_id = ?1 AND seq >= coalesce((SELECT seq FROM session_message
                       WHERE session_id = ?1 AND seq < ?2 ORDER BY seq DESC LIMIT 1 OFFSET ?3), 0)
                   ORDER BY seq";
        let mut headings = self
            .database
            .db
            .rows(sql, (session, first, ROWS_BEFORE), |row| {
                let (rowid, id, kind, seq, created, updated) = row.try_into()?;
                Ok(Heading {
                    rowid,
                    id,
                    kind,
                    seq,
                    created,
                    updated,
                })
            })?;
        let sql = "SELECT fork_session_id FROM session_v2 WHERE id = ?";
        let is_fork = self.database.db.value::<String>(sql, [session])?.is_some();
        headings.retain(|heading| !NOTICES.contains(&&*heading.kind));
        if is_fork {
            headings.retain(|heading| !heading.is_copy());
        }
        Ok(headings)
    }

    /// An upgrade copies the old messages under their own ids, but drops the usage of compactions
    /// and the marks that tell a typed prompt. So they are read from the old tables.
    fn is_from_v1(&self, heading: &Heading) -> Result<bool> {
        if !self.database.has("message") {
            return Ok(false);
        }
        let sql = "SELECT rowid FROM message WHERE id = ?";
        let in_v1: Option<i64> = self.database.db.value(sql, [&heading.id])?;
        Ok(in_v1.is_some())
    }

    fn row(
        &mut self,
        session: &SessionRow,
        heading: &Heading,
        when: Placement,
        found: &mut Findings,
    ) -> Result<()> {
        let is_news = heading.updated.0 > self.updated_before;
        if !self.database.clock.is_future(heading.updated) {
            self.bookmark.updated = self.bookmark.updated.max(heading.updated.0);
        }
        match &*heading.kind {
            "user" if session.parent.is_none() => session.thread(found).turn(when.position, None),
            "user" => session.thread(found).active(when.at, true),
            "idle" => session.thread(found).active(when.at, false),
            kind => {
                let mut message = self.message(&session.id, heading)?;
                message.id.clone_from(&heading.id);
                self.bookmark.unfinished.retain(|id| *id != heading.id);
                if !message.has_usage() && !message.has_ended() {
                    self.bookmark.unfinished.push(heading.id.clone());
                }
                if message.has_usage() || matches!(kind, "assistant" | "compaction") {
                    session.report_reply(&message, when, is_news, found);
                } else if is_news {
                    found.replies.note_suspect();
                }
            }
        }
        Ok(())
    }

    fn message(&self, session: &str, heading: &Heading) -> Result<Message> {
        let db = self.database.db;
        let sql = "SELECT data FROM session_message WHERE rowid = ?";
        let message = db.row(sql, [heading.rowid], |row| Ok(json::<Message>(row)))?;
        let mut message = message.flatten().unwrap_or_else(Message::unreadable);
        if message.model.is_none() && message.has_usage() {
            // A compaction that failed was still paid for, and names no model.
            let sql = "SELECT data FROM session_message
                       WHERE session_id = ? AND type = 'assistant' AND seq < ?
                       ORDER BY seq DESC LIMIT 1";
            let before = db.row(sql, (session, heading.seq), |row| Ok(json::<Message>(row)))?;
            message.model = before.flatten().and_then(|before| before.model);
        }
        Ok(message)
    }
}

impl Heading {
    /// A fork gives the rows that it copies one new id, with each row's number after it.
    fn is_copy(&self) -> bool {
        let number = self
            .id
            .strip_prefix("msg_")
            .and_then(|id| id.rsplit_once('_'));
        number.is_some_and(|(_, number)| number.parse() == Ok(self.seq))
    }
}
