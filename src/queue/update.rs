//! What a person asks of a task in one go: an edit, and then a report on it or its removal.

use anyhow::{Result, bail};
use rusqlite::{Transaction, TransactionBehavior};

use super::{Edit, Patch, Queue, StatusReport, Task};
use crate::error::Failure;
use crate::ids::TaskId;
use crate::store::Workspace;

/// An edit, which may be empty, and what is done with the task afterwards.
pub struct TaskUpdate {
    pub edit: Edit,
    pub action: Option<TaskAction>,
}

/// What an update does with a task, besides editing it.
pub enum TaskAction {
    Report(StatusReport),
    Drop,
}

/// Updates to tasks of any of a workspace's plans. None is kept unless the batch is committed.
pub struct UpdateBatch<'a>(Transaction<'a>);

impl<'a> UpdateBatch<'a> {
    pub fn begin(workspace: &'a Workspace) -> Result<Self> {
        let transaction =
            Transaction::new_unchecked(workspace.db(), TransactionBehavior::Immediate)?;
        Ok(Self(transaction))
    }

    /// Returns the task as it now is, or as it was when it was dropped.
    pub fn update(&self, queue: &Queue, id: TaskId, update: &TaskUpdate) -> Result<Task> {
        if !update.edit.is_empty() {
            queue.apply(&Patch {
                change: vec![(id, update.edit.clone())],
                ..Patch::default()
            })?;
        }
        match &update.action {
            Some(TaskAction::Report(report)) => queue.report(id, report),
            Some(TaskAction::Drop) => {
                let task = queue.task(id)?;
                queue.apply(&Patch {
                    drop: vec![id],
                    ..Patch::default()
                })?;
                Ok(task)
            }
            None if update.edit.is_empty() => bail!(
                Failure::usage("there is nothing to change")
                    .hint("give --status, --drop, or an edit such as --title")
            ),
            None => queue.task(id),
        }
    }

    pub fn commit(self) -> Result<()> {
        Ok(self.0.commit()?)
    }
}
