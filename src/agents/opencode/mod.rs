//! OpenCode.

mod database;
mod headless;
mod inline_config;
mod log;
mod message;
mod order;
mod payment;
mod service;
mod trace;
mod unknown_tables;
mod v1;
mod v2;
mod version;

use super::hook::plain_halt;
use super::{Agent, Hook, Installation, Presence};
use crate::ids::AgentId;
use crate::platform::Process;

pub static AGENT: Agent = Agent {
    id: AgentId("opencode"),
    program: "opencode",
    title: "OpenCode",
    provider: "opencode",
    logs: log::LOGS,
    presence: Some(Presence {
        is_server,
        is_shared_service: service::is_service,
        link: |search| {
            let by_tool_child = || search.by_tool_child("OPENCODE_SESSION_ID");
            service::link(search)
                .or_else(|| trace::link(search))
                .or_else(by_tool_child)
        },
        // The trace of OpenCode 1 can be followed on Linux alone, and 2 leaves none.
        needs_hook: true,
        interrupt: Some(service::interrupt),
    }),
    hook: Some(Hook {
        tool_event: "tool.execute.before",
        prompt_event: "chat.message",
        file: |env| {
            Some(
                env.path_or_home("XDG_CONFIG_HOME", ".config")?
                    .join("opencode/plugins/cuer.js"),
            )
        },
        installation: Installation::Extension(include_str!("plugin.js")),
        halt: plain_halt,
    }),
    headless: Some(headless::HEADLESS),
};

/// A standalone OpenCode 2 works in a child, `serve --stdio`, which serves nobody else.
fn is_server(process: &Process) -> bool {
    let serves = process
        .arguments
        .get(1)
        .is_some_and(|first| ["serve", "web", "acp"].contains(&first.as_str()));
    service::is_service(process) || serves && !process.has_argument(&["--stdio"])
}
