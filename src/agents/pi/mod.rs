//! Pi. It asks no permission: the list of its tools is the only limit.

mod headless;
mod log;
mod payment;
mod places;

use super::hook::plain_halt;
use super::{Agent, Hook, Installation, Presence};
use crate::ids::AgentId;

pub static AGENT: Agent = Agent {
    id: AgentId("pi"),
    program: "pi",
    title: "Pi",
    provider: "pi",
    logs: log::LOGS,
    presence: Some(Presence {
        is_server: |_| false,
        is_shared_service: |_| false,
        link: |search| {
            search
                .by_open_log()
                .or_else(|| search.by_tool_child("PI_SESSION_ID"))
        },
        needs_hook: true,
        interrupt: None,
    }),
    hook: Some(Hook {
        tool_event: "tool_call",
        prompt_event: "input",
        file: |env| Some(log::agent_dir(env)?.join("extensions/cuer.js")),
        installation: Installation::Extension(include_str!("extension.js")),
        halt: plain_halt,
    }),
    headless: Some(headless::HEADLESS),
};
