//! What has happened in a workspace.

use std::fmt::Display;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Queue, TaskId};

use crate::events::{Event, EventKind, Journal};

impl Queue<'_> {
    pub(super) fn note(
        &self,
        kind: EventKind,
        task: Option<TaskId>,
        message: impl Display,
        details: Value,
    ) -> Result<()> {
        Journal::append(
            self.workspace,
            &Event::new(kind, message)
                .with(json!({ "plan": self.id, "task": task }))
                .with(details),
        )
    }
}
