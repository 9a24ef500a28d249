//! Plans from other task trackers.

mod beads;
mod task_master;

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Deserializer, Value, json};

use super::contract::MOST_TASKS;
use super::response::{ExternalResponse, PlannerResponse};
use crate::queue::graph::Graph;
use crate::queue::{NewPlan, NewTask, PlanBody, Spec, TaskId, TaskKind};
use crate::text::{join, warn};

/// A task as another tracker has it.
struct Item {
    id: String,
    parent: Option<String>,
    needs: Vec<String>,
    spec: Spec,
    state: State,
    /// Lower is more urgent.
    urgency: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Held,
    Done,
    /// Left out; whatever waited for it waits no longer.
    Cancelled,
}

/// Reads Task Master's `tasks.json`, a Beads export, or cuer's own. Also returns the name of the format.
pub fn import(text: &str, tag: Option<&str>, warnings: &crate::warnings::Warnings) -> Result<ExternalResponse> {
    let documents: Vec<Value> = Deserializer::from_str(text)
        .into_iter()
        .collect::<Result<_, _>>()
        .context("it is not JSON")?;
    let (items, format) = match &documents[..] {
        [] => bail!("it is empty"),
        [only] if only["mode"].is_string() => return Ok(ExternalResponse { planner: "export", ..ExternalResponse::parse(text)? }),
        [only] if only.is_object() && !only["title"].is_string() => {
            (task_master::items(only, tag)?, "task-master")
        }
        [Value::Array(issues)] => (beads::items(issues)?, "beads"),
        issues => (beads::items(issues)?, "beads"),
    };
    let summary = format!("The tasks imported from {format}.");
    let project_search = json!({ "keywords": [], "domains": [], "intent": summary, "stackCandidates": [], "constraints": [] });
    let body = PlanBody {
        summary,
        project_id: format.into(),
        project_search,
        ..PlanBody::default()
    };
    Ok(ExternalResponse { response: PlannerResponse::Plan(Box::new(NewPlan {
            body,
            tasks: arrange(items)?,
        })), planner: format })
}

/// A parent waits for its children, and they wait for what it waits for.
fn arrange(mut items: Vec<Item>) -> Result<Vec<NewTask>> {
    ensure!(
        items.len() <= MOST_TASKS,
        "it has more than the limit of {MOST_TASKS} tasks"
    );
    let mut places = HashMap::new();
    for (place, item) in items.iter().enumerate() {
        ensure!(
            places.insert(item.id.clone(), place).is_none(),
            "two tasks have the id {}",
            item.id
        );
    }
    let find = |item: &Item, id: &String| {
        places.get(id).copied().or_else(|| {
            warn(format_args!(
                "{} refers to {id}, which is not in the file; that link is left out",
                item.id
            ));
            None
        })
    };
    let parents: Vec<_> = items
        .iter()
        .map(|item| find(item, item.parent.as_ref()?))
        .collect();
    let own: Vec<Vec<_>> = items
        .iter()
        .map(|item| item.needs.iter().filter_map(|id| find(item, id)).collect())
        .collect();
    let mut graph = Graph(own.iter().cloned().enumerate().collect());
    let lineage =
        |place: usize| std::iter::successors(Some(place), |place| parents[*place]).take(32);
    for (place, parent) in parents
        .iter()
        .enumerate()
        .filter_map(|(place, parent)| Some((place, (*parent)?)))
    {
        graph.0.entry(parent).or_default().push(place);
        for ancestor in lineage(parent) {
            let outside = own[ancestor]
                .iter()
                .filter(|needed| lineage(**needed).all(|above| above != ancestor));
            graph.0.entry(place).or_default().extend(outside);
            // What is left of a task that was finished, shelved or cancelled shares its fate.
            if items[place].state == State::Open {
                items[place].state = items[ancestor].state;
            }
        }
    }
    let order = graph.order().map_err(|cycle| {
        anyhow!(
            "its dependencies form a cycle: {}",
            join(cycle.iter().map(|place| &items[*place].id), " → ")
        )
    })?;
    let (mut tasks, mut ids) = (Vec::new(), HashMap::new());
    for place in order
        .into_iter()
        .filter(|place| items[*place].state != State::Cancelled)
    {
        let (
            Item {
                spec,
                state,
                urgency,
                ..
            },
            id,
        ) = (&items[place], TaskId(tasks.len() as u32 + 1));
        let mut needs: Vec<TaskId> = graph.0[&place]
            .iter()
            .filter_map(|needed| ids.get(needed).copied())
            .collect();
        needs.sort_unstable();
        needs.dedup();
        ids.insert(place, id);
        tasks.push(NewTask {
            priority: *urgency,
            done: *state == State::Done,
            held: *state == State::Held,
            ..NewTask::new(id, spec.clone(), needs)
        });
    }
    // Its children do the work, so a parent may well change nothing.
    for id in parents
        .iter()
        .flatten()
        .filter_map(|parent| ids.get(parent))
    {
        tasks[id.0 as usize - 1].spec.kind = TaskKind::Analysis;
    }
    ensure!(!tasks.is_empty(), "it has no tasks");
    Ok(tasks)
}

/// `goal`, `action` and `validation` are each made of the texts under their keys.
fn spec(entry: &Value, origin: &str, [goal, action, validation]: [&[&str]; 3]) -> Result<Spec> {
    let text = |keys: &[&str]| {
        Some(
            join(
                keys.iter()
                    .filter_map(|key| entry[key].as_str())
                    .map(str::trim),
                "\n\n",
            )
            .trim()
            .to_owned(),
        )
        .filter(|text| !text.is_empty())
    };
    let titled = Spec::titled(
        &text(&["title"]).with_context(|| format!("{origin} has no title"))?,
        TaskKind::Implementation,
    );
    Ok(Spec {
        input: format!("The repository. This was {origin}."),
        action: text(action).or(text(goal)).unwrap_or(titled.action),
        goal: text(goal).unwrap_or(titled.goal),
        validation: text(validation).unwrap_or(titled.validation),
        ..titled
    })
}
