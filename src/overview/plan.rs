//! Plans and tasks, with what they have spent and produced.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use crate::ids::TaskId;
use crate::meter::{Charged, Meter, Spend};
use crate::queue::graph::Graph;
use crate::queue::{Artifact, Attempt, PlanRecord, Queue, Status, Task, TaskKind};
use crate::store::Workspace;
use crate::units::Usd;

/// Every plan of the workspace.
pub fn plans(workspace: &Workspace) -> Result<Vec<PlanRecord>> {
    Queue::all(workspace)?.iter().map(Queue::plan).collect()
}

/// Which of a plan's tasks to list. An empty list lets every task through.
#[derive(Default)]
pub struct TaskFilter {
    pub statuses: Vec<Status>,
    pub kinds: Vec<TaskKind>,
}

impl TaskFilter {
    /// Those of that plan, or of the current one. Without any plan, there are none.
    pub fn tasks(&self, workspace: &Workspace, plan: Option<&str>) -> Result<Vec<Task>> {
        let Some(queue) = Queue::find(workspace, plan)? else {
            return Ok(Vec::new());
        };
        let mut tasks = queue.tasks()?;
        tasks.retain(|task| self.statuses.is_empty() || self.statuses.contains(&task.status));
        tasks.retain(|task| self.kinds.is_empty() || self.kinds.contains(&task.spec.kind));
        Ok(tasks)
    }
}

/// A task's record, with its spend and its latest artifact.
#[derive(Serialize)]
pub struct TaskResultRecord {
    #[serde(flatten)]
    pub task: Task,
    /// A task has an `input` and an `output` of its own, so only the sums of this are printed.
    #[serde(skip)]
    pub spend: Spend,
    fresh: u64,
    cost_usd: Option<Usd>,
    unpriced_tokens: u64,
    /// The id of its latest artifact.
    pub artifact: Option<String>,
    pub summary: Option<String>,
}

impl TaskResultRecord {
    fn new(task: Task, spend: Spend, latest: Option<&Artifact>) -> Self {
        Self {
            task,
            spend,
            fresh: spend.tokens.fresh(),
            cost_usd: spend.cost(),
            unpriced_tokens: spend.unpriced_tokens(),
            artifact: latest.map(|artifact| artifact.id.clone()),
            summary: latest.map(|artifact| artifact.summary.clone()),
        }
    }

    /// One for each task of the plan, each after those that it needs.
    pub fn all(queue: &Queue, meter: &Meter) -> Result<Vec<Self>> {
        let (tasks, artifacts) = queue.tasks_and_latest_artifacts()?;
        let spends = meter.spend_by_task(&queue.id)?;
        let latest: HashMap<_, _> = artifacts
            .iter()
            .map(|artifact| (artifact.task, artifact))
            .collect();
        let record = |task: Task| {
            let spend = spends.get(&task.id).copied().unwrap_or_default();
            let latest = latest.get(&task.id).copied();
            Self::new(task, spend, latest)
        };
        Ok(in_dependency_order(tasks).into_iter().map(record).collect())
    }
}

fn in_dependency_order(tasks: Vec<Task>) -> Vec<Task> {
    let needs = tasks.iter().map(|task| (task.id, task.depends_on.clone()));
    // The queue stores no cycle.
    let order = Graph(needs.collect()).order().unwrap_or_default();
    let mut by_id: HashMap<_, _> = tasks.into_iter().map(|task| (task.id, task)).collect();
    let mut ordered = Vec::new();
    for id in order {
        if let Some(task) = by_id.remove(&id) {
            ordered.push(task);
        }
    }
    ordered
}

/// All that is known of one task.
pub struct TaskDetail {
    pub result: TaskResultRecord,
    pub attempts: Vec<Attempt>,
    /// Newest first.
    pub artifacts: Vec<Artifact>,
}

impl TaskDetail {
    pub fn read(queue: &Queue, meter: &Meter, id: TaskId) -> Result<Self> {
        let spend = meter.charged(&Charged::Task {
            plan: &queue.id,
            task: id,
        })?;
        let artifacts = queue.artifacts(Some(id), u32::MAX)?;
        Ok(Self {
            result: TaskResultRecord::new(queue.task(id)?, spend, artifacts.first()),
            attempts: queue.attempts(id)?,
            artifacts,
        })
    }
}
