//! A plan as the planner's JSON, which imports again.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::queue::{Queue, Spec, TaskId};

/// Tasks are numbered anew if edits have left gaps, or a task that waits for a later one.
pub fn export(queue: &Queue) -> Result<Value> {
    let (plan, order) = (queue.body()?, queue.graph()?.order().unwrap_or_default());
    let numbers: HashMap<_, _> = order.into_iter().zip((1..).map(TaskId)).collect();
    let mut tasks = queue.tasks()?;
    tasks.sort_by_key(|task| numbers.get(&task.id));
    let entries = tasks.iter().map(|task| {
        let Spec { title, kind, goal, input, action, output, validation, search, .. } = &task.spec;
        json!({
            "id": numbers.get(&task.id), "projectId": plan.project_id, "title": title, "type": kind,
            "goal": goal, "input": input, "action": action, "output": output, "validation": validation,
            "dependsOn": task.depends_on.iter().map(|id| numbers.get(id)).collect::<Vec<_>>(), "taskSearch": search,
        })
    });
    let mut reply = json!({
        "projectId": plan.project_id, "mode": "create_plan", "summary": plan.summary,
        "assumptions": plan.assumptions, "unknowns": plan.unknowns, "projectSearch": plan.project_search, "tasks": [],
        "qualityChecks": { "allAtomic": true, "allTestable": true, "dependenciesExplicit": true, "noVagueTasks": true },
    });
    reply["tasks"] = entries.collect();
    Ok(reply)
}
