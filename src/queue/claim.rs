//! Taking a ready task, which begins an attempt at it.

use anyhow::{Result, bail};
use serde_json::json;

use super::{Attempt, Queue, Status, Task, TaskOrder, Trigger};
use crate::events::EventKind;
use crate::ids::TaskId;
use crate::store::{Sql, files};
use crate::units::Time;
use crate::warnings::Warnings;

/// Who takes a task.
pub struct Claimant<'a> {
    pub account: &'a str,
    /// The lease of a `cuer run`, or `None` for a person.
    pub runner: Option<&'a str>,
    /// The project's check, which the prompt quotes. It may be empty.
    pub project_check: &'a str,
    /// Hears of notes that could not be read for the prompt.
    pub warnings: &'a Warnings,
}

/// A task that has just become running, with its new attempt.
pub struct Claim {
    pub task: Task,
    pub attempt: Attempt,
    pub prompt: String,
}

/// Whether a runner has a task to claim.
#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    Ready,
    /// None is ready, but a runner is at work on one, which may make others ready.
    Waiting,
    Idle,
}

impl Queue<'_> {
    /// Claims the first ready task, if there is one. With `only`, no other task will do.
    pub fn claim_next(
        &self,
        order: &TaskOrder,
        only: Option<TaskId>,
        claimant: &Claimant,
    ) -> Result<Option<Claim>> {
        self.db.write(|| match self.next_ready(order, only)? {
            Some(id) => self.claim(id, claimant).map(Some),
            None => Ok(None),
        })
    }

    /// What `claim_next` would find, without taking the store's lock.
    pub fn outlook(&self, only: Option<TaskId>) -> Result<Outlook> {
        // One view: between two, another runner could settle its last task and ready the next.
        self.db.snapshot(|| {
            if self.next_ready(&TaskOrder::default(), only)?.is_some() {
                Ok(Outlook::Ready)
            } else if self.tasks_with_runner()?.is_empty() {
                Ok(Outlook::Idle)
            } else {
                Ok(Outlook::Waiting)
            }
        })
    }

    /// Claims that task, which must be ready, and writes its prompt to a file.
    pub fn claim(&self, id: TaskId, claimant: &Claimant) -> Result<Claim> {
        let account = claimant.account;
        self.db.write(|| {
            let task = self.task(id)?;
            if task.status != Status::Ready || task.runner.is_some() {
                bail!(task.not_ready());
            }
            let number = task.attempts + 1;
            let reason = format!("attempt {number}, by {account}");
            self.transition(&task, Status::Running, Trigger::Dispatch, &reason)?;
            self.db.run(
                "UPDATE task SET attempts = ?, runner = ? WHERE plan = ? AND id = ?",
                (number, claimant.runner, self.number, id),
            )?;

            let task = self.task(id)?;
            let prompt = self.prompt(&task, claimant)?;
            let file = format!("prompts/{}-{id}-{number}.md", self.id);
            files::replace(&self.workspace.file(&file)?, &prompt)?;
            let attempt = new_attempt(&task, account, format!(".cuer/{file}"));
            self.save_attempt(&attempt)?;

            let message = format!("{id} was handed to {account}");
            let details = json!({
                "account": account,
                "attempt": number,
                "manual": claimant.runner.is_none(),
                "prompt": attempt.prompt,
            });
            self.add_event(EventKind::TaskRunDispatched, Some(id), message, details)?;
            Ok(Claim {
                task,
                attempt,
                prompt,
            })
        })
    }

    fn next_ready(&self, order: &TaskOrder, only: Option<TaskId>) -> Result<Option<TaskId>> {
        match only {
            Some(id) => Ok(self
                .ids_in(Status::Ready, None)?
                .contains(&id)
                .then_some(id)),
            None => order.first_ready(self),
        }
    }
}

fn new_attempt(task: &Task, account: &str, prompt: String) -> Attempt {
    Attempt {
        plan: task.plan.clone(),
        task: task.id,
        number: task.attempts,
        account: account.to_owned(),
        started: Time::now(),
        ended: None,
        outcome: None,
        reason: None,
        verified: false,
        check_output: None,
        agent_seconds: 0.0,
        job: None,
        session: None,
        commit: None,
        branch: None,
        prompt,
        log: None,
    }
}
