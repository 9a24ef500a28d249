//! The tables of OpenCode 1, whose rows are updated in place and deleted by `/undo`. Its `event`
//! table says what changed, and keeps what was undone.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};

use super::database::{Database, LATE_WRITES_MS, json};
use super::message::{Message, Part, SessionRow};
use super::order;
use crate::agents::{Findings, LogClock};
use crate::store::Sql;
use crate::units::Time;

/// How far these tables have been read.
#[derive(Default, Serialize, Deserialize)]
pub struct Bookmark {
    /// The rowid and id of the last event seen.
    event: Option<(i64, String)>,
    /// The latest `time_updated`.
    pub updated: i64,
    /// The last row of `message`, if OpenCode 2 had taken over by then.
    last_before_upgrade: Option<(i64, String)>,
}

pub fn read(
    database: &Database,
    bookmark: &mut Bookmark,
    emit: &mut dyn FnMut(Findings),
) -> Result<()> {
    let has_events = database.has("event");
    let last_event = if has_events {
        database.last_row("event")?
    } else {
        None
    };
    // An upgrade empties `event`. Without this, every later read would scan all the old messages.
    let is_upgraded = database.has("session_v2") && last_event.is_none();
    let last_before_upgrade = if is_upgraded {
        database.last_row("message")?
    } else {
        None
    };
    if last_before_upgrade.is_some() && last_before_upgrade == bookmark.last_before_upgrade {
        return Ok(());
    }
    let seen = if has_events {
        database.find_again("event", bookmark.event.as_ref())?
    } else {
        None
    };
    let mut reader = Reader {
        db: database.db,
        clock: database.clock,
        events_after: has_events.then_some(seen.unwrap_or(0)),
        updated_before: bookmark.updated,
        updated: bookmark.updated,
    };
    for (session, since) in reader.changed_sessions(seen)? {
        reader.session(&session, since, emit)?;
    }
    *bookmark = Bookmark {
        event: last_event,
        updated: reader.updated,
        last_before_upgrade,
    };
    Ok(())
}

/// One read of these tables.
struct Reader<'a> {
    db: &'a Connection,
    clock: LogClock,
    /// The rowid after which events are new, if the database keeps events.
    events_after: Option<i64>,
    /// The latest `time_updated`, before this read and so far.
    updated_before: i64,
    updated: i64,
}

/// A message's id and date.
struct Heading {
    /// None if only the session's events recall it.
    rowid: Option<i64>,
    id: String,
    created: Time,
}

/// A row of `message`, as `STORED` selects it.
struct Stored {
    message: Message,
    updated: Time,
    rowid: i64,
}

const STORED: &str = "SELECT data, time_updated, rowid FROM message";

impl Stored {
    fn of(row: &Row) -> rusqlite::Result<Self> {
        let message = json(row).unwrap_or_else(Message::unreadable);
        Ok(Self {
            message,
            updated: row.get(1)?,
            rowid: row.get(2)?,
        })
    }
}

