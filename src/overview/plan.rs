//! Tasks, with what they have spent and produced.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use crate::meter::{Charged, Meter, Spend};
use crate::queue::{Artifact, Attempt, Queue, Task, TaskId};

#[derive(Serialize)]
pub struct Node {
    #[serde(flatten)]
    pub task: Task,
    #[serde(flatten)]
    pub spend: Cost,
    /// The id of its latest artifact.
    pub artifact: Option<String>,
    pub summary: Option<String>,
}

/// A task has an `input` and an `output` of its own, so of its tokens only the sums are given.
pub struct Cost(pub Spend);

impl Serialize for Cost {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("fresh", &self.0.tokens.fresh())?;
        fields.serialize_entry("cost_usd", &self.0.cost())?;
        fields.serialize_entry("unpriced_tokens", &self.0.unpriced_tokens())?;
        fields.end()
    }
}

impl Node {
    fn new(task: Task, spend: Spend, latest: Option<Artifact>) -> Self {
        let (artifact, summary) = latest
            .map(|artifact| (artifact.id, artifact.summary))
            .unzip();
        Self {
            task,
            spend: Cost(spend),
            artifact,
            summary,
        }
    }
}

/// Each after those that it needs.
pub fn nodes(queue: &Queue, meter: &Meter) -> Result<Vec<Node>> {
    let (tasks, artifacts) = queue.tasks_and_latest_artifacts()?;
    let order = crate::queue::graph::Graph(
        tasks
            .iter()
            .map(|task| (task.id, task.depends_on.clone()))
            .collect(),
    )
    .order();
    let mut tasks: HashMap<_, _> = tasks.into_iter().map(|task| (task.id, task)).collect();
    let mut artifacts: HashMap<_, _> = artifacts
        .into_iter()
        .map(|artifact| (artifact.task, artifact))
        .collect();
    let spends = meter.spend_by_task(&queue.id)?;
    let node = |id: TaskId| {
        Some(Node::new(
            tasks.remove(&id)?,
            spends.get(&id).copied().unwrap_or_default(),
            artifacts.remove(&id),
        ))
    };
    Ok(order
        .unwrap_or_default()
        .into_iter()
        .filter_map(node)
        .collect())
}

pub struct TaskDetail {
    pub node: Node,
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
            node: Node::new(queue.task(id)?, spend, artifacts.first().cloned()),
            attempts: queue.attempts(id)?,
            artifacts,
        })
    }
}
