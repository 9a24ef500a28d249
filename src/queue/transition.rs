//! The one function through which a task changes its status.

use anyhow::{Result, bail};
use serde_json::json;

use super::{Queue, Status, Task, TaskId};
use crate::error::Failure;
use crate::events::EventKind;
use crate::store::{Sql, named_enum};
use crate::text::join;

named_enum! {
    pub enum Trigger {
        Update = "task.update",
        Dispatch = "run.dispatch",
        Runner = "run.completed",
        Commit = "git.commit",
        Review = "review.reject",
    }
}

impl Status {
    fn successors(self, trigger: Trigger) -> &'static [Self] {
        match self {
            Self::Draft => &[Self::Ready, Self::Blocked],
            Self::Ready if matches!(trigger, Trigger::Commit | Trigger::Runner) => {
                &[Self::Running, Self::Blocked, Self::Done]
            }
            Self::Ready => &[Self::Running, Self::Blocked],
            Self::Running => &[Self::Done, Self::Failed, Self::Ready],
            Self::Blocked | Self::Failed | Self::Done => &[Self::Ready],
        }
    }

    /// Of a task that is yet to be started.
    pub(super) fn settled(is_waiting: bool, held: bool) -> Self {
        if is_waiting || held {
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
        to: Status,
        trigger: Trigger,
        reason: &str,
    ) -> Result<()> {
        let (id, from, held) = (task.id, task.status, to == Status::Blocked);
        self.permit(task, to, trigger)?;
        self.changing(|| {
            // A task that is put back may find that a dependency was reopened meanwhile.
            let to = if to == Status::Ready { Status::settled(task.waiting > 0, false) } else { to };
            let fresh_start = matches!(from, Status::Failed | Status::Done);
            self.db.run(
                "UPDATE task SET status = ?3, held = ?4, reason = ?5, failures = iif(?6, 0, failures) WHERE plan = ?1 AND id = ?2",
                (self.number, id, to, held, reason, fresh_start),
            )?;
            let details = json!({ "from": from, "to": to, "trigger": trigger, "reason": reason });
            self.note(EventKind::TaskStatusChanged, Some(id), format!("{id} is {to}: {reason}"), details)?;
            if from == Status::Done || to == Status::Done {
                let sql = "UPDATE task SET waiting = waiting + ?3
                           WHERE plan = ?1 AND id IN (SELECT task FROM dependency WHERE plan = ?1 AND needs = ?2) RETURNING id";
                let dependents = self.db.values(sql, (self.number, id, if to == Status::Done { -1 } else { 1 }))?;
                dependents.into_iter().try_for_each(|dependent| self.sync(dependent))?;
            }
            Ok(())
        })
    }

    fn permit(&self, task: &Task, to: Status, trigger: Trigger) -> Result<()> {
        let (id, from, allowed) = (task.id, task.status, task.status.successors(trigger));
        if task.runner.is_some()
            && trigger != Trigger::Runner
            && matches!(to, Status::Done | Status::Running)
        {
            let hint = "only the runner's check can finish it; if that run has died, `cuer run` takes over";
            bail!(Failure::refused(format!("{id} belongs to a `cuer run`")).hint(hint));
        }
        if !allowed.contains(&to) {
            let hint = match (from, to) {
                (Status::Blocked, Status::Blocked) => format!(
                    "to keep it blocked once its dependencies are done: cuer update-task --task {id} --hold"
                ),
                (Status::Ready, _) => format!("claim it first: cuer run --manual --task {id}"),
                _ => format!("see where it stands: cuer show-task --task {id}"),
            };
            bail!(
                Failure::new(format!(
                    "{id} is {from}, so it cannot become {to}; it can become {}",
                    join(allowed, " or ")
                ))
                .hint(hint)
            );
        }
        if task.waiting > 0
            && !matches!(from, Status::Running | Status::Done)
            && matches!(to, Status::Ready | Status::Running)
        {
            let sql =
                "SELECT needs FROM dependency d JOIN task ON task.plan = d.plan AND id = needs
                       WHERE d.plan = ? AND d.task = ? AND status != 'done' LIMIT 10";
            let unfinished = join(self.db.values::<TaskId>(sql, (self.number, id))?, ", ");
            let hint = if task.held {
                "to lift only the hold, use --release"
            } else {
                "finish those first"
            };
            bail!(
                Failure::new(format!(
                    "{id} cannot become {to}: it waits for {unfinished}"
                ))
                .hint(hint)
            );
        }
        Ok(())
    }

    /// Makes a task that has not started ready or blocked, as its dependencies and its hold now say.
    pub(super) fn sync(&self, id: TaskId) -> Result<()> {
        let sql = "SELECT status, waiting > 0, held FROM task WHERE plan = ? AND id = ? AND status IN ('ready', 'blocked')";
        let Some((from, is_waiting, held)) = self.db.row(sql, (self.number, id), |row| {
            <(Status, _, _)>::try_from(row)
        })?
        else {
            return Ok(());
        };
        let to = Status::settled(is_waiting, held);
        if to != from {
            self.db.run(
                "UPDATE task SET status = ? WHERE plan = ? AND id = ?",
                (to, self.number, id),
            )?;
            self.note(
                EventKind::TaskStatusSynced,
                Some(id),
                format!("{id} is {to}"),
                json!({ "from": from, "to": to }),
            )?;
        }
        Ok(())
    }

    /// One transaction, which also notes a change in the plan's status.
    pub(super) fn changing<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db.write(|| {
            let (from, result, to) = (self.status()?, work()?, self.status()?);
            if from != to {
                self.note(
                    EventKind::PlanStatusChanged,
                    None,
                    format!("{} is {to}", self.id),
                    json!({ "from": from, "to": to }),
                )?;
            }
            Ok(result)
        })
    }
}
