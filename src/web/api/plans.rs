//! Plans and their tasks.

use anyhow::Result;
use serde::Deserialize;

use super::{Call, Records, list_of};
use crate::ids::TaskId;
use crate::meter::Meter;
use crate::overview::{self, TaskDetail, TaskFilter, TaskResultRecord};
use crate::queue::{Queue, Status, StatusReport, Trigger};

pub fn list(call: &Call) -> Result<Records> {
    Records::of(overview::plans(&call.workspace()?)?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlanInput {
    plan: Option<String>,
}

pub fn show(call: &Call) -> Result<Records> {
    let PlanInput { plan } = call.input()?;
    let workspace = call.workspace()?;
    let queue = Queue::open(&workspace, plan.as_deref())?;
    let plan = queue.plan()?;
    let meter = Meter::current(&call.machine)?;
    Records::of([plan])?.and(TaskResultRecord::all(&queue, &meter)?)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TasksInput {
    plan: Option<String>,
    status: String,
}

pub fn tasks(call: &Call) -> Result<Records> {
    let TasksInput { plan, status } = call.input()?;
    let filter = TaskFilter {
        statuses: list_of(&status)?,
        ..TaskFilter::default()
    };
    Records::of(filter.tasks(&call.workspace()?, plan.as_deref())?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TaskInput {
    plan: Option<String>,
    task: TaskId,
}

pub fn task(call: &Call) -> Result<Records> {
    let TaskInput { plan, task } = call.input()?;
    let workspace = call.workspace()?;
    let queue = Queue::open(&workspace, plan.as_deref())?;
    let detail = TaskDetail::read(&queue, &Meter::current(&call.machine)?, task)?;
    Records::of([detail.result])?
        .and(detail.attempts)?
        .and(detail.artifacts)
}

/// `update-task --status ready`, and none of its edits: one of those is the task's check.
pub fn retry(call: &Call) -> Result<Records> {
    let TaskInput { plan, task } = call.input()?;
    let workspace = call.workspace()?;
    let queue = Queue::open(&workspace, plan.as_deref())?;
    let reason = Some("retried from the page".into());
    let report = StatusReport::new(Status::Ready, Trigger::Update, reason);
    Records::of([queue.report(task, &report)?])
}
