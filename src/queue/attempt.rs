//! Claiming a task, and settling the attempt at it.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Queue, Status, StatusReport, Task, TaskId, Trigger};
use crate::events::EventKind;
use crate::ids::PlanId;
use crate::ids::SessionKey;
use crate::meter::JobId;
use crate::store::{Json, Sql, briefly, files, named_enum};
use crate::units::Time;

named_enum! {
    pub enum Outcome {
        Done = "done",
        /// As a person reported
        Failed = "failed",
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
    /// Whether it uses up one of the task's attempts.
    pub fn counts(self) -> bool {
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

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename = "attempt")]
pub struct Attempt {
    pub plan: PlanId,
    pub task: TaskId,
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
    /// Its work. This is saved before it is put on the plan's branch, so that a crash leaves the truth to be found there.
    pub commit: Option<String>,
    /// Keeps its work, if that did not land.
    pub branch: Option<String>,
    /// From the workspace's root.
    pub prompt: String,
    pub log: Option<String>,
}

impl Attempt {
    pub fn succeed(&mut self) {
        let reason = if self.verified {
            "the check passed"
        } else {
            "unverified: no check is set"
        };
        (self.outcome, self.reason) = (Some(Outcome::Done), Some(reason.into()));
    }

    pub fn fail(&mut self, outcome: Outcome, reason: String) {
        (self.outcome, self.reason, self.verified) = (Some(outcome), Some(reason), false);
    }
}

impl Queue<'_> {
    /// Takes a ready task, for a runner with that lease or else for a person, and writes its prompt. Without `id`
    /// it takes the first by priority, if there is one.
    pub fn claim(
        &self,
        id: Option<TaskId>,
        account: &str,
        runner: Option<&str>,
        checks: &[&str],
    ) -> Result<Option<(Task, Attempt, String)>> {
        self.db.write(|| {
            let Some(id) = id.map_or_else(|| anyhow::Ok(self.ids_in(Status::Ready, Some(1))?.pop()), |id| Ok(Some(id)))? else {
                return Ok(None);
            };
            let task = self.task(id)?;
            if task.status != Status::Ready || task.runner.is_some() {
                bail!(task.not_ready());
            }
            let number = task.attempts + 1;
            self.transition(&task, Status::Running, Trigger::Dispatch, &format!("attempt {number}, by {account}"))?;
            self.db.run("UPDATE task SET attempts = ?, runner = ? WHERE plan = ? AND id = ?", (number, runner, self.number, id))?;
            let task = self.task(id)?;
            let (file, prompt) = (format!("prompts/{}-{id}-{number}.md", self.id), self.prompt(&task, checks)?);
            files::replace(&self.workspace.file(&file)?, &prompt)?;
            let attempt = Attempt {
                plan: self.id.clone(),
                task: id,
                number,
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
                prompt: format!(".cuer/{file}"),
                log: None,
            };
            self.save(&attempt)?;
            let details = json!({ "account": account, "attempt": number, "manual": runner.is_none(), "prompt": attempt.prompt });
            self.note(EventKind::TaskRunDispatched, Some(id), format!("{id} was handed to {account}"), details)?;
            Ok(Some((task, attempt, prompt)))
        })
    }

    pub fn save(&self, attempt: &Attempt) -> Result<()> {
        self.db
            .run(
                "REPLACE INTO attempt VALUES (?, ?, ?, ?)",
                (self.number, attempt.task, attempt.number, Json(attempt)),
            )
            .map(drop)
    }

    /// Oldest first.
    pub fn attempts(&self, task: TaskId) -> Result<Vec<Attempt>> {
        self.bodies(
            "SELECT body FROM attempt WHERE plan = ? AND task = ? ORDER BY number",
            (self.number, task),
        )
    }

    /// The tasks whose runner has not settled its attempt.
    pub fn owned(&self) -> Result<Vec<Task>> {
        self.select(
            "rowid IN (SELECT rowid FROM task WHERE runner IS NOT NULL)",
            [self.number],
        )
    }

    /// Whether nobody has taken the task away from this attempt.
    pub fn is_wanted(&self, attempt: &Attempt) -> Result<bool> {
        let sql = "SELECT status = 'running' AND attempts = ? FROM task WHERE plan = ? AND id = ?";
        Ok(self
            .db
            .value(sql, (attempt.number, self.number, attempt.task))?
            == Some(true))
    }

    /// The same, for a supervisor, which must not wait. A store that cannot be read takes nothing away.
    pub fn is_still_wanted(&self, attempt: &Attempt) -> bool {
        briefly(|| self.is_wanted(attempt)).unwrap_or(true)
    }

    /// Ends a runner's attempt, which has its outcome. A task that has failed `allowed` times is not tried again.
    pub fn settle(
        &self,
        mut attempt: Attempt,
        answer: Option<String>,
        allowed: u32,
    ) -> Result<Task> {
        self.db.write(|| {
            let (task, outcome) = (
                self.task(attempt.task)?,
                attempt.outcome.context("the attempt has no outcome")?,
            );
            let failures = task.failures + u32::from(outcome.counts());
            let status = match outcome {
                Outcome::Done => Status::Done,
                Outcome::OverBudget | Outcome::Stopped => Status::Failed,
                _ if outcome.counts() && failures >= allowed => Status::Failed,
                _ => Status::Ready,
            };
            attempt.ended = Some(Time::now());
            self.save(&attempt)?;
            if self.is_wanted(&attempt)? || (task.status, status) == (Status::Ready, Status::Done) {
                let update = StatusReport::new(status, Trigger::Runner, attempt.reason);
                self.report(
                    task.id,
                    &StatusReport {
                        summary: answer,
                        commit: attempt.commit.filter(|_| status == Status::Done),
                        ..update
                    },
                )?;
            }
            self.db.run(
                "UPDATE task SET runner = NULL, failures = ? WHERE plan = ? AND id = ?",
                (failures, self.number, task.id),
            )?;
            self.task(task.id)
        })
    }

    pub(super) fn close_hand_off(&self, task: &Task, outcome: Outcome, reason: &str) -> Result<()> {
        let Some(open) = self
            .attempts(task.id)?
            .pop()
            .filter(|attempt| attempt.ended.is_none())
        else {
            return Ok(());
        };
        self.save(&Attempt {
            ended: Some(Time::now()),
            outcome: Some(outcome),
            reason: Some(reason.to_owned()),
            ..open
        })
    }
}
