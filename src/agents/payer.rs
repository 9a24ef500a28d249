//! Making an agent pay with the account's key, whatever else it is signed in to.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::Scratch;
use crate::store::Env;

/// The variable that holds the account's key for cuer's own commands and plugins.
pub const SECRET_VARIABLE: &str = "CUER_SECRET";

/// Environment variables, by name.
pub type Variables = BTreeMap<String, String>;

/// How an agent finds its key and its provider's address.
pub struct Payment {
    /// Where it looks for an API key, given the model.
    pub key_variables: fn(model: Option<&str>) -> Vec<String>,
    /// Where it looks for its provider's address, if a variable can set that.
    pub base_url_variable: Option<&'static str>,
    /// The variables that its own settings give it in this directory, whatever its environment has.
    pub configured_variables: fn(&Env, &Path) -> Variables,
    /// Overrules its stored logins and its settings. No key may go into an argument or a file.
    pub impose: fn(&mut Command, &Payer) -> Result<()>,
}

/// Who is to pay for one run of an agent. The agent's environment is already in line with it.
pub struct Payer<'a> {
    pub key: Option<&'a str>,
    /// The variable that the user keeps the key in.
    pub key_variable: Option<&'a str>,
    pub model: Option<&'a str>,
    pub base_url: Option<&'a str>,
    /// The variables that must not take effect, even if the agent's settings have them.
    pub overruled: &'a [&'static str],
    /// What `Payment::configured_variables` found.
    pub configured: &'a Variables,
    pub env: &'a Env,
    pub scratch: &'a Scratch,
}

impl Payer<'_> {
    /// For agents that have many providers, the one whose key it is: the model's, or else the one
    /// that the key's variable names.
    pub(super) fn provider(&self) -> Option<String> {
        if let Some(provider) = provider_of_model(self.model) {
            return Some(provider.to_owned());
        }
        Some(match self.key_variable?.strip_suffix("_API_KEY")? {
            "GEMINI" | "GOOGLE_GENERATIVE_AI" => "google".to_owned(),
            name => name.to_lowercase().replace('_', "-"),
        })
    }
}

/// For agents that name a model as `provider/model`.
pub(super) fn key_of_provider(model: Option<&str>) -> Vec<String> {
    match provider_of_model(model) {
        None => Vec::new(),
        Some("google") => vec![
            "GEMINI_API_KEY".into(),
            "GOOGLE_GENERATIVE_AI_API_KEY".into(),
        ],
        Some(provider) => vec![format!(
            "{}_API_KEY",
            provider.to_uppercase().replace('-', "_")
        )],
    }
}

fn provider_of_model(model: Option<&str>) -> Option<&str> {
    model?.split_once('/').map(|(provider, _)| provider)
}
