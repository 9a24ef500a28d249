//! OpenCode's key. In both majors a stored login beats the environment.

use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::inline_config::Plugin;
use super::version::Major;
use crate::agents::payer::key_of_provider;
use crate::agents::{Payer, Payment, SECRET_VARIABLE, Variables};

pub const PAYMENT: Payment = Payment {
    key_variables: key_of_provider,
    base_url_variable: None,
    configured_variables: |_, _| Variables::new(),
    impose,
};

fn impose(command: &mut Command, payer: &Payer) -> Result<()> {
    let Some(key) = payer.key else { return Ok(()) };
    match Major::installed(payer.env) {
        Major::One => {
            let mut logins = json!({});
            if let Some(provider) = payer.provider() {
                logins[provider] = json!({ "type": "api", "key": key });
            }
            // It stands in for the whole file of logins.
            command.env("OPENCODE_AUTH_CONTENT", logins.to_string());
            Ok(())
        }
        // Its logins are in the database that it logs to, so only a plugin can keep it from them.
        Major::Two => {
            command.env(SECRET_VARIABLE, key);
            let plugin = Plugin {
                name: "payment",
                source: include_str!("payment.js"),
                options: json!({ "provider": payer.provider() }),
            };
            plugin.load(command, payer.env, payer.scratch)
        }
    }
}
