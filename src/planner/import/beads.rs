//! `bd export`: one issue per line.

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Item, State, spec};
use crate::json::elements;

pub(super) fn items(lines: &[Value]) -> Result<Vec<Item>> {
    let issues = (1..).zip(lines).filter(|(_, line)| {
        line["_type"].as_str().is_none_or(|kind| kind == "issue") && line["is_template"] != true
    });
    issues
        .map(|(number, issue)| {
            item(issue).with_context(|| format!("record {number} is not a Beads issue"))
        })
        .collect()
}

fn item(issue: &Value) -> Result<Item> {
    let id = issue["id"].as_str().context("it has no id")?;
    // Other types, such as `related` and `discovered-from`, do not order work.
    let linked = |types: &'static [&str]| {
        let links = elements(&issue["dependencies"])
            .filter(move |link| types.contains(&link["type"].as_str().unwrap_or("blocks")));
        links.filter_map(|link| link["depends_on_id"].as_str().map(str::to_owned))
    };
    let mut spec = spec(
        issue,
        &format!("Beads issue {id}"),
        [
            &["description"],
            &["design", "notes"],
            &["acceptance_criteria"],
        ],
    )?;
    spec.search.keywords = elements(&issue["labels"])
        .filter_map(Value::as_str)
        .filter(|label| !label.trim().is_empty())
        .map(str::to_owned)
        .collect();
    Ok(Item {
        id: id.to_owned(),
        parent: linked(&["parent-child"]).next(),
        needs: linked(&["blocks", "waits-for", "conditional-blocks"]).collect(),
        spec,
        state: match issue["status"]
            .as_str()
            .unwrap_or_default()
            .trim()
            .to_lowercase()
            .as_str()
        {
            "closed" => State::Done,
            "tombstone" => State::Cancelled,
            "deferred" | "pinned" => State::Held,
            "blocked" if linked(&["blocks"]).next().is_none() => State::Held,
            // It is to run only if another fails, which a plan cannot say.
            _ if linked(&["conditional-blocks"]).next().is_some() => State::Held,
            _ => State::Open,
        },
        urgency: issue["priority"].as_i64().unwrap_or(2),
    })
}
