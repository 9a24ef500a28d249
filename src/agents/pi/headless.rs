//! Driving Pi with nobody watching.

use std::process::Command;

use serde_json::Value;

use crate::agents::headless::{key_of_provider, text};
use crate::agents::{Access, Brief, Headless, Job, Report};

pub const HEADLESS: Headless = Headless {
    key_variables: key_of_provider,
    base_url_variable: None,
    takes_session: true,
    configure,
    hear,
    status_of_exit: |_| None,
};

fn configure(command: &mut Command, brief: &Brief) {
    command
        .args(["-p", "--mode", "json", "--no-approve", "--session-id", brief.session])
        .args(brief.model_flag());
    command.args::<&[&str], _>(match brief.job {
        Job::Plan => &[
            "--no-tools",
            "--no-skills",
            "--no-context-files",
            "--system-prompt",
            "Answer with one JSON object.",
        ],
        Job::Work { access: Access::Edit, .. } => &["--tools", "read,edit,write,grep,find,ls"],
        Job::Work { .. } => &["--tools", "read,edit,write,grep,find,ls,bash"],
    });
}

fn hear(report: &mut Report, event: &Value) {
    let message = &event["message"];
    if event["type"] == "message_end" && message["role"] == "assistant" {
        report.answer = message["content"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|block| block["text"].as_str())
            .collect();
        (report.finished, report.error) = (message["stopReason"] == "stop", text(&message["errorMessage"]));
    }
    let result = event["result"]["content"][0]["text"].as_str().unwrap_or_default();
    if event["type"] == "tool_execution_end" && result.starts_with("Tool ") && result.ends_with(" not found")
    {
        report.denied.extend(text(&event["toolName"]));
    }
}
