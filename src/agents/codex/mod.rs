//! Codex CLI. No hook of its can halt a turn.

mod counts;
mod daemon;
mod headless;
mod log;
mod row;

use super::{Agent, Presence};
use crate::ids::AgentId;

pub static AGENT: Agent = Agent {
    id: AgentId("codex"),
    program: "codex",
    title: "Codex",
    provider: "codex",
    logs: log::LOGS,
    presence: Some(Presence {
        is_server: |process| process.has_argument(&["app-server", "mcp-server"]),
        is_shared_service: |process| process.has_argument(&["--managed-daemon", "pid-update-loop"]),
        link: |search| {
            search
                .by_open_log()
                .or_else(|| search.by_tool_child("CODEX_THREAD_ID"))
        },
        needs_hook: false,
        interrupt: Some(daemon::interrupt),
    }),
    hook: None,
    headless: Some(headless::HEADLESS),
};
