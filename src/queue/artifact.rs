//! The lasting trace of each report on a task.

use anyhow::{Result, bail};
use serde_json::json;

use super::{Queue, Status, StatusReport, Task, Trigger};
use crate::error::Failure;
use crate::events::EventKind;
use crate::ids::{CommitId, PlanId, TaskId};
use crate::store::{Sql, Workspace, files};
use crate::units::Time;

/// One report on a task. It is kept in the store and in a file, even once the task is dropped.
#[derive(Clone)]
pub struct Artifact {
    /// Such as `A7`. Artifacts are numbered across the workspace.
    pub id: String,
    pub plan: PlanId,
    pub task: TaskId,
    pub title: String,
    pub at: Time,
    pub previous_status: Status,
    pub next_status: Status,
    pub reason: String,
    pub summary: String,
    pub source: Trigger,
    pub commit: Option<CommitId>,
    /// The path of its file, from the workspace's root.
    pub path: String,
}

impl Artifact {
    /// The artifact that the user named, in whichever plan it is.
    pub fn find(workspace: &Workspace, typed: &str) -> Result<Self> {
        let number: Option<i64> = typed.trim().trim_start_matches(['A', 'a']).parse().ok();
        let sql = "SELECT body FROM artifact WHERE id = ?";
        let Some(artifact) = workspace.db().value(sql, [number])? else {
            let message = format!("there is no artifact `{typed}`");
            bail!(Failure::new(message).hint("list them: cuer task-history"));
        };
        Ok(artifact)
    }
}

impl Queue<'_> {
    /// The artifacts of one task, or of all, newest first.
    pub fn artifacts(&self, task: Option<TaskId>, limit: u32) -> Result<Vec<Artifact>> {
        match task {
            Some(task) => self.db.values(
                "SELECT body FROM artifact WHERE plan = ? AND task = ? ORDER BY id DESC LIMIT ?",
                (self.number, task, limit),
            ),
            // The `+` keeps SQLite off the index, with which it would sort all the plan's rows.
            None => self.db.values(
                "SELECT body FROM artifact WHERE +plan = ? ORDER BY id DESC LIMIT ?",
                (self.number, limit),
            ),
        }
    }

    /// The latest artifact of each task that has one.
    pub fn latest_artifacts(&self) -> Result<Vec<Artifact>> {
        let sql = "SELECT body, max(id) FROM artifact WHERE plan = ? GROUP BY task";
        self.db.values(sql, [self.number])
    }

    /// What `tasks` and `latest_artifacts` give, as of one moment.
    pub fn tasks_and_latest_artifacts(&self) -> Result<(Vec<Task>, Vec<Artifact>)> {
        self.db
            .snapshot(|| Ok((self.tasks()?, self.latest_artifacts()?)))
    }

    /// `task` is as it was before the report.
    pub(super) fn add_artifact(
        &self,
        task: &Task,
        report: &StatusReport,
        reason: String,
    ) -> Result<()> {
        let last: Option<i64> = self.db.value("SELECT max(id) FROM artifact", [])?;
        let number = last.unwrap_or(0) + 1;
        let id = format!("A{number}");
        let file = format!(
            "artifacts/execution-results/{}-{}-{id}.json",
            self.id, task.id
        );
        let artifact = Artifact {
            id,
            plan: self.id.clone(),
            task: task.id,
            title: task.spec.title.clone(),
            at: Time::now(),
            previous_status: task.status,
            next_status: report.status,
            summary: report.summary.clone().unwrap_or_else(|| reason.clone()),
            reason,
            source: report.trigger,
            commit: report.commit.clone(),
            path: format!(".cuer/{file}"),
        };
        // The file comes first, so that no row ever points at nothing.
        files::replace_json(&self.workspace.file(&file)?, &artifact)?;
        self.db.run(
            "INSERT INTO artifact (id, plan, task, body) VALUES (?, ?, ?, ?)",
            (number, self.number, task.id, &artifact),
        )?;

        let message = format!("{} has artifact {}", task.id, artifact.id);
        let details = json!({
            "artifact": artifact.id,
            "path": artifact.path,
            "previous_status": artifact.previous_status,
            "next_status": artifact.next_status,
            "source": artifact.source,
            "commit": artifact.commit,
        });
        let kind = EventKind::TaskExecutionReported;
        self.add_event(kind, Some(task.id), message, details)
    }
}
