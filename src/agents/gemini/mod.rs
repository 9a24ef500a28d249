//! Gemini CLI.

mod log;

use std::process::Command;

use serde_json::Value;

use super::headless::{simple_commands, text};
use super::hook::plain_halt;
use super::{
    Access, Agent, Brief, Evidence, Headless, Hook, Installation, Job, Link, Presence, Report, Search,
};
use crate::process::Process;

pub static AGENT: Agent = Agent {
    name: "gemini",
    title: "Gemini CLI",
    provider: "gemini-cli",
    logs: log::LOGS,
    presence: Presence {
        is_server: |process| process.has_argument(&["--acp", "--experimental-acp"]),
        link: |search| search.by_open_log().or_else(|| by_arguments(search)),
        needs_hook: true,
        interrupt: None,
    },
    hook: Some(Hook {
        event: "BeforeTool",
        file: |env| Some(log::root(env)?.join("settings.json")),
        installation: Installation::Setting,
        halt: plain_halt,
    }),
    headless: Headless {
        key_variables: |_| vec!["GEMINI_API_KEY".into()],
        base_url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        takes_session: true,
        configure,
        hear,
        // It exits with the status, modulo 256.
        status_of_exit: |code| u64::try_from(code + 256).ok().filter(|status| *status >= 400),
    },
};

/// The launcher and the child that does the work have the same arguments. This finds the launcher.
fn by_arguments<'a>(search: &Search<'a, '_>) -> Option<Link<'a>> {
    let names_session = |process: &Process| {
        let words: Vec<_> = process.arguments.iter().flat_map(|argument| argument.splitn(2, '=')).collect();
        process.runs(AGENT.name)
            && words
                .windows(2)
                .any(|pair| matches!(pair, ["--session-id" | "--resume" | "-r", id] if *id == search.session))
    };
    search.only(Evidence::Arguments, |process| {
        names_session(process) && !search.table.parent(process).is_some_and(names_session)
    })
}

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
