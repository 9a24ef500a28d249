//! What the trackers' tasks have in common.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::queue::{Spec, TaskKind};
use crate::text::join;

/// Both trackers call this "medium".
pub const DEFAULT_PRIORITY: i64 = 2;

/// A task as another tracker has it, with that tracker's ids.
pub struct Item {
    pub id: String,
    pub parent: Option<String>,
    pub needs: Vec<String>,
    pub spec: Spec,
    pub state: ItemState,
    /// Lower is more urgent.
    pub priority: i64,
}

/// What becomes of an item in the plan.
#[derive(Clone, Copy, PartialEq)]
pub enum ItemState {
    Open,
    Held,
    Done,
    /// It is left out, and whatever waited for it waits no longer.
    Cancelled,
}

/// The keys of a tracker's task whose texts make up each part of a spec.
pub struct SpecKeys {
    pub goal: &'static [&'static str],
    pub action: &'static [&'static str],
    pub validation: &'static [&'static str],
}

impl SpecKeys {
    /// `origin` names the task in its tracker.
    pub fn read(&self, task: &Value, origin: &str) -> Result<Spec> {
        let title = text_of(task, &["title"]).with_context(|| format!("{origin} has no title"))?;
        let default = Spec::titled(&title, TaskKind::Implementation);
        let goal = text_of(task, self.goal);
        let action = text_of(task, self.action).or_else(|| goal.clone());
        Ok(Spec {
            input: format!("The repository. This was {origin}."),
            goal: goal.unwrap_or(default.goal),
            action: action.unwrap_or(default.action),
            validation: text_of(task, self.validation).unwrap_or(default.validation),
            ..default
        })
    }
}

/// The tracker's own word for the task's status, in lower case.
pub fn status_of(task: &Value) -> String {
    let status = task["status"].as_str().unwrap_or_default();
    status.trim().to_lowercase()
}

/// A paragraph for each key, unless all are blank.
fn text_of(task: &Value, keys: &[&str]) -> Option<String> {
    let paragraphs = keys.iter().filter_map(|key| task[key].as_str());
    let text = join(paragraphs.map(str::trim), "\n\n");
    let text = text.trim();
    (!text.is_empty()).then(|| text.to_owned())
}
