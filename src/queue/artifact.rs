//! Reports on tasks, and the artifact that each leaves.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Outcome, Queue, Status, Task, TaskId, Trigger};
use crate::error::Failure;
use crate::events::EventKind;
use crate::ids::PlanId;
use crate::store::{Json, Sql, Workspace, files};
use crate::units::Time;

pub struct StatusReport {
    pub status: Status,
    pub trigger: Trigger,
    pub reason: Option<String>,
    pub summary: Option<String>,
    pub commit: Option<String>,
    /// The attempt that is reported on, which must be the latest.
    pub attempt: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename = "artifact")]
pub struct Artifact {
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
    pub commit: Option<String>,
    /// From the workspace's root.
    pub path: String,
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
}

impl Artifact {
    pub fn find(workspace: &Workspace, id: &str) -> Result<Self> {
        let number = id.trim().trim_start_matches(['A', 'a']).parse::<i64>().ok();
        let found = workspace
            .db
            .value("SELECT body FROM artifact WHERE id = ?", [number])?
            .map(|Json(artifact)| artifact);
        Ok(found.ok_or_else(|| {
            Failure::new(format!("there is no artifact `{id}`"))
                .hint("list them: cuer task-history")
        })?)
    }
}

impl Queue<'_> {
    pub fn report(&self, id: TaskId, update: &StatusReport) -> Result<Task> {
        self.db.write(|| {
            let task = self.task(id)?;
            if update
                .attempt
                .is_some_and(|attempt| attempt != task.attempts)
            {
                bail!(Failure::refused(format!(
                    "that attempt at {id} was replaced by attempt {}",
                    task.attempts
                )));
            }
            let generated = || format!("changed from {} to {}", task.status, update.status);
            let reason = update
                .reason
                .clone()
                .or(update.summary.as_deref().map(first_line))
                .unwrap_or_else(generated);
            self.transition(&task, update.status, update.trigger, &reason)?;
            if task.runner.is_none() && task.status == Status::Running {
                let outcome = match update.status {
                    Status::Done => Outcome::Done,
                    Status::Failed => Outcome::Failed,
                    _ => Outcome::Released,
                };
                self.close_hand_off(&task, outcome, &reason)?;
            }
            self.write_artifact(&task, update, reason)?;
            self.task(id)
        })
    }

    /// The file comes first, so that no record ever points at nothing.
    fn write_artifact(&self, task: &Task, update: &StatusReport, reason: String) -> Result<()> {
        let number = self
            .db
            .value("SELECT max(id) FROM artifact", [])?
            .unwrap_or(0i64)
            + 1;
        let file = format!(
            "artifacts/execution-results/{}-{}-A{number}.json",
            self.id, task.id
        );
        let artifact = Artifact {
            id: format!("A{number}"),
            plan: self.id.clone(),
            task: task.id,
            title: task.spec.title.clone(),
            at: Time::now(),
            previous_status: task.status,
            next_status: update.status,
            summary: update.summary.clone().unwrap_or_else(|| reason.clone()),
            reason,
            source: update.trigger,
            commit: update.commit.clone(),
            path: format!(".cuer/{file}"),
        };
        files::replace_json(&self.workspace.file(&file)?, &artifact)?;
        self.db.run(
            "INSERT INTO artifact VALUES (?, ?, ?, ?)",
            (number, self.number, task.id, Json(&artifact)),
        )?;
        let Artifact {
            id,
            path,
            previous_status,
            next_status,
            source,
            commit,
            ..
        } = &artifact;
        let details = json!({
            "artifact": id, "path": path, "previous_status": previous_status, "next_status": next_status, "source": source, "commit": commit,
        });
        self.note(
            EventKind::TaskExecutionReported,
            Some(task.id),
            format!("{} has artifact {id}", task.id),
            details,
        )
    }

    /// Newest first.
    pub fn artifacts(&self, task: Option<TaskId>, limit: u32) -> Result<Vec<Artifact>> {
        let which = if task.is_some() {
            "plan = ?1 AND task = ?2"
        } else {
            "+plan = ?1 AND ?2 IS NULL"
        };
        self.bodies(
            &format!("SELECT body FROM artifact WHERE {which} ORDER BY id DESC LIMIT ?3"),
            (self.number, task, limit),
        )
    }

    /// The latest of each task that has one.
    pub fn latest_artifacts(&self) -> Result<Vec<Artifact>> {
        self.bodies(
            "SELECT body, max(id) FROM artifact WHERE plan = ? GROUP BY task",
            [self.number],
        )
    }

    /// Reports a task done because a commit says so. A commit counts once, even if the task is reopened.
    pub fn report_commit(&self, id: TaskId, commit: &str, subject: &str) -> Result<Option<Task>> {
        self.db.write(|| {
            let is_known = self
                .artifacts(Some(id), u32::MAX)?
                .iter()
                .any(|artifact| artifact.commit.as_deref() == Some(commit));
            if is_known || self.task(id)?.status == Status::Done {
                return Ok(None);
            }
            let update = StatusReport::new(
                Status::Done,
                Trigger::Commit,
                Some(format!("commit {commit:.12}")),
            );
            self.report(
                id,
                &StatusReport {
                    summary: Some(subject.to_owned()),
                    commit: Some(commit.to_owned()),
                    ..update
                },
            )
            .map(Some)
        })
    }

    pub(super) fn bodies<T: serde::de::DeserializeOwned>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
    ) -> Result<Vec<T>> {
        self.db
            .rows(sql, params, |row| row.get(0).map(|Json(body)| body))
    }
}

fn first_line(text: &str) -> String {
    crate::text::beginning(text.trim().lines().next().unwrap_or_default(), 200).into_owned()
}
