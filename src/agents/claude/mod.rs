//! Claude Code.

mod headless;
mod identity;
mod log;
pub(super) mod payment;
mod places;
mod row;
mod unmarked;

use serde::Deserialize;
use serde_json::{Value, json};

use super::hook::plain_halt;
use super::{Agent, Evidence, Hook, Installation, Link, Presence, ProcessSearch};
use crate::ids::AgentId;
use crate::platform::{self, Identity};

pub static AGENT: Agent = Agent {
    id: AgentId("claude"),
    program: "claude",
    title: "Claude Code",
    provider: "claude-code",
    logs: log::LOGS,
    presence: Some(Presence {
        is_server: |process| process.arguments.get(1).is_some_and(|first| first == "mcp"),
        is_shared_service: |_| false,
        // A background command keeps its session's id after `/clear`, so a tool child is no proof here.
        link: |search| by_pid_file(search).or_else(|| search.by_open_log()),
        needs_hook: false,
        interrupt: None,
    }),
    hook: Some(Hook {
        tool_event: "PreToolUse",
        prompt_event: "UserPromptSubmit",
        file: |env| Some(places::config_dir(env)?.join("settings.json")),
        installation: Installation::Setting,
        halt,
    }),
    headless: Some(headless::HEADLESS),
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

fn by_pid_file<'a>(search: &ProcessSearch<'a, '_>) -> Option<Link<'a>> {
    let files = search.pid_files.texts_in(search.root?.join("sessions"));
    let link = |file: PidFile| {
        let is_same = file.session_id == search.session
            && file
                .pid_domain
                .is_none_or(|domain| domain.ends_with(&platform::namespace()))
            && file.proc_start.to_string().trim_matches('"')
                == Identity::of(file.pid)?.started.to_string();
        let is_idle = file.status.is_some_and(|status| status != "busy");
        is_same.then_some(Link {
            process: search.table.get(file.pid)?,
            evidence: Evidence::PidFile,
            is_idle,
        })
    };
    let files = files.iter().filter(|text| text.contains(search.session));
    let links = files
        .filter_map(|text| serde_json::from_str(text).ok())
        .filter_map(link);
    // One session can be open in two terminals. Only a single busy one is known to be the spender.
    let (idle, mut busy): (Vec<_>, Vec<_>) = links.partition(|link| link.is_idle);
    if busy.len() > 1 {
        None
    } else {
        busy.pop().or(idle.into_iter().next())
    }
}

/// Ending the turn alone still runs the tool, and denying the tool alone lets the loop go on.
fn halt(reason: &str) -> Value {
    let mut answer = plain_halt(reason);
    answer["hookSpecificOutput"] = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
    answer
}
