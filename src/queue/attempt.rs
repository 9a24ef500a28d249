//! One try at a task, by an agent or by a person.

use anyhow::Result;

use super::Queue;
use crate::ids::{CommitId, PlanId, SessionKey, TaskId};
use crate::meter::JobId;
use crate::store::{Sql, briefly, named_enum};
use crate::units::Time;

named_enum! {
    /// How an attempt ended.
    pub enum Outcome {
        Done = "done",
        /// As a person reported.
        Failed = "failed",
        /// A person put the task back.
        Released = "released",
        SetupFailed = "setup_failed",
        AgentFailed = "agent_failed",
        PermissionRefused = "permission_refused",
        NoChange = "no_change",
        CheckFailed = "check_failed",
        Conflict = "conflict",
        OverBudget = "over_budget",
        Stopped = "stopped",
        UsageLimit = "usage_limit",
        Unavailable = "unavailable",
        Interrupted = "interrupted",
    }
}

impl Outcome {
    /// Whether it uses up one of the attempts that the task is allowed.
    pub(super) fn uses_an_attempt(self) -> bool {
        matches!(
            self,
            Self::SetupFailed
                | Self::AgentFailed
                | Self::PermissionRefused
                | Self::NoChange
                | Self::CheckFailed
        )
    }
}

/// One try at a task, from its claim on.
#[derive(Clone)]
pub struct Attempt {
    pub plan: PlanId,
    pub task: TaskId,
    /// From 1, within the task.
    pub number: u32,
    pub account: String,
    pub started: Time,
    pub ended: Option<Time>,
    pub outcome: Option<Outcome>,
    pub reason: Option<String>,
    /// Whether a check passed on its work.
    pub verified: bool,
    /// The end of what the check, or the setup, printed.
    pub check_output: Option<String>,
    pub agent_seconds: f64,
    pub job: Option<JobId>,
    pub session: Option<SessionKey>,
    /// Its work. This is saved before it lands, so that after a crash the branch tells if it did.
    pub commit: Option<CommitId>,
    /// The git branch that keeps its work, if that did not land.
    pub branch: Option<String>,
    /// The path of its prompt, from the workspace's root.
    pub prompt: String,
    /// The path of its output, from the workspace's root.
    pub log: Option<String>,
}

impl Attempt {
    pub fn succeed(&mut self) {
        let reason = if self.verified {
            "the check passed"
        } else {
            "unverified: no check is set"
        };
        self.outcome = Some(Outcome::Done);
        self.reason = Some(reason.into());
    }

    pub fn fail(&mut self, outcome: Outcome, reason: String) {
        self.outcome = Some(outcome);
        self.reason = Some(reason);
        self.verified = false;
    }
}

impl Queue<'_> {
    pub fn save_attempt(&self, attempt: &Attempt) -> Result<()> {
        self.db.run(
            "REPLACE INTO attempt (plan, task, number, body) VALUES (?, ?, ?, ?)",
            (self.number, attempt.task, attempt.number, attempt),
        )?;
        Ok(())
    }

    /// The attempts at a task, oldest first.
    pub fn attempts(&self, task: TaskId) -> Result<Vec<Attempt>> {
        let sql = "SELECT body FROM attempt WHERE plan = ? AND task = ? ORDER BY number";
        self.db.values(sql, (self.number, task))
    }

    pub fn last_attempt(&self, task: TaskId) -> Result<Option<Attempt>> {
        let sql = "SELECT body FROM attempt WHERE plan = ? AND task = ?
                   ORDER BY number DESC LIMIT 1";
        self.db.value(sql, (self.number, task))
    }

    /// The task's last attempt, unless that has ended.
    pub(super) fn open_attempt(&self, task: TaskId) -> Result<Option<Attempt>> {
        let last = self.last_attempt(task)?;
        Ok(last.filter(|attempt| attempt.ended.is_none()))
    }

    /// Whether nobody has taken the task away from this attempt.
    pub(super) fn is_wanted(&self, attempt: &Attempt) -> Result<bool> {
        let sql = "SELECT status = 'running' AND attempts = ? FROM task WHERE plan = ? AND id = ?";
        let params = (attempt.number, self.number, attempt.task);
        Ok(self.db.value(sql, params)? == Some(true))
    }

    /// Whether the attempt should go on. This never waits, so that it can be asked while an agent
    /// is supervised, and a store that cannot be read takes nothing away.
    pub fn is_still_wanted(&self, attempt: &Attempt) -> bool {
        briefly(|| self.is_wanted(attempt)).unwrap_or(true)
    }
}
