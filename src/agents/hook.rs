//! How an agent asks cuer before each tool call.

use std::path::PathBuf;

use serde_json::Value;

use crate::store::Env;

pub struct Hook {
    /// The `hook_event_name` of its input, which tells one agent's call from another's.
    pub event: &'static str,
    pub file: fn(&Env) -> Option<PathBuf>,
    pub installation: Installation,
    /// The answer that ends the turn.
    pub halt: fn(reason: &str) -> Value,
}

pub enum Installation {
    /// An entry under `hooks.<event>` in the agent's settings.
    Setting,
    /// A file of its own, in which `COMMAND` stands for the command as a JSON string.
    Extension(&'static str),
}

pub(super) fn plain_halt(reason: &str) -> Value {
    serde_json::json!({ "continue": false, "stopReason": reason })
}
