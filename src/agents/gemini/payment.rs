//! Gemini CLI's key and address.
//!
//! Its settings choose how it signs in, and a `.env` file fills in unset variables.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::agents::{Payer, Payment, Variables};
use crate::store::Env;

const VERTEX_KEY: &str = "GOOGLE_API_KEY";
const VERTEX_SWITCH: &str = "GOOGLE_GENAI_USE_VERTEXAI";

pub const PAYMENT: Payment = Payment {
    key_variables: |_| vec!["GEMINI_API_KEY".into()],
    base_url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
    configured_variables,
    impose,
};

fn home(env: &Env) -> Option<PathBuf> {
    env.path_or_home("GEMINI_CLI_HOME", "")
}

/// It loads the nearest `.env` file, and no other.
fn configured_variables(env: &Env, directory: &Path) -> Variables {
    let folders = directory.ancestors().map(Path::to_owned).chain(home(env));
    let mut files = folders.flat_map(|folder| [folder.join(".gemini/.env"), folder.join(".env")]);
    let text = files
        .find_map(|file| fs::read_to_string(file).ok())
        .unwrap_or_default();
    text.lines()
        .filter_map(assignment)
        .filter(|(name, _)| name.starts_with("GEMINI_") || name.starts_with("GOOGLE_"))
        .filter(|(name, _)| env.text(name).is_none())
        .collect()
}

/// `export NAME="value" # comment`, of which only the name and the value are required.
fn assignment(line: &str) -> Option<(String, String)> {
    let (name, rest) = line.trim().trim_start_matches("export ").split_once('=')?;
    let value = rest.split('#').next()?.trim().trim_matches(['"', '\'']);
    Some((name.trim().to_owned(), value.to_owned()))
}

fn impose(command: &mut Command, payer: &Payer) -> Result<()> {
    for &name in payer.overruled {
        let is_removed = command
            .get_envs()
            .any(|(set, value)| set == name && value.is_none());
        if is_removed {
            // A variable that is empty, unlike one that is unset, is not loaded from `.env`.
            command.env(name, "");
        }
    }
    if payer.key.is_some() {
        let method = if is_for_vertex(payer) {
            "vertex-ai"
        } else {
            "gemini-api-key"
        };
        command.env("GEMINI_CLI_AUTH_OVERRIDE", method);
    }
    Ok(())
}

/// Vertex's variable often holds a key for the Gemini API, so the user must have chosen Vertex too.
fn is_for_vertex(payer: &Payer) -> bool {
    let switch = payer
        .configured
        .get(VERTEX_SWITCH)
        .map(String::as_str)
        .or(payer.env.text(VERTEX_SWITCH));
    let is_chosen =
        switch == Some("true") || selected_method(payer.env).as_deref() == Some("vertex-ai");
    is_chosen && payer.key_variable == Some(VERTEX_KEY) && payer.base_url.is_none()
}

fn selected_method(env: &Env) -> Option<String> {
    let text = fs::read(home(env)?.join(".gemini/settings.json")).ok()?;
    let settings: Value = serde_json::from_slice(&text).ok()?;
    settings["security"]["auth"]["selectedType"]
        .as_str()
        .map(str::to_owned)
}
