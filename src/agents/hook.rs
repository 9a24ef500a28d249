//! How an agent asks cuer before each tool call.

use std::path::PathBuf;

use serde_json::Value;

use crate::store::Env;

/// How one agent is made to ask cuer, and how cuer tells it to stop.
pub struct Hook {
    /// The `hook_event_name` of the call before each tool.
    pub tool_event: &'static str,
    /// The same for the call before a prompt is sent, which can halt a restart before it spends.
    pub prompt_event: &'static str,
    /// Where it is installed.
    pub file: fn(&Env) -> Option<PathBuf>,
    pub installation: Installation,
    /// The answer to a tool call that ends the turn.
    pub halt: fn(reason: &str) -> Value,
}

impl Hook {
    pub fn events(&self) -> [&'static str; 2] {
        [self.tool_event, self.prompt_event]
    }
}

/// Where an agent is told of the hook.
pub enum Installation {
    /// An entry under `hooks.<event>` in the agent's settings.
    Setting,
    /// A file of its own, in which `COMMAND` stands for the command as a JSON string.
    Extension(&'static str),
}

/// The answer that ends a turn, for most agents.
pub(super) fn plain_halt(reason: &str) -> Value {
    serde_json::json!({ "continue": false, "stopReason": reason })
}

/// The answer that keeps a prompt from being sent. Every agent takes the same.
pub fn refuse_prompt(reason: &str) -> Value {
    let mut answer = plain_halt(reason);
    answer["decision"] = "block".into();
    answer["reason"] = reason.into();
    answer
}
