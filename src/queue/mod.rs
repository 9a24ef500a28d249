//! Plans and their tasks, shared by any number of processes.
//!
//! A [`Queue`] is the handle on one plan, and changes it in two ways. What its tasks are, and what
//! each waits for, changes through a [`Patch`]. Where a task stands changes through the one
//! function in `transition`, which a claim, a report and the end of an attempt all go through.
//!
//! An attempt begins in `claim`, and ends in `settle` or, for a person's, in `report`. Plans,
//! tasks, attempts and artifacts each have a file. `stored` has the JSON in which they are kept,
//! and `records` that in which they are printed.
//!
//! Every public method that writes is one transaction, with the events that tell of it. No other
//! module touches these tables.

mod artifact;
mod attempt;
mod claim;
pub mod graph;
mod lookup;
mod order;
mod patch;
mod plan;
mod prompt;
mod records;
mod reopen;
mod report;
mod settle;
mod skills;
mod stored;
mod task;
mod transition;
mod update;

use std::fmt::Display;

use anyhow::Result;
use rusqlite::Connection;
use serde_json::{Value, json};

pub use artifact::Artifact;
pub use attempt::{Attempt, Outcome};
pub use claim::{Claim, Claimant, Outlook};
pub use order::TaskOrder;
pub use patch::{Edit, NewTask, Patch};
pub use plan::{Answer, NewPlan, PlanBody, PlanProgress};
pub use records::PlanRecord;
pub use report::StatusReport;
pub use settle::Settlement;
pub use task::{SearchTerms, Spec, Status, Task, TaskKind, TaskRef};
pub use transition::Trigger;
pub use update::{TaskAction, TaskUpdate, UpdateBatch};

use crate::events::{Event, EventKind, Journal};
use crate::ids::{PlanId, TaskId};
use crate::store::Workspace;

/// The tasks of one plan.
pub struct Queue<'a> {
    pub workspace: &'a Workspace,
    pub id: PlanId,
    db: &'a Connection,
    /// The plan's row, by which the other tables refer to it.
    number: i64,
}

impl Queue<'_> {
    /// The name of the git branch on which the plan's work lands.
    pub fn branch(&self) -> String {
        format!("cuer/{}", self.id)
    }

    /// Adds an event about the plan, or about one of its tasks, to the workspace's history.
    fn add_event(
        &self,
        kind: EventKind,
        task: Option<TaskId>,
        message: impl Display,
        details: Value,
    ) -> Result<()> {
        let event = Event::new(kind, message)
            .with(json!({ "plan": self.id, "task": task }))
            .with(details);
        Journal::append(self.workspace, &event)
    }
}
