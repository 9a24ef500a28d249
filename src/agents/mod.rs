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
mod presence;
mod refusal;
mod request;
mod scratch;
mod sieve;
mod timeline;
mod tokens;
mod usage;

pub use billing::{Billing, Terms, is_local};
pub use claude::AGENT as CLAUDE;
pub use claude::payment::KEY_HELPER as CLAUDE_KEY_HELPER;
pub use findings::{Findings, Replies, Thread};
pub use headless::{Access, Brief, Headless, Job, Report, ReportedUsage};
pub use hook::{Hook, Installation, refuse_prompt};
pub use log::{Folder, Format, LONGEST_ROW, Logs, Outline, Rows, decode, has_counts};
pub use payer::{Payer, Payment, SECRET_VARIABLE, Variables};
pub use presence::{Evidence, Interrupt, Link, PidFiles, Presence, Search};
pub use refusal::Refusal;
pub use request::{FormerId, Reading, Request, RequestId};
pub use scratch::Scratch;
pub use sieve::Sieve;
pub use timeline::{Clock, Correction};
pub use tokens::{Logged, Tokens};
pub use usage::AnthropicUsage;

use crate::ids::AgentId;

pub static ALL: [&Agent; 5] = [
    &claude::AGENT,
    &codex::AGENT,
    &opencode::AGENT,
    &pi::AGENT,
    &gemini::AGENT,
];

/// Agents that keep no log to meter, and their programs.
pub const UNMETERED: [(&str, &str); 1] = [("antigravity", "agy")];

pub struct Agent {
    pub id: AgentId,
    pub title: &'static str,
    /// Its name as the provider of an account.
    pub provider: &'static str,
    pub logs: Logs,
    pub presence: Presence,
    pub hook: Option<Hook>,
    pub headless: Headless,
}

impl Agent {
    /// What its user types to start it.
    pub fn program(&self) -> &'static str {
        self.id.0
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
        format!(
            "`{name}` is not one of {}",
            crate::text::join(ALL.map(|agent| agent.id), ", ")
        )
    })
}

/// Whether the user's other sessions may depend on the process, whoever happened to start it.
pub fn is_shared_service(process: &crate::platform::Process) -> bool {
    let is_service = |agent: &&Agent| {
        process.runs(agent.program()) && (agent.presence.is_shared_service)(process)
    };
    process.is_multiplexer() || ALL.iter().any(is_service)
}
