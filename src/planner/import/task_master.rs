//! `tasks.json`: `{"tasks": [...]}`, or one such object per tag.

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Item, State, spec};
use crate::json::elements;
use crate::text::{join, note};

pub(super) fn items(file: &Value, tag: Option<&str>) -> Result<Vec<Item>> {
    let tags: Vec<&str> = file
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, body)| body["tasks"].is_array())
        .map(|(tag, _)| tag.as_str())
        .collect();
    let tasks = match (tag, &tags[..]) {
        (None | Some("master"), []) => &file["tasks"],
        (Some(tag), _) | (None, &[tag]) => &file[tag]["tasks"],
        (None, _) => {
            note(format_args!(
                "it has the tags {}; without --tag, master is imported",
                join(&tags, ", ")
            ));
            &file["master"]["tasks"]
        }
    };
    let tasks = tasks.as_array().with_context(|| match &tags[..] {
        [] => "it is neither Task Master's tasks.json nor a Beads export".to_owned(),
        tags => format!("choose one of its tags with --tag: {}", join(tags, ", ")),
    })?;
    let mut items = Vec::new();
    for task in tasks {
        let parent = item(task, id(&task["id"])?)?;
        let siblings = elements(&task["subtasks"])
            .map(|subtask| id(&subtask["id"]))
            .collect::<Result<Vec<_>>>()?;
        // Among subtasks, a bare number is a sibling's if one has it, and otherwise a task's.
        let qualify = |id: &String| {
            if siblings.contains(id) && !id.contains('.') {
                format!("{}.{id}", parent.id)
            } else {
                id.clone()
            }
        };
        for (subtask, own) in elements(&task["subtasks"]).zip(&siblings) {
            let child = item(subtask, qualify(own))?;
            let needs = child.needs.iter().map(|needed| {
                if needed == own {
                    needed.clone()
                } else {
                    qualify(needed)
                }
            });
            let needs = needs.filter(|needed| *needed != parent.id).collect();
            items.push(Item {
                parent: Some(parent.id.clone()),
                needs,
                urgency: parent.urgency,
                ..child
            });
        }
        items.push(parent);
    }
    Ok(items)
}

fn item(task: &Value, own: String) -> Result<Item> {
    Ok(Item {
        parent: None,
        needs: elements(&task["dependencies"])
            .map(id)
            .collect::<Result<_>>()?,
        spec: spec(
            task,
            &format!("Task Master task {own}"),
            [&["description"], &["details"], &["testStrategy"]],
        )?,
        state: match task["status"]
            .as_str()
            .unwrap_or_default()
            .trim()
            .to_lowercase()
            .as_str()
        {
            "done" | "completed" => State::Done,
            "deferred" | "blocked" | "review" => State::Held,
            "cancelled" => State::Cancelled,
            _ => State::Open,
        },
        urgency: (0..)
            .zip(["critical", "high", "medium", "low"])
            .find(|(_, name)| task["priority"] == *name)
            .map_or(2, |(urgency, _)| urgency),
        id: own,
    })
}

fn id(value: &Value) -> Result<String> {
    value
        .as_str()
        .map(str::to_owned)
        .or(value.as_number().map(ToString::to_string))
        .context("a task's id is neither a number nor text")
}
