//! What has happened in a workspace.

use std::fmt::Display;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Queue, TaskId};
use crate::store::Workspace;
use crate::watchdog::{Event, Journal};

pub fn note(workspace: &Workspace, event: Event) -> Result<()> {
    Journal(&workspace.db).append(&event)
}

impl Queue<'_> {
    pub(super) fn note(
        &self,
        event: &str,
        task: Option<TaskId>,
        message: impl Display,
        details: Value,
    ) -> Result<()> {
        note(
            self.workspace,
            Event::new(event, None, message).with(json!({ "plan": self.id, "task": task })).with(details),
        )
    }
}
