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
        // A tool's process is no proof, since one in the background keeps its id after `/clear`.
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

impl PidFile {
    /// Whether its pid still means the process that wrote it.
    fn is_current(&self) -> bool {
        let domain = self.pid_domain.as_ref();
        if domain.is_some_and(|domain| !domain.ends_with(&platform::namespace())) {
            return false;
        }
        // It may be a number or a string.
        let written = self.proc_start.to_string();
        Identity::of(self.pid)
            .is_some_and(|running| running.started.to_string() == written.trim_matches('"'))
    }
}

fn by_pid_file<'a>(search: &ProcessSearch<'a, '_>) -> Option<Link<'a>> {
    let texts = search.pid_files.texts_in(search.root?.join("sessions"));
    let link = |file: PidFile| {
        Some(Link {
            process: search.table.get(file.pid)?,
            evidence: Evidence::PidFile,
            is_idle: file.status.is_some_and(|status| status != "busy"),
        })
    };
    let (idle, busy): (Vec<_>, Vec<_>) = texts
        .iter()
        .filter(|text| text.contains(search.session))
        .filter_map(|text| serde_json::from_str::<PidFile>(text).ok())
        .filter(|file| file.session_id == search.session && file.is_current())
        .filter_map(link)
        .partition(|link| link.is_idle);
    // One session can be open in two terminals. Only a single busy one is known to be the spender.
    match busy[..] {
        [] => idle.first().copied(),
        [only] => Some(only),
        _ => None,
    }
}

/// Ending the turn alone still runs the tool, and denying the tool alone lets the loop go on.
fn halt(reason: &str) -> Value {
    let mut answer = plain_halt(reason);
    answer["hookSpecificOutput"] = json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    });
    answer
}
