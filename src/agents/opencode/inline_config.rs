//! The configuration that OpenCode 2 takes from a variable, and reads after the user's files.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::agents::Scratch;
use crate::store::Env;

const VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

/// Adds to one of its lists, and keeps whatever the user or an earlier call has put there.
pub fn append(command: &mut Command, env: &Env, list: &str, items: Vec<Value>) -> Result<()> {
    let earlier = command
        .get_envs()
        .find(|(name, _)| *name == VARIABLE)
        .and_then(|(_, value)| value?.to_str());
    let text = earlier.or(env.text(VARIABLE)).unwrap_or("{}");
    // The parser's message could quote a key.
    let mut config: Map<String, Value> = serde_json::from_str(text)
        .ok()
        .with_context(|| format!("{VARIABLE} is not a plain JSON object"))?;
    let entries = config.entry(list).or_insert(json!([])).as_array_mut();
    entries
        .with_context(|| format!("`{list}` in {VARIABLE} is not a list"))?
        .extend(items);
    command.env(VARIABLE, Value::from(config).to_string());
    Ok(())
}

/// A plugin that is loaded for one run.
pub struct Plugin {
    pub name: &'static str,
    pub source: &'static str,
    pub options: Value,
}

impl Plugin {
    pub fn load(self, command: &mut Command, env: &Env, scratch: &Scratch) -> Result<()> {
        let folder = scratch.folder(self.name)?;
        fs::write(folder.join("index.js"), self.source)?;
        append(
            command,
            env,
            "plugins",
            vec![json!({ "package": folder, "options": self.options })],
        )
    }
}
