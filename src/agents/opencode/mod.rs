//! OpenCode.

mod database;
mod headless;
mod log;
mod message;
mod trace;

use super::hook::plain_halt;
use super::{Agent, Hook, Installation, Presence};

pub static AGENT: Agent = Agent {
    name: "opencode",
    title: "OpenCode",
    provider: "opencode",
    logs: log::LOGS,
    presence: Presence {
        is_server: |process| {
            process.arguments.get(1).is_some_and(|first| ["serve", "web", "acp"].contains(&first.as_str()))
        },
        is_shared_service: |_| false,
        link: trace::link,
        // The trace is undocumented, and can be followed on Linux alone.
        needs_hook: true,
        interrupt: None,
    },
    hook: Some(Hook {
        tool_event: "tool.execute.before",
        prompt_event: "chat.message",
        file: |env| Some(env.path_or_home("XDG_CONFIG_HOME", ".config")?.join("opencode/plugins/cuer.js")),
        installation: Installation::Extension(include_str!("plugin.js")),
        halt: plain_halt,
    }),
    headless: headless::HEADLESS,
};
