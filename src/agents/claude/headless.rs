//! Driving Claude Code with nobody watching.

use std::process::Command;

use serde_json::Value;

use crate::agents::headless::{simple_commands, text};
use crate::agents::{Access, Brief, Headless, Job, Report};
use crate::units::Time;

pub const HEADLESS: Headless = Headless {
    key_variables: |_| vec!["ANTHROPIC_API_KEY".into()],
    base_url_variable: Some("ANTHROPIC_BASE_URL"),
    takes_session: true,
    configure,
    hear,
    status_of_exit: |_| None,
};

fn configure(command: &mut Command, brief: &Brief) {
    command.args(["-p", "--output-format", "stream-json", "--verbose", "--session-id", brief.session]);
    command.args(brief.model_flag());
    let Job::Work { access, checks } = brief.job else {
        command.args([
            "--tools",
            "",
            "--strict-mcp-config",
            "--system-prompt",
            "Answer with one JSON object.",
        ]);
        return;
    };
    let allowed = match access {
        Access::Edit => simple_commands(checks)
            .flat_map(|check| [format!("Bash({check})"), format!("Bash({check} *)")])
            .collect(),
        Access::Shell => vec!["Bash".to_owned()],
        // Switching permissions off is refused to root.
        Access::Full => ["Bash", "Read", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch"]
            .map(String::from)
            .into(),
    };
    command
        .args(["--permission-mode", "acceptEdits"])
        .args(allowed.iter().flat_map(|rule| ["--allowedTools", rule]));
}

fn hear(report: &mut Report, event: &Value) {
    if event["type"] == "rate_limit_event" && event["rate_limit_info"]["status"] == "rejected" {
        report.limit_resets =
            event["rate_limit_info"]["resetsAt"].as_i64().map(|seconds| Time(seconds.saturating_mul(1000)));
    }
    if event["type"] != "result" {
        return;
    }
    // `subtype` says "success" even after an API failure.
    let ending = event["terminal_reason"].as_str().unwrap_or("completed");
    report.finished = event["is_error"] == false && ending == "completed";
    report.answer = text(&event["result"]).unwrap_or_default();
    report.status = event["api_error_status"].as_u64();
    report.error = (!report.finished).then(|| format!("{} ({ending})", report.answer));
    report.denied = event["permission_denials"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|denial| text(&denial["tool_name"]))
        .collect();
}