impl Reader<'_> {
    /// Each with the creation time of its oldest changed message.
    fn changed_sessions(&self, last_event: Option<i64>) -> Result<Vec<(String, i64)>> {
        if let Some(rowid) = last_event {
            let sql = "SELECT aggregate_id, coalesce(
                           min(coalesce(event.data ->> '$.info.time.created', time_created)), 0)
                       FROM event NOT INDEXED
                       LEFT JOIN message ON message.id = event.data ->> '$.part.messageID'
                       WHERE event.rowid > ?
                           AND type IN ('message.updated.1', 'message.part.updated.1')
                           AND json_valid(event.data)
                       GROUP BY 1";
            return self.db.rows(sql, [rowid], |row| row.try_into());
        }
        if self.updated == 0 {
            let sql = "SELECT id, 0 FROM session ORDER BY rowid";
            return self.db.rows(sql, [], |row| row.try_into());
        }
        let sql = "SELECT session_id, min(time_created) FROM message NOT INDEXED
                   WHERE time_updated >= ? GROUP BY 1";
        let since = self.updated - LATE_WRITES_MS;
        self.db.rows(sql, [since], |row| row.try_into())
    }

    /// Reports the session's messages from the one created at `since` on.
    fn session(&mut self, id: &str, since: i64, emit: &mut dyn FnMut(Findings)) -> Result<()> {
        let Some(session) = SessionRow::load(self.db, "session", id)? else {
            return Ok(());
        };
        let mut recalled = self.undone(id)?;
        let since = if recalled.is_empty() { since } else { 0 };
        let headings = self.headings(id, &recalled)?;
        let dates: Vec<_> = headings.iter().map(|heading| heading.created).collect();
        let placed = order::place(&dates, session.began(), self.clock);

        let mut after_overflow = self.follows_overflow(id, since)?;
        let mut found = Findings::new(self.clock);
        // Rows nearly always stand in the order of their dates, and one scan costs less than a
        // lookup for each.
        let sql = format!(
            "{STORED} WHERE session_id = ? AND time_created >= ? ORDER BY time_created, id"
        );
        let mut statement = self.db.prepare_cached(&sql)?;
        let mut by_date = statement
            .query_map((id, since), Stored::of)?
            .map_while(Result::ok)
            .peekable();
        for (heading, when) in headings
            .into_iter()
            .zip(placed)
            .skip_while(|(heading, _)| heading.created.0 < since)
        {
            let Some(when) = when else { continue };
            let scanned = by_date.next_if(|stored| Some(stored.rowid) == heading.rowid);
            let stored = match scanned {
                Some(stored) => Some(stored),
                None => self.db.row(
                    &format!("{STORED} WHERE rowid = ?"),
                    [heading.rowid],
                    Stored::of,
                )?,
            };
            let updated = stored.as_ref().map_or(Time::MIN, |stored| stored.updated);
            let message = match stored {
                Some(stored) => self.completed(stored.message, heading.id)?,
                None => recalled.remove(&heading.id).unwrap_or_default(),
            };
            if !self.clock.is_future(updated) {
                self.updated = self.updated.max(updated.0);
            }
            session.report(
                &message,
                when,
                updated.0 > self.updated_before,
                &mut after_overflow,
                &mut found,
            );
            if found.count() >= Findings::AT_ONCE {
                emit(std::mem::replace(&mut found, Findings::new(self.clock)));
            }
        }
        emit(found);
        Ok(())
    }

    /// The session's messages in the order in which they were written, with those that only
    /// its events recall.
    fn headings(&self, session: &str, recalled: &HashMap<String, Message>) -> Result<Vec<Heading>> {
        let sql = "SELECT rowid, id, time_created FROM message WHERE session_id = ?";
        let mut headings = self.db.rows(sql, [session], |row| {
            Ok(Heading {
                rowid: row.get(0)?,
                id: row.get(1)?,
                created: row.get(2)?,
            })
        })?;
        headings.sort_by_key(|heading| heading.rowid);
        // Ids rise as messages are written. Rows that were imported from files can be in any order.
        let is_in_order = headings.is_sorted_by(|a, b| (a.id.len(), &a.id) <= (b.id.len(), &b.id))
            || headings
                .iter()
                .any(|heading| self.clock.is_future(heading.created));
        if is_in_order && recalled.is_empty() {
            return Ok(headings);
        }
        let stored: HashSet<_> = headings.iter().map(|heading| heading.id.clone()).collect();
        for (id, message) in recalled.iter().filter(|(id, _)| !stored.contains(*id)) {
            headings.push(Heading {
                rowid: None,
                id: id.clone(),
                created: Time(message.time.created),
            });
        }
        headings.sort_by(|a, b| (a.created, &a.id).cmp(&(b.created, &b.id)));
        Ok(headings)
    }

    /// With what its `data` leaves out.
    fn completed(&self, mut message: Message, id: String) -> Result<Message> {
        if message.needs_parts() {
            message.parts = self.parts(&id)?;
        }
        message.id = id;
        Ok(message)
    }

    fn parts(&self, message: &str) -> Result<Vec<Part>> {
        self.db.rows(
            "SELECT data FROM part WHERE message_id = ? ORDER BY id",
            [message],
            |row| Ok(json(row).unwrap_or_default()),
        )
    }

    /// Whether the last user message before `time` was a compaction forced by an oversized request.
    fn follows_overflow(&self, session: &str, time: i64) -> Result<bool> {
        let sql = "SELECT id FROM message WHERE session_id = ? AND time_created < ?
                   AND json_valid(data) AND data ->> 'role' = 'user'
                   ORDER BY time_created DESC LIMIT 1";
        let Some(id) = self.db.value::<String>(sql, (session, time))? else {
            return Ok(false);
        };
        Ok(self.parts(&id)?.iter().any(Part::is_overflow))
    }

    /// The session's messages as its events recall them, if a new event removed one. An
    /// undo is no refund.
    fn undone(&self, session: &str) -> Result<HashMap<String, Message>> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Event {
            info: Message,
            part: Part,
        }

        let Some(after) = self.events_after else {
            return Ok(HashMap::new());
        };
        let sql =
            "SELECT data FROM event WHERE aggregate_id = ? AND type = ? AND rowid > ? ORDER BY seq";
        let events = |kind, after| {
            self.db.rows(sql, (session, kind, after), |row| {
                Ok(json::<Event>(row).unwrap_or_default())
            })
        };
        if events("message.removed.1", after)?.is_empty() {
            return Ok(HashMap::new());
        }
        let mut messages: HashMap<_, _> = events("message.updated.1", 0)?
            .into_iter()
            .map(|event| (event.info.id.clone(), event.info))
            .collect();
        for Event { part, .. } in events("message.part.updated.1", 0)? {
            if let Some(message) = messages
                .get_mut(&part.message)
                .filter(|message| message.is_user())
            {
                message.parts.push(part);
            }
        }
        Ok(messages)
    }
}
