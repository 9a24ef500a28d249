//! Saying that a task is done, has failed, or is to be tried again.

use anyhow::{Result, bail};

use super::{Outcome, Queue, Status, Task, Trigger};
use crate::error::Failure;
use crate::ids::{CommitId, TaskId};
use crate::store::Sql;
use crate::text::beginning;
use crate::units::Time;

/// How much of a summary's first line stands in for a missing reason.
const REASON_BYTES: usize = 200;

/// A task's new status, and what there is to say about it.
pub struct StatusReport {
    pub status: Status,
    pub trigger: Trigger,
    pub reason: Option<String>,
    /// What was done or found. The tasks after this one are shown it.
    pub summary: Option<String>,
    pub commit: Option<CommitId>,
    /// The attempt that is reported on, which must be the latest.
    pub attempt: Option<u32>,
}

impl StatusReport {
    pub fn new(status: Status, trigger: Trigger, reason: Option<String>) -> Self {
        Self {
            status,
            trigger,
            reason,
            summary: None,
            commit: None,
            attempt: None,
        }
    }

    fn reason_for(&self, task: &Task) -> String {
        if let Some(reason) = &self.reason {
            return reason.clone();
        }
        let Some(summary) = &self.summary else {
            return format!("changed from {} to {}", task.status, self.status);
        };
        let first_line = summary.trim().lines().next().unwrap_or_default();
        beginning(first_line, REASON_BYTES).into_owned()
    }
}

impl Queue<'_> {
    /// Changes the task's status, and leaves an artifact that says so.
    pub fn report(&self, id: TaskId, report: &StatusReport) -> Result<Task> {
        self.db.write(|| {
            let task = self.task(id)?;
            let latest = task.attempts;
            if report.attempt.is_some_and(|attempt| attempt != latest) {
                bail!(Failure::refused(format!(
                    "that attempt at {id} was replaced by attempt {latest}"
                )));
            }
            let reason = report.reason_for(&task);
            self.transition(&task, report.status, report.trigger, &reason)?;
            if task.runner.is_none() && task.status == Status::Running {
                self.end_manual_attempt(id, report.status, &reason)?;
            }
            self.add_artifact(&task, report, reason)?;
            self.task(id)
        })
    }

    /// Reports a task done because a commit says so. A commit counts once, even if the task is
    /// reopened. Returns the task if that changed it.
    pub fn report_commit(
        &self,
        id: TaskId,
        commit: &CommitId,
        subject: &str,
    ) -> Result<Option<Task>> {
        self.db.write(|| {
            let artifacts = self.artifacts(Some(id), u32::MAX)?;
            let has_counted = artifacts
                .iter()
                .any(|artifact| artifact.commit.as_ref() == Some(commit));
            if has_counted || self.task(id)?.status == Status::Done {
                return Ok(None);
            }
            let reason = format!("commit {}", commit.short());
            let report = StatusReport {
                summary: Some(subject.to_owned()),
                commit: Some(commit.clone()),
                ..StatusReport::new(Status::Done, Trigger::Commit, Some(reason))
            };
            self.report(id, &report).map(Some)
        })
    }

    /// A person's attempt has no runner to settle it, so it ends with their report.
    fn end_manual_attempt(&self, id: TaskId, status: Status, reason: &str) -> Result<()> {
        let Some(mut attempt) = self.open_attempt(id)? else {
            return Ok(());
        };
        attempt.ended = Some(Time::now());
        attempt.reason = Some(reason.to_owned());
        attempt.outcome = Some(match status {
            Status::Done => Outcome::Done,
            Status::Failed => Outcome::Failed,
            _ => Outcome::Released,
        });
        self.save_attempt(&attempt)
    }
}
