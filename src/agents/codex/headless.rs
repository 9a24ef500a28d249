//! Driving Codex with nobody watching.

use std::process::Command;

use serde_json::Value;

use crate::agents::headless::text;
use crate::agents::{Access, Brief, Headless, Job, Report};

pub const HEADLESS: Headless = Headless {
    key_variables: |_| vec!["CODEX_API_KEY".into(), "OPENAI_API_KEY".into()],
    base_url_variable: None,
    takes_session: false,
    configure,
    hear,
    status_of_exit: |_| None,
};

fn configure(command: &mut Command, brief: &Brief) {
    command
        .args(["exec", "--json", "--skip-git-repo-check", "-c", r#"approval_policy="never""#])
        .args(brief.model_flag());
    command.args::<&[&str], _>(match brief.job {
        Job::Plan => {
            &["-s", "read-only", "-c", "features.shell_tool=false", "-c", r#"web_search="disabled""#]
        }
        Job::Work { access: Access::Full, .. } => &["-s", "danger-full-access"],
        Job::Work { .. } => &["-s", "workspace-write"],
    });
}

fn hear(report: &mut Report, event: &Value) {
    let item = &event["item"];
    match event["type"].as_str().unwrap_or_default() {
        "thread.started" => report.session = text(&event["thread_id"]),
        "item.completed" if item["type"] == "agent_message" => {
            report.answer = text(&item["text"]).unwrap_or_default()
        }
        "item.completed" if item["status"] == "declined" => report.denied.extend(text(&item["type"])),
        "turn.completed" => report.finished = true,
        "turn.failed" => report.error = text(&event["error"]["message"]),
        _ => {}
    }
}
