//! The one function through which a task changes its status.
//!
//! A task that has not started is blocked while it is held or a dependency is not done, and ready
//! otherwise. Each task keeps a count of the dependencies that it waits for, so finishing or
//! reopening one touches only its direct dependents.

use anyhow::{Result, bail};
use serde_json::json;

use super::{Queue, Status, Task};
use crate::error::Failure;
use crate::events::EventKind;
use crate::ids::TaskId;
use crate::store::{Sql, named_enum};
use crate::text::join;

/// How many of a task's unfinished dependencies an error names.
const MOST_NAMED: u32 = 10;

named_enum! {
    /// What made a task change its status.
    pub enum Trigger {
        /// A person's report.
        Update = "task.update",
        /// A claim.
        Dispatch = "run.dispatch",
        /// The end of a runner's attempt.
        Runner = "run.completed",
        /// A commit's `Cuer-Task` trailer.
        Commit = "git.commit",
        /// A rejection of this task, or of one that it builds on.
        Review = "review.reject",
    }
}

impl Status {
    /// What a task with this status can become.
    fn successors(self, trigger: Trigger) -> &'static [Self] {
        match self {
            Self::Draft => &[Self::Ready, Self::Blocked],
            // A commit is proof of work, whether or not the task was claimed.
            Self::Ready if matches!(trigger, Trigger::Commit | Trigger::Runner) => {
                &[Self::Running, Self::Blocked, Self::Done]
            }
            Self::Ready => &[Self::Running, Self::Blocked],
            Self::Running => &[Self::Done, Self::Failed, Self::Ready],
            Self::Blocked | Self::Failed | Self::Done => &[Self::Ready],
        }
    }

    /// The status of a task that is yet to be started, and waits for that many others.
    pub(super) fn of_unstarted(waiting: u32, is_held: bool) -> Self {
        if waiting > 0 || is_held {
            Self::Blocked
        } else {
            Self::Ready
        }
    }
}

impl Queue<'_> {
    /// Changes the task, the readiness of its dependents, and the events, together.
    pub(super) fn transition(
        &self,
        task: &Task,
        asked: Status,
        trigger: Trigger,
        reason: &str,
    ) -> Result<()> {
        require_not_runners(task, asked, trigger)?;
        require_successor(task, asked, trigger)?;
        self.require_dependencies(task, asked)?;

        let id = task.id;
        let from = task.status;
        let is_held = asked == Status::Blocked;
        let to = match asked {
            // A task that is put back may find that a dependency was reopened meanwhile.
            Status::Ready => Status::of_unstarted(task.waiting, is_held),
            other => other,
        };
        let failures = match from {
            Status::Failed | Status::Done => 0,
            _ => task.failures,
        };
        self.change_tasks(|| {
            self.db.run(
                "UPDATE task SET status = ?, held = ?, reason = ?, failures = ?
                 WHERE plan = ? AND id = ?",
                (to, is_held, reason, failures, self.number, id),
            )?;
            let message = format!("{id} is {to}: {reason}");
            let details = json!({ "from": from, "to": to, "trigger": trigger, "reason": reason });
            self.add_event(EventKind::TaskStatusChanged, Some(id), message, details)?;
            match (from, to) {
                (_, Status::Done) => self.add_to_waiting_of_dependents(id, -1),
                (Status::Done, _) => self.add_to_waiting_of_dependents(id, 1),
                _ => Ok(()),
            }
        })
    }

    /// Makes a task that has not started ready or blocked, as its dependencies and hold now say.
    pub(super) fn sync_status(&self, id: TaskId) -> Result<()> {
        let sql = "SELECT status, waiting, held FROM task
                   WHERE plan = ? AND id = ? AND status IN ('ready', 'blocked')";
        let unstarted: Option<(Status, u32, bool)> =
            self.db.row(sql, (self.number, id), |row| row.try_into())?;
        let Some((from, waiting, is_held)) = unstarted else {
            return Ok(());
        };
        let to = Status::of_unstarted(waiting, is_held);
        if to == from {
            return Ok(());
        }
        let sql = "UPDATE task SET status = ? WHERE plan = ? AND id = ?";
        self.db.run(sql, (to, self.number, id))?;
        let message = format!("{id} is {to}");
        let details = json!({ "from": from, "to": to });
        self.add_event(EventKind::TaskStatusSynced, Some(id), message, details)
    }

    /// Does `work` in one transaction, and adds an event if it changed the status of the plan.
    pub(super) fn change_tasks(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.db.write(|| {
            let from = self.status()?;
            work()?;
            let to = self.status()?;
            if to == from {
                return Ok(());
            }
            let message = format!("{} is {to}", self.id);
            let details = json!({ "from": from, "to": to });
            self.add_event(EventKind::PlanStatusChanged, None, message, details)
        })
    }

    fn add_to_waiting_of_dependents(&self, id: TaskId, difference: i32) -> Result<()> {
        let sql = "UPDATE task SET waiting = waiting + ?
                   WHERE plan = ?
                     AND id IN (SELECT task FROM dependency WHERE plan = ? AND needs = ?)
                   RETURNING id";
        let params = (difference, self.number, self.number, id);
        for dependent in self.db.values(sql, params)? {
            self.sync_status(dependent)?;
        }
        Ok(())
    }

    /// A task cannot go forward before its dependencies are done, but it can always be put back.
    fn require_dependencies(&self, task: &Task, to: Status) -> Result<()> {
        let is_put_back = matches!(task.status, Status::Running | Status::Done);
        if task.waiting == 0 || is_put_back || !matches!(to, Status::Ready | Status::Running) {
            return Ok(());
        }
        let id = task.id;
        let sql = "SELECT needs FROM dependency d JOIN task ON task.plan = d.plan AND id = needs
                   WHERE d.plan = ? AND d.task = ? AND status != 'done' LIMIT ?";
        let unfinished: Vec<TaskId> = self.db.values(sql, (self.number, id, MOST_NAMED))?;
        let unfinished = join(unfinished, ", ");
        let hint = if task.held {
            "to lift only the hold, use --release"
        } else {
            "finish those first"
        };
        let message = format!("{id} cannot become {to}: it waits for {unfinished}");
        bail!(Failure::new(message).hint(hint))
    }
}

/// A runner's task can be taken away from it, but only the runner can finish it.
fn require_not_runners(task: &Task, to: Status, trigger: Trigger) -> Result<()> {
    let goes_forward = matches!(to, Status::Done | Status::Running);
    if task.runner.is_some() && trigger != Trigger::Runner && goes_forward {
        let hint = "only the runner's check can finish it; \
                    if that run has died, `cuer run` takes over";
        bail!(Failure::refused(format!("{} belongs to a `cuer run`", task.id)).hint(hint));
    }
    Ok(())
}

fn require_successor(task: &Task, to: Status, trigger: Trigger) -> Result<()> {
    let id = task.id;
    let from = task.status;
    let allowed = from.successors(trigger);
    if allowed.contains(&to) {
        return Ok(());
    }
    let hint = match (from, to) {
        (Status::Blocked, Status::Blocked) => format!(
            "to keep it blocked once its dependencies are done: \
             cuer update-task --task {id} --hold"
        ),
        (Status::Ready, _) => format!("claim it first: cuer run --manual --task {id}"),
        _ => format!("see where it stands: cuer show-task --task {id}"),
    };
    let allowed = join(allowed, " or ");
    let message = format!("{id} is {from}, so it cannot become {to}; it can become {allowed}");
    bail!(Failure::new(message).hint(hint))
}
