//! OpenCode's key. In both majors a stored login beats the environment.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;

use super::inline_config;
use super::version::Major;
use crate::agents::payer::{key_of_provider, scratch_directory};
use crate::agents::{Payer, Payment, SECRET_VARIABLE, Variables};

pub const PAYMENT: Payment = Payment {
    key_variables: key_of_provider,
    base_url_variable: None,
    configured_variables: |_, _| Variables::new(),
    impose,
};

fn impose(command: &mut Command, payer: &Payer) -> Result<Option<TempDir>> {
    let Some(key) = payer.key else { return Ok(None) };
    match Major::installed(payer.env) {
        Major::One => {
            let mut logins = json!({});
            if let Some(provider) = payer.provider() {
                logins[provider] = json!({ "type": "api", "key": key });
            }
            // It stands in for the whole file of logins.
            command.env("OPENCODE_AUTH_CONTENT", logins.to_string());
            Ok(None)
        }
        // Its logins are in the database that it also logs to, so only a plugin can keep it from them.
        Major::Two => {
            let plugin = scratch_directory()?;
            fs::write(plugin.path().join("index.js"), include_str!("payment.js"))?;
            let entry = json!({ "package": plugin.path(), "options": { "provider": payer.provider() } });
            inline_config::append(command, payer.env, "plugins", vec![entry])?;
            command.env(SECRET_VARIABLE, key);
            Ok(Some(plugin))
        }
    }
}
