//! Gemini CLI.

mod headless;
mod log;
mod payment;

use super::hook::plain_halt;
use super::{Agent, Evidence, Hook, Installation, Link, Presence, ProcessSearch};
use crate::ids::AgentId;
use crate::platform::Process;

pub static AGENT: Agent = Agent {
    id: AgentId("gemini"),
    program: "gemini",
    title: "Gemini CLI",
    provider: "gemini-cli",
    logs: log::LOGS,
    presence: Some(Presence {
        is_server: |process| process.has_argument(&["--acp", "--experimental-acp"]),
        is_shared_service: |_| false,
        link: |search| search.by_open_log().or_else(|| by_arguments(search)),
        needs_hook: true,
        interrupt: None,
    }),
    hook: Some(Hook {
        tool_event: "BeforeTool",
        prompt_event: "BeforeAgent",
        file: |env| Some(log::root(env)?.join("settings.json")),
        installation: Installation::Setting,
        halt: plain_halt,
    }),
    headless: Some(headless::HEADLESS),
};

const SESSION_FLAGS: [&str; 3] = ["--session-id", "--resume", "-r"];

/// The launcher and the child that does the work have the same arguments. This finds the launcher.
fn by_arguments<'a>(search: &ProcessSearch<'a, '_>) -> Option<Link<'a>> {
    let names_session = |process: &Process| {
        let words: Vec<_> = process
            .arguments
            .iter()
            .flat_map(|argument| argument.splitn(2, '='))
            .collect();
        let names_it =
            |pair: &[&str]| SESSION_FLAGS.contains(&pair[0]) && pair[1] == search.session;
        process.runs(AGENT.program) && words.windows(2).any(names_it)
    };
    search.only(Evidence::Arguments, |process| {
        names_session(process) && !search.table.parent(process).is_some_and(names_session)
    })
}
