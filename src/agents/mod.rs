//! All that cuer knows of each agent: its logs, its processes, its hook and its command line.

mod claude;
mod codex;
mod gemini;
mod opencode;
mod pi;

mod billing;
mod findings;
mod headless;
mod hook;
mod log;
mod payer;
mod position;
mod presence;
#[cfg(test)]
mod reader_fixture;
mod report;
mod request;
mod scratch;
mod sieve;
mod timeline;
mod tokens;
mod usage;

pub use billing::{Billing, Terms, is_local};
pub use claude::AGENT as CLAUDE;
pub use claude::payment::KEY_HELPER as CLAUDE_KEY_HELPER;
pub use findings::{Activity, Findings, Replies, Thread};
pub use headless::{Access, Headless, LaunchOptions, Purpose};
pub use hook::{Hook, Installation, refuse_prompt};
pub use log::{
    Folder, LONGEST_ROW, LineReader, LogFormat, Logs, OpenLines, Outline, UNKNOWN_MODEL, decode,
    has_counts,
};
pub use payer::{Payer, Payment, SECRET_VARIABLE, Variables};
pub use position::{Correction, Placement, Position};
pub use presence::{Evidence, Interrupt, Link, PidFiles, Presence, ProcessSearch};
pub use report::{AgentReport, ReportedUsage, token_count};
pub use request::{FormerId, Reading, Request, RequestId};
pub use scratch::Scratch;
pub use sieve::Sieve;
pub use timeline::LogClock;
pub use tokens::{Logged, Tokens};
pub use usage::AnthropicUsage;

use crate::ids::AgentId;
use crate::platform::Process;
use crate::text::join;

/// Every agent that cuer can meter.
pub static ALL: [&Agent; 5] = [
    &claude::AGENT,
    &codex::AGENT,
    &opencode::AGENT,
    &pi::AGENT,
    &gemini::AGENT,
];

/// Agents that keep no log to meter, and their programs.
pub const UNMETERED: [(&str, &str); 1] = [("antigravity", "agy")];

/// A coding agent. Only its logs are required, and each other part adds something that cuer can do.
pub struct Agent {
    /// Its name in session keys, flags and records.
    pub id: AgentId,
    /// What its user types to start it.
    pub program: &'static str,
    /// Its name in a sentence.
    pub title: &'static str,
    /// Its name as the provider of an account.
    pub provider: &'static str,
    /// How to meter it.
    pub logs: Logs,
    /// How to prove which process is a session's, so that it can be stopped.
    pub presence: Option<Presence>,
    /// How to halt it before a tool call.
    pub hook: Option<Hook>,
    /// How to give it work. Without this, it is not offered as a provider.
    pub headless: Option<Headless>,
}

impl Agent {
    /// The session's own process, if the agent leaves proof of it.
    pub fn link<'a>(&self, search: &ProcessSearch<'a, '_>) -> Option<Link<'a>> {
        (self.presence.as_ref()?.link)(search)
    }

    /// Whether only the hook can tell the process of a session that the user starts plainly.
    pub fn needs_hook(&self) -> bool {
        let presence = self.presence.as_ref();
        presence.is_none_or(|presence| presence.needs_hook)
    }

    /// Whether one of its processes hosts sessions for others, and so must never be signalled.
    pub fn is_server(&self, process: &Process) -> bool {
        let presence = self.presence.as_ref();
        presence.is_some_and(|presence| (presence.is_server)(process))
    }

    /// How to end one turn that its server hosts.
    pub fn interrupt(&self) -> Option<Interrupt> {
        self.presence.as_ref()?.interrupt
    }

    fn is_shared_service(&self, process: &Process) -> bool {
        let presence = self.presence.as_ref();
        process.runs(self.program)
            && presence.is_some_and(|presence| (presence.is_shared_service)(process))
    }
}

/// By its own name, or by its provider's.
pub fn named(name: &str) -> Option<&'static Agent> {
    ALL.into_iter()
        .find(|agent| agent.id.0 == name || agent.provider == name)
}

/// As `named`, for what a user typed.
pub fn parse(name: &str) -> Result<&'static Agent, String> {
    named(name).ok_or_else(|| {
        let known = join(ALL.map(|agent| agent.id), ", ");
        format!("`{name}` is not one of {known}")
    })
}

/// Whether the user's other sessions may depend on the process, whoever happened to start it.
pub fn is_shared_service(process: &Process) -> bool {
    process.is_multiplexer() || ALL.iter().any(|agent| agent.is_shared_service(process))
}
