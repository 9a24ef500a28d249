//! The `event` table, which both stores have.

use anyhow::Result;
use rusqlite::Connection;
use serde_json::json;

use super::{Event, EventRecord};
use crate::store::{Json, Machine, Sql, Statement, Workspace};
use crate::units::Time;

/// Writes events to the stores.
pub struct Journal;

impl Journal {
    pub fn append(workspace: &Workspace, event: &Event) -> Result<()> {
        let sql = "INSERT INTO event (at, event, session, message, details) VALUES (?, ?, ?, ?, ?)";
        let values = (
            event.at,
            event.kind,
            &event.session,
            &event.message,
            Json(&event.details),
        );
        workspace.db().run(sql, values)?;
        Ok(())
    }

    /// The write that adds the event to the machine's ledger. It adds nothing if it is run again.
    pub fn ledger_entry(event: &Event) -> Statement {
        let sql = "INSERT INTO event (at, event, session, message, details)
                   SELECT ?1, ?2, ?3, ?4, ?5 WHERE NOT EXISTS (
                       SELECT 1 FROM event WHERE at = ?1 AND event = ?2 AND message = ?4)";
        let Event {
            at,
            kind,
            session,
            message,
            details,
        } = event;
        Statement::new(
            sql,
            [
                json!(at.0),
                json!(kind),
                json!(session),
                json!(message),
                json!(details),
            ],
        )
    }
}

/// A place in both the ledger and a workspace's events, which it reads as one stream.
#[derive(Default)]
pub struct JournalCursor {
    /// The id of the last event that it has given from each.
    ledger: i64,
    workspace: i64,
}

impl JournalCursor {
    /// The events since that time that it has not given yet, oldest first; at most the last
    /// `limit`.
    pub fn next(
        &mut self,
        machine: &Machine,
        workspace: Option<&Workspace>,
        since: Time,
        limit: Option<u32>,
    ) -> Result<Vec<EventRecord>> {
        let mut events = read(&machine.db(), since, &mut self.ledger, limit)?;
        if let Some(workspace) = workspace {
            events.extend(read(workspace.db(), since, &mut self.workspace, limit)?);
        }
        events.sort_by_key(|event| event.at);
        let surplus = limit.map_or(0, |limit| events.len().saturating_sub(limit as usize));
        EventRecord::all(events.split_off(surplus), machine)
    }
}

/// Moves `after` past what it returns.
fn read(db: &Connection, since: Time, after: &mut i64, limit: Option<u32>) -> Result<Vec<Event>> {
    let sql = "SELECT event, session, at, message, details FROM event
               WHERE +at >= ? AND id > ? ORDER BY id DESC LIMIT coalesce(?, -1)";
    db.snapshot(|| {
        let mut events = db.rows(sql, (since, *after, limit), |row| {
            let (kind, session, at, message, Json(details)) = row.try_into()?;
            Ok(Event {
                kind,
                session,
                at,
                message,
                details,
            })
        })?;
        events.reverse();
        *after = db.value("SELECT max(id) FROM event", [])?.unwrap_or(0);
        Ok(events)
    })
}
