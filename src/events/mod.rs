//! What has happened: the watchdog's ledger, and each workspace's history.

mod journal;
mod kind;

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Map, Value};

pub use journal::{Journal, JournalCursor};
pub use kind::EventKind;

use crate::ids::SessionKey;
use crate::units::Time;

/// Something that happened, as a store keeps it.
#[derive(Clone)]
pub struct Event {
    pub kind: EventKind,
    pub session: Option<SessionKey>,
    pub at: Time,
    pub message: String,
    /// The fields that this kind of event adds to its record.
    pub details: Map<String, Value>,
}

/// An event as it is printed. A store leaves the machine out, since a workspace can move to
/// another.
#[derive(Serialize)]
#[serde(tag = "type", rename = "event")]
pub struct EventRecord {
    #[serde(rename = "event")]
    pub kind: EventKind,
    pub session: Option<SessionKey>,
    pub at: Time,
    pub machine_id: String,
    pub message: String,
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Event {
    pub fn new(kind: EventKind, message: impl Display) -> Self {
        Self {
            kind,
            session: None,
            at: Time::now(),
            message: message.to_string(),
            details: Map::new(),
        }
    }

    pub fn about(self, session: &SessionKey) -> Self {
        Self {
            session: Some(session.clone()),
            ..self
        }
    }

    /// Adds the fields of an object.
    pub fn with(mut self, details: impl Serialize) -> Self {
        if let Ok(Value::Object(fields)) = serde_json::to_value(details) {
            self.details
                .extend(fields.into_iter().filter(|(key, _)| key != "type"));
        }
        self
    }

    pub fn into_record(self, machine_id: &str) -> EventRecord {
        let Self {
            kind,
            session,
            at,
            message,
            details,
        } = self;
        EventRecord {
            kind,
            session,
            at,
            machine_id: machine_id.to_owned(),
            message,
            details,
        }
    }
}

impl EventRecord {
    pub fn all(events: Vec<Event>, machine: &crate::store::Machine) -> anyhow::Result<Vec<Self>> {
        let machine_id = machine.id()?;
        Ok(events
            .into_iter()
            .map(|event| event.into_record(&machine_id))
            .collect())
    }
}
