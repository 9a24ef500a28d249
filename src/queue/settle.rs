//! Ending a runner's attempt, which decides what becomes of its task.

use anyhow::{Context, Result};

use super::{Attempt, Outcome, Queue, Status, StatusReport, Task, Trigger};
use crate::ids::CommitId;
use crate::store::Sql;
use crate::units::Time;

/// The end of a runner's attempt.
pub struct Settlement {
    /// It must have its outcome.
    pub attempt: Attempt,
    /// The agent's last message, which the tasks after this one are shown.
    pub answer: Option<String>,
    /// A task that has failed this many times is not tried again.
    pub attempts_allowed: u32,
}

impl Queue<'_> {
    /// Stores the attempt, and frees its task: as done, as failed, or for another attempt.
    pub fn settle(&self, settlement: Settlement) -> Result<Task> {
        let mut attempt = settlement.attempt;
        let outcome = attempt.outcome.context("the attempt has no outcome")?;
        self.db.write(|| {
            let task = self.task(attempt.task)?;
            let failures = task.failures + u32::from(outcome.uses_an_attempt());
            let was_last = outcome.uses_an_attempt() && failures >= settlement.attempts_allowed;
            let status = match outcome {
                Outcome::Done => Status::Done,
                Outcome::OverBudget | Outcome::Stopped => Status::Failed,
                _ if was_last => Status::Failed,
                _ => Status::Ready,
            };
            attempt.ended = Some(Time::now());
            self.save_attempt(&attempt)?;

            // What a person decided meanwhile stands, but finished work is not done again.
            let is_done_anyway = task.status == Status::Ready && status == Status::Done;
            if self.is_wanted(&attempt)? || is_done_anyway {
                let report = StatusReport {
                    summary: settlement.answer,
                    commit: attempt.commit.filter(|_| status == Status::Done),
                    ..StatusReport::new(status, Trigger::Runner, attempt.reason)
                };
                self.report(task.id, &report)?;
            }
            self.db.run(
                "UPDATE task SET runner = NULL, failures = ? WHERE plan = ? AND id = ?",
                (failures, self.number, task.id),
            )?;
            self.task(task.id)
        })
    }

    /// Settles an attempt that succeeded, and calls `land` before the transaction commits, so that
    /// the task is done only if its work has landed. If the task has been taken away from the
    /// attempt, this does neither, and returns `None`.
    pub fn settle_landing(
        &self,
        settlement: Settlement,
        land: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Task>> {
        self.db.write(|| {
            if !self.is_wanted(&settlement.attempt)? {
                return Ok(None);
            }
            let task = self.settle(settlement)?;
            land()?;
            Ok(Some(task))
        })
    }

    /// Settles the attempt of a runner that died: as done if its commit has landed, and otherwise
    /// as interrupted. Returns `None` if another process has got there first.
    pub fn settle_abandoned(
        &self,
        task: &Task,
        has_landed: impl FnOnce(&CommitId) -> Result<bool>,
    ) -> Result<Option<Task>> {
        self.db.write(|| {
            let open = self.open_attempt(task.id)?;
            let Some(mut attempt) = open.filter(|open| open.number == task.attempts) else {
                return Ok(None);
            };
            if let Some(commit) = &attempt.commit
                && has_landed(commit)?
            {
                attempt.succeed();
            } else {
                attempt.fail(Outcome::Interrupted, "the cuer that ran it died".into());
            }
            let settlement = Settlement {
                attempt,
                answer: None,
                attempts_allowed: u32::MAX,
            };
            self.settle(settlement).map(Some)
        })
    }
}
