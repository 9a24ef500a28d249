//! Queueing finished tasks again, when the user rejects one of them.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::{Outcome, Queue, Status, StatusReport, Task, Trigger};
use crate::error::Failure;
use crate::ids::{CommitId, TaskId};
use crate::store::Sql;

impl Queue<'_> {
    /// The task and those that were built on it, as far as they are done, dependents first. It is
    /// an error if one of them is running.
    pub fn done_downstream(&self, id: TaskId) -> Result<Vec<TaskId>> {
        let mut done = Vec::new();
        for id in self.graph()?.downstream(id).into_iter().rev() {
            match self.task(id)?.status {
                Status::Done => done.push(id),
                Status::Running => bail!(
                    Failure::new(format!("{id} is running")).hint("wait for it, or stop the run")
                ),
                _ => {}
            }
        }
        Ok(done)
    }

    /// The commits that have been reported for the tasks since each was last rejected.
    pub fn commits_of(&self, tasks: &[TaskId]) -> Result<HashSet<CommitId>> {
        let mut commits = HashSet::new();
        for &task in tasks {
            let newest_first = self.artifacts(Some(task), u32::MAX)?.into_iter();
            let standing = newest_first.take_while(|artifact| artifact.source != Trigger::Review);
            commits.extend(standing.filter_map(|artifact| artifact.commit));
        }
        Ok(commits)
    }

    /// Of those, the ones that a run has put on the plan's branch, oldest first.
    pub fn landed_commits(&self, task: TaskId) -> Result<Vec<CommitId>> {
        let standing = self.commits_of(&[task])?;
        let attempts = self.attempts(task)?.into_iter();
        let landed = attempts
            .filter(|attempt| attempt.job.is_some() && attempt.outcome == Some(Outcome::Done))
            .filter_map(|attempt| attempt.commit);
        Ok(landed.filter(|commit| standing.contains(commit)).collect())
    }

    /// Reopens the tasks that `done_downstream` gave for `rejected`, unless that has changed since.
    /// It calls `revert` before the transaction commits, so they reopen only if their work is gone.
    pub fn reopen(
        &self,
        rejected: TaskId,
        done: &[TaskId],
        reason: &str,
        revert: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<Task>> {
        self.db.write(|| {
            let is_unchanged = self.done_downstream(rejected)? == done;
            ensure!(is_unchanged, "the plan changed meanwhile; try again");
            for &task in done {
                let reason = if task == rejected {
                    reason.to_owned()
                } else {
                    format!("{rejected}, which it builds on, was rejected: {reason}")
                };
                let report = StatusReport::new(Status::Ready, Trigger::Review, Some(reason));
                self.report(task, &report)?;
            }
            revert()?;
            done.iter().rev().map(|id| self.task(*id)).collect()
        })
    }
}
