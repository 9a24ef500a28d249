//! Pi's key.
//!
//! A login in its `auth.json` beats the environment, and its `--api-key` would show in the process
//! list. So it is given a directory of links to all of the user's own, except for that one file.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::log::agent_dir;
use crate::agents::payer::key_of_provider;
use crate::agents::{Payer, Payment, SECRET_VARIABLE, Variables};

pub const PAYMENT: Payment = Payment {
    key_variables: key_of_provider,
    base_url_variable: None,
    configured_variables: |_, _| Variables::new(),
    impose,
};

/// Where Pi keeps logins, and where it used to.
const LOGIN_FILES: [&str; 2] = ["auth.json", "oauth.json"];
/// Pi makes these when it first needs them, and they must outlast the run.
const LASTING_FOLDERS: [&str; 2] = ["sessions", "bin"];

fn impose(command: &mut Command, payer: &Payer) -> Result<()> {
    let Some(key) = payer.key else { return Ok(()) };
    let Some(own) = agent_dir(payer.env) else {
        return Ok(());
    };
    let linked = payer.scratch.folder("pi")?;
    link_all_but_logins(&own, &linked)
        .with_context(|| format!("cannot link to {}", own.display()))?;
    let mut logins = json!({});
    if let Some(provider) = payer.provider()
        && !has_own_gateway(&own, &provider)
    {
        // Pi reads the variable, so the file holds only its name.
        logins[provider] = json!({ "type": "api_key", "key": format!("${SECRET_VARIABLE}") });
        command.env(SECRET_VARIABLE, key);
    }
    fs::write(linked.join("auth.json"), logins.to_string())?;
    command.env("PI_CODING_AGENT_DIR", linked);
    Ok(())
}

fn link_all_but_logins(own: &Path, linked: &Path) -> Result<()> {
    for folder in LASTING_FOLDERS {
        fs::create_dir_all(own.join(folder))?;
    }
    for entry in fs::read_dir(own)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // A link to another Pi's lock would look like a lock that is never released.
        if !LOGIN_FILES.contains(&name.as_str()) && !name.ends_with(".lock") {
            symlink(entry.path(), linked.join(entry.file_name()))?;
        }
    }
    Ok(())
}

/// Whether `models.json` gives the provider an address with its own key. No other key may go there.
fn has_own_gateway(own: &Path, provider: &str) -> bool {
    let Ok(text) = fs::read_to_string(own.join("models.json")) else {
        return false;
    };
    // Pi allows comments in it. What cannot be read here is left as it is.
    let Ok(models) = serde_json::from_str::<Value>(&text) else {
        return true;
    };
    let entry = &models["providers"][provider];
    entry["baseUrl"].is_string() && entry["apiKey"].is_string()
}
