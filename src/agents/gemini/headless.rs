//! Driving Gemini CLI with nobody watching.

use std::process::Command;

use serde_json::Value;

use crate::agents::headless::{simple_commands, text};
use crate::agents::{Access, Brief, Headless, Job, Report};

pub const HEADLESS: Headless = Headless {
    key_variables: |_| vec!["GEMINI_API_KEY".into()],
    base_url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
    takes_session: true,
    configure,
    hear,
    // It exits with the status, modulo 256.
    status_of_exit: |code| u64::try_from(code + 256).ok().filter(|status| *status >= 400),
};

fn configure(command: &mut Command, brief: &Brief) {
    command
        .args(["-o", "stream-json", "--skip-trust", "--session-id", brief.session])
        .args(brief.model_flag());
    let (mode, allowed) = match brief.job {
        Job::Plan => ("plan", Vec::new()),
        Job::Work { access: Access::Edit, checks } => (
            "auto_edit",
            simple_commands(checks).map(|check| format!("run_shell_command({check})")).collect(),
        ),
        Job::Work { access: Access::Shell, .. } => ("auto_edit", vec!["run_shell_command".to_owned()]),
        Job::Work { access: Access::Full, .. } => ("yolo", Vec::new()),
    };
    command
        .args(["--approval-mode", mode])
        .args(allowed.iter().map(|tool| format!("--allowed-tools={tool}")));
}

fn hear(report: &mut Report, event: &Value) {
    match event["type"].as_str().unwrap_or_default() {
        "message" if event["role"] == "assistant" => {
            report.answer += event["content"].as_str().unwrap_or_default()
        }
        "tool_use" => report.answer.clear(),
        "tool_result"
            if ["policy_violation", "tool_not_registered"]
                .iter()
                .any(|kind| event["error"]["type"] == *kind) =>
        {
            report
                .denied
                .extend(event["tool_id"].as_str().and_then(|id| id.split("__").next()).map(str::to_owned));
        }
        "result" => {
            (report.finished, report.error) = (event["status"] == "success", text(&event["error"]["message"]))
        }
        _ => {}
    }
}
