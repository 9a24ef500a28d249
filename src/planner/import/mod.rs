//! Plans from other task trackers.

mod arrange;
mod beads;
mod item;
mod task_master;

use anyhow::{Context, Result, bail};
use serde_json::{Deserializer, Value, json};

use super::response::{ExternalResponse, PlannerResponse};
use crate::queue::{NewPlan, Patch, PlanBody};
use crate::warnings::Warnings;

/// Reads Task Master's `tasks.json`, a Beads export, or cuer's own export.
pub fn import(text: &str, tag: Option<&str>, warnings: &Warnings) -> Result<ExternalResponse> {
    let documents: Vec<Value> = Deserializer::from_str(text)
        .into_iter()
        .collect::<Result<_, _>>()
        .context("it is not JSON")?;
    let (format, items) = match &documents[..] {
        [] => bail!("it is empty"),
        [only] if only["mode"].is_string() => {
            let mut own = ExternalResponse::parse(text)?;
            own.planner = "export";
            return Ok(own);
        }
        // An object with a title is a Beads export of one issue.
        [only] if only.is_object() && !only["title"].is_string() => {
            ("task-master", task_master::items(only, tag, warnings)?)
        }
        [Value::Array(issues)] => ("beads", beads::items(issues)?),
        issues => ("beads", beads::items(issues)?),
    };
    let plan = NewPlan {
        body: plan_body(format),
        patch: Patch::adding(arrange::tasks(&items, warnings)?),
    };
    Ok(ExternalResponse {
        response: PlannerResponse::Plan(Box::new(plan)),
        planner: format,
    })
}

/// Enough for the plan's own export to pass the contract.
fn plan_body(format: &str) -> PlanBody {
    let summary = format!("The tasks imported from {format}.");
    PlanBody {
        project_id: format.to_owned(),
        project_search: json!({
            "keywords": [],
            "domains": [],
            "intent": summary,
            "stackCandidates": [],
            "constraints": [],
        }),
        summary,
        ..PlanBody::default()
    }
}
