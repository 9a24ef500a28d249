//! An event, as the watchdog's ledger and each workspace keep them.

use std::fmt::Display;

use anyhow::Result;
use rusqlite::Connection;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::store::{Json, Machine, Sql};
use crate::units::Time;

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename = "event")]
pub struct Event {
    pub event: String,
    pub session: Option<String>,
    pub at: Time,
    pub machine_id: String,
    pub message: String,
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Event {
    pub fn new(event: &str, session: Option<&str>, message: impl Display) -> Self {
        let (event, session, message) = (event.to_owned(), session.map(str::to_owned), message.to_string());
        Self { event, session, at: Time::now(), machine_id: String::new(), message, details: Map::new() }
    }

    /// Adds the fields of an object.
    pub fn with(mut self, details: impl Serialize) -> Self {
        if let Ok(Value::Object(fields)) = serde_json::to_value(details) {
            self.details.extend(fields.into_iter().filter(|(key, _)| key != "type"));
        }
        self
    }

    /// As it is shown. A store leaves the machine out, since a workspace can move to another.
    pub fn on(self, machine: &Machine) -> Result<Self> {
        Ok(Self { machine_id: machine.id()?, ..self })
    }
}

/// The `event` table of either store.
pub struct Journal<'a>(pub &'a Connection);

impl Journal<'_> {
    pub fn append(&self, event: &Event) -> Result<()> {
        let sql = "INSERT INTO event (at, event, session, message, details) VALUES (?, ?, ?, ?, ?)";
        self.0.run(sql, (event.at, &event.event, &event.session, &event.message, Json(&event.details)))?;
        Ok(())
    }

    /// Those since a time and after an id, oldest first; at most the last `limit`. Moves `after` past them.
    pub fn read(
        &self,
        machine_id: &str,
        since: Time,
        after: &mut i64,
        limit: Option<u32>,
    ) -> Result<Vec<Event>> {
        let sql = "SELECT event, session, at, message, details FROM event
                   WHERE +at >= ? AND id > ? ORDER BY id DESC LIMIT coalesce(?, -1)";
        self.0.snapshot(|| {
            let events = self.0.rows(sql, (since, *after, limit), |row| {
                let (event, session, at, message, Json(details)) = row.try_into()?;
                Ok(Event { event, session, at, machine_id: machine_id.to_owned(), message, details })
            })?;
            *after = self.0.value("SELECT max(id) FROM event", [])?.unwrap_or(0);
            Ok(events.into_iter().rev().collect())
        })
    }
}
