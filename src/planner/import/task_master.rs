//! Task Master's `tasks.json`: `{"tasks": [...]}`, or one such object per tag.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::item::{DEFAULT_PRIORITY, Item, ItemState, SpecKeys, status_of};
use crate::json::{elements, entries};
use crate::text::join;
use crate::warnings::Warnings;

const SPEC_KEYS: SpecKeys = SpecKeys {
    goal: &["description"],
    action: &["details"],
    validation: &["testStrategy"],
};

pub fn items(file: &Value, tag: Option<&str>, warnings: &Warnings) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for task in tasks_of_tag(file, tag, warnings)? {
        let parent = item(task, read_id(&task["id"])?)?;
        items.extend(subtasks(task, &parent)?);
        items.push(parent);
    }
    Ok(items)
}

fn tasks_of_tag<'a>(
    file: &'a Value,
    tag: Option<&str>,
    warnings: &Warnings,
) -> Result<&'a Vec<Value>> {
    let tags: Vec<&str> = entries(file)
        .filter(|(_, body)| body["tasks"].is_array())
        .map(|(tag, _)| tag.as_str())
        .collect();
    let listed = join(&tags, ", ");
    let body = match (tag, &tags[..]) {
        (None | Some("master"), []) => file,
        (Some(tag), _) | (None, &[tag]) => &file[tag],
        (None, _) => {
            let note = format!("it has the tags {listed}; without --tag, master is imported");
            warnings.note(note);
            &file["master"]
        }
    };
    body["tasks"].as_array().with_context(|| {
        if tags.is_empty() {
            "it is neither Task Master's tasks.json nor a Beads export".to_owned()
        } else {
            format!("choose one of its tags with --tag: {listed}")
        }
    })
}

/// Subtasks are numbered within their task, and get ids such as `3.1`.
fn subtasks(task: &Value, parent: &Item) -> Result<Vec<Item>> {
    let subtasks = elements(&task["subtasks"]);
    let numbers = subtasks.clone().map(|subtask| read_id(&subtask["id"]));
    let numbers: Vec<String> = numbers.collect::<Result<_>>()?;
    // A bare number is a sibling's if one has it, and otherwise a task's.
    let qualified = |id: &String| {
        if numbers.contains(id) && !id.contains('.') {
            format!("{}.{id}", parent.id)
        } else {
            id.clone()
        }
    };
    let mut items = Vec::new();
    for (subtask, number) in subtasks.zip(&numbers) {
        let mut child = item(subtask, qualified(number))?;
        for needed in &mut child.needs {
            // It cannot mean itself, so its own number is a task's.
            if needed != number {
                *needed = qualified(needed);
            }
        }
        child.needs.retain(|needed| *needed != parent.id);
        child.parent = Some(parent.id.clone());
        child.priority = parent.priority;
        items.push(child);
    }
    Ok(items)
}

fn item(task: &Value, id: String) -> Result<Item> {
    let needs = elements(&task["dependencies"]).map(read_id);
    Ok(Item {
        parent: None,
        needs: needs.collect::<Result<_>>()?,
        spec: SPEC_KEYS.read(task, &format!("Task Master task {id}"))?,
        state: match status_of(task).as_str() {
            "done" | "completed" => ItemState::Done,
            "deferred" | "blocked" | "review" => ItemState::Held,
            "cancelled" => ItemState::Cancelled,
            _ => ItemState::Open,
        },
        priority: match task["priority"].as_str() {
            Some("critical") => 0,
            Some("high") => 1,
            Some("low") => 3,
            _ => DEFAULT_PRIORITY,
        },
        id,
    })
}

fn read_id(value: &Value) -> Result<String> {
    match value {
        Value::String(id) => Ok(id.clone()),
        Value::Number(id) => Ok(id.to_string()),
        _ => bail!("a task's id is neither a number nor text"),
    }
}
