//! Codex CLI. No hook of its can halt a turn.

mod daemon;
mod log;

use std::process::Command;

use serde_json::Value;

use super::headless::text;
use super::{Access, Agent, Brief, Headless, Job, Presence, Report};

pub static AGENT: Agent = Agent {
    name: "codex",
    title: "Codex",
    provider: "codex",
    logs: log::LOGS,
    presence: Presence {
        is_server: |process| process.has_argument(&["app-server", "mcp-server"]),
        link: |search| search.by_open_log().or_else(|| search.by_tool_child("CODEX_THREAD_ID")),
        needs_hook: false,
        interrupt: Some(daemon::interrupt),
    },
    hook: None,
    headless: Headless {
        key_variables: |_| vec!["CODEX_API_KEY".into(), "OPENAI_API_KEY".into()],
        base_url_variable: None,
        takes_session: false,
        configure,
        hear,
        status_of_exit: |_| None,
    },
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
