//! `bd export`: one issue per line.

use anyhow::{Context, Result};
use serde_json::Value;

use super::item::{DEFAULT_PRIORITY, Item, ItemState, SpecKeys, status_of};
use crate::json::{elements, text};

const SPEC_KEYS: SpecKeys = SpecKeys {
    goal: &["description"],
    action: &["design", "notes"],
    validation: &["acceptance_criteria"],
};
/// Other types of link, such as `related` and `discovered-from`, do not order work.
const ORDERING_LINKS: [&str; 3] = ["blocks", "waits-for", "conditional-blocks"];

pub fn items(records: &[Value]) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for (number, record) in (1..).zip(records) {
        let is_issue = record["_type"].as_str().is_none_or(|kind| kind == "issue");
        if is_issue && record["is_template"] != true {
            let context = || format!("record {number} is not a Beads issue");
            items.push(item(record).with_context(context)?);
        }
    }
    Ok(items)
}

fn item(issue: &Value) -> Result<Item> {
    let id = text(&issue["id"]).context("it has no id")?;
    let mut spec = SPEC_KEYS.read(issue, &format!("Beads issue {id}"))?;
    spec.search.keywords = elements(&issue["labels"])
        .filter_map(text)
        .filter(|label| !label.trim().is_empty())
        .collect();
    Ok(Item {
        id,
        parent: linked(issue, &["parent-child"]).next(),
        needs: linked(issue, &ORDERING_LINKS).collect(),
        spec,
        state: state(issue),
        priority: issue["priority"].as_i64().unwrap_or(DEFAULT_PRIORITY),
    })
}

fn state(issue: &Value) -> ItemState {
    let has_link = |kind| linked(issue, &[kind]).next().is_some();
    match status_of(issue).as_str() {
        "closed" => ItemState::Done,
        "tombstone" => ItemState::Cancelled,
        "deferred" | "pinned" => ItemState::Held,
        "blocked" if !has_link("blocks") => ItemState::Held,
        // It is to run only if another fails, which a plan cannot say.
        _ if has_link("conditional-blocks") => ItemState::Held,
        _ => ItemState::Open,
    }
}

/// The ids that the issue has links of these types to.
fn linked(issue: &Value, types: &[&str]) -> impl Iterator<Item = String> {
    elements(&issue["dependencies"])
        .filter(|link| types.contains(&link["type"].as_str().unwrap_or("blocks")))
        .filter_map(|link| text(&link["depends_on_id"]))
}
