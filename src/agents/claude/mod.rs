//! Claude Code.

mod log;
mod unmarked;

use std::fs;
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use super::headless::{simple_commands, text};
use super::hook::plain_halt;
use super::{
    Access, Agent, Brief, Evidence, Headless, Hook, Installation, Job, Link, Presence, Report, Search,
};
use crate::process::{self, Identity};
use crate::units::Time;

pub static AGENT: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    provider: "claude-code",
    logs: log::LOGS,
    presence: Presence {
        is_server: |process| process.arguments.get(1).is_some_and(|first| first == "mcp"),
        // A background command keeps its session's id after `/clear`, so a tool child is no proof here.
        link: |search| by_pid_file(search).or_else(|| search.by_open_log()),
        needs_hook: false,
        interrupt: None,
    },
    hook: Some(Hook {
        event: "PreToolUse",
        file: |env| Some((log::LOGS.roots)(env).pop()?.join("settings.json")),
        installation: Installation::Setting,
        halt,
    }),
    headless: Headless {
        key_variables: |_| vec!["ANTHROPIC_API_KEY".into()],
        base_url_variable: Some("ANTHROPIC_BASE_URL"),
        takes_session: true,
        configure,
        hear,
        status_of_exit: |_| None,
    },
};

/// `sessions/<pid>.json`. It outlives SIGKILL, and a container may share the directory.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PidFile {
    pid: u32,
    session_id: String,
    proc_start: Value,
    pid_domain: Option<String>,
    status: Option<String>,
}

fn by_pid_file<'a>(search: &Search<'a, '_>) -> Option<Link<'a>> {
    let files = fs::read_dir(search.root?.join("sessions")).ok()?.flatten().map(|entry| entry.path());
    let link = |file: PidFile| {
        let is_same = file.session_id == search.session
            && file.pid_domain.is_none_or(|domain| domain.ends_with(&process::namespace()))
            && file.proc_start.to_string().trim_matches('"') == Identity::of(file.pid)?.started.to_string();
        let is_idle = file.status.is_some_and(|status| status != "busy");
        is_same.then_some(Link { process: search.table.get(file.pid)?, evidence: Evidence::PidFile, is_idle })
    };
    // The `.key` files beside them are private.
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    let links = files.filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok()).filter_map(link);
    // One session can be open in two terminals. Only a single busy one is known to be the spender.
    let (idle, mut busy): (Vec<_>, Vec<_>) = links.partition(|link| link.is_idle);
    if busy.len() > 1 { None } else { busy.pop().or(idle.into_iter().next()) }
}

/// Ending the turn alone still runs the tool, and denying the tool alone lets the loop go on.
fn halt(reason: &str) -> Value {
    let mut answer = plain_halt(reason);
    answer["hookSpecificOutput"] = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
    answer
}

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
