//! A plan as the planner's JSON, which can be imported again.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::ids::TaskId;
use crate::queue::{Queue, Task};

/// Tasks are numbered anew if edits have left gaps, or a task that waits for a later one.
pub fn export(queue: &Queue) -> Result<Value> {
    let plan = queue.body()?;
    let order = queue.graph()?.order().unwrap_or_default();
    let new_ids: HashMap<_, _> = order.into_iter().zip((1..).map(TaskId)).collect();
    let mut tasks = queue.tasks()?;
    tasks.sort_by_key(|task| new_ids.get(&task.id));
    let mut response = json!({
        "projectId": plan.project_id,
        "mode": "create_plan",
        "summary": plan.summary,
        "assumptions": plan.assumptions,
        "unknowns": plan.unknowns,
        "projectSearch": plan.project_search,
        "tasks": [],
        "qualityChecks": {
            "allAtomic": true,
            "allTestable": true,
            "dependenciesExplicit": true,
            "noVagueTasks": true,
        },
    });
    // Inside `json!`, they would all be copied once more.
    response["tasks"] = tasks
        .iter()
        .map(|task| task_json(task, &plan.project_id, &new_ids))
        .collect();
    Ok(response)
}

fn task_json(task: &Task, project_id: &str, new_ids: &HashMap<TaskId, TaskId>) -> Value {
    let spec = &task.spec;
    let depends_on: Vec<_> = task.depends_on.iter().map(|id| new_ids.get(id)).collect();
    json!({
        "id": new_ids.get(&task.id),
        "projectId": project_id,
        "title": spec.title,
        "type": spec.kind,
        "goal": spec.goal,
        "input": spec.input,
        "action": spec.action,
        "output": spec.output,
        "validation": spec.validation,
        "dependsOn": depends_on,
        "taskSearch": spec.search,
    })
}
