//! Claude Code's key and address.
//!
//! The `env` of its settings beats its environment, and `--settings` beats both.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::agents::{Payer, Payment, SECRET_VARIABLE, Variables};
use crate::store::Env;

const KEY: &str = "ANTHROPIC_API_KEY";
const ADDRESS: &str = "ANTHROPIC_BASE_URL";
/// A setting that supplies a key, and so is treated as one more variable.
pub const KEY_HELPER: &str = "apiKeyHelper";

pub const PAYMENT: Payment = Payment {
    key_variables: |_| vec![KEY.into()],
    base_url_variable: Some(ADDRESS),
    configured_variables,
    impose,
};

/// The part of a settings file that bears on who pays.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    env: Map<String, Value>,
    api_key_helper: Option<String>,
}

fn configured_variables(env: &Env, directory: &Path) -> Variables {
    let weakest_first = [
        env.path_or_home("CLAUDE_CONFIG_DIR", "")
            .map(|folder| folder.join(".claude.json")),
        env.path_or_home("CLAUDE_CONFIG_DIR", ".claude")
            .map(|folder| folder.join("settings.json")),
        Some(directory.join(".claude/settings.json")),
        main_checkout(directory).map(|checkout| checkout.join(".claude/settings.local.json")),
        Some(directory.join(".claude/settings.local.json")),
    ];
    let mut variables = Variables::new();
    for settings in weakest_first.iter().flatten().filter_map(|file| read(file)) {
        for (name, value) in settings.env {
            let text = match value {
                Value::String(text) => text,
                other => other.to_string(),
            };
            variables.insert(name, text);
        }
        if let Some(helper) = settings.api_key_helper {
            variables.insert(KEY_HELPER.to_owned(), helper);
        }
    }
    variables
}

/// In a linked worktree, Claude Code also takes the local settings of the main checkout.
fn main_checkout(directory: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(directory.join(".git")).ok()?;
    let git_directory = directory.join(link.strip_prefix("gitdir:")?.trim());
    let repository = git_directory
        .ancestors()
        .find(|folder| folder.ends_with(".git"))?;
    repository.parent().map(Path::to_owned)
}

fn read(file: &Path) -> Option<Settings> {
    let text = fs::read_to_string(file).ok()?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}

fn impose(command: &mut Command, payer: &Payer) -> Result<()> {
    let mut settings = Map::new();
    let mut variables = Map::new();
    let mut is_key_hidden = false;
    for &name in payer.overruled {
        if !payer.configured.contains_key(name) {
            continue;
        }
        if name == KEY_HELPER {
            settings.insert(name.into(), json!(""));
        } else {
            variables.insert(name.into(), json!(""));
        }
        // Blanking a variable also blanks the account's key, if that is where it is.
        let mut given = command.get_envs();
        is_key_hidden |= given.any(|(given, value)| given == name && value.is_some());
    }
    if is_key_hidden && let Some(key) = payer.key {
        command.env(SECRET_VARIABLE, key);
        let helper = format!("printenv {SECRET_VARIABLE}");
        settings.insert(KEY_HELPER.into(), json!(helper));
    }
    if let Some(url) = payer.base_url
        && payer.configured.contains_key(ADDRESS)
    {
        variables.insert(ADDRESS.into(), json!(url));
    }
    if settings.is_empty() && variables.is_empty() {
        return Ok(());
    }
    let has_own_flag = command
        .get_args()
        .any(|argument| argument.to_string_lossy().starts_with("--settings"));
    ensure!(
        !has_own_flag,
        "Claude Code's settings name another key or address than the account's, and cuer cannot \
         overrule them while the account has `--agent-arg --settings`"
    );
    settings.insert("env".into(), variables.into());
    command
        .arg("--settings")
        .arg(Value::from(settings).to_string());
    Ok(())
}
