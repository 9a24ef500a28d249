//! Plans, tasks, attempts and artifacts as they are printed. Scripts rely on these fields.
//!
//! To serialize a [`Task`], an [`Attempt`] or an [`Artifact`] gives its record, so a field that
//! is added to one of those types is not printed until it is added here.

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::{
    Artifact, Attempt, Outcome, PlanProgress, Queue, SearchTerms, Spec, Status, Task, TaskKind,
    Trigger,
};
use crate::ids::{CommitId, PlanId, SessionKey, TaskId};
use crate::meter::JobId;
use crate::units::Time;

/// A plan, and how far it has come.
#[derive(Serialize)]
#[serde(tag = "type", rename = "plan")]
pub struct PlanRecord {
    pub id: PlanId,
    pub status: Status,
    pub current: bool,
    pub goal: String,
    pub summary: String,
    pub planner: String,
    pub created: Time,
    pub branch: String,
    pub assumptions: Vec<String>,
    pub unknowns: Vec<String>,
    #[serde(flatten)]
    pub progress: PlanProgress,
}

impl Queue<'_> {
    pub fn plan(&self) -> Result<PlanRecord> {
        let body = self.body()?;
        Ok(PlanRecord {
            id: self.id.clone(),
            status: self.status()?,
            current: self.is_current()?,
            goal: body.goal,
            summary: body.summary,
            planner: body.planner,
            created: body.created,
            branch: self.branch(),
            assumptions: body.assumptions,
            unknowns: body.unknowns,
            progress: self.progress()?,
        })
    }
}

#[derive(Serialize)]
#[serde(remote = "Task", tag = "type", rename = "task")]
struct TaskRecord {
    id: TaskId,
    plan: PlanId,
    status: Status,
    depends_on: Vec<TaskId>,
    #[serde(flatten, with = "SpecRecord")]
    spec: Spec,
    priority: i64,
    held: bool,
    attempts: u32,
    reason: Option<String>,
}

#[derive(Serialize)]
#[serde(remote = "Spec")]
struct SpecRecord {
    title: String,
    kind: TaskKind,
    goal: String,
    input: String,
    action: String,
    output: String,
    validation: String,
    verify: Option<String>,
    #[serde(flatten)]
    search: SearchTerms,
}

#[derive(Serialize)]
#[serde(remote = "Attempt", tag = "type", rename = "attempt")]
struct AttemptRecord {
    plan: PlanId,
    task: TaskId,
    number: u32,
    account: String,
    started: Time,
    ended: Option<Time>,
    outcome: Option<Outcome>,
    reason: Option<String>,
    verified: bool,
    check_output: Option<String>,
    agent_seconds: f64,
    job: Option<JobId>,
    session: Option<SessionKey>,
    commit: Option<CommitId>,
    branch: Option<String>,
    prompt: String,
    log: Option<String>,
}

#[derive(Serialize)]
#[serde(remote = "Artifact", tag = "type", rename = "artifact")]
struct ArtifactRecord {
    id: String,
    plan: PlanId,
    task: TaskId,
    title: String,
    at: Time,
    previous_status: Status,
    next_status: Status,
    reason: String,
    summary: String,
    source: Trigger,
    commit: Option<CommitId>,
    path: String,
}

impl Serialize for Task {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        TaskRecord::serialize(self, serializer)
    }
}

impl Serialize for Attempt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        AttemptRecord::serialize(self, serializer)
    }
}

impl Serialize for Artifact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ArtifactRecord::serialize(self, serializer)
    }
}
