//! Where an account's secret is. The store knows the place, never the value.

use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use keyring::Entry;
use serde::{Deserialize, Serialize};

use crate::platform;
use crate::random;
use crate::store::{Env, named_enum};

const SERVICE: &str = "cuer";
/// Long enough to unlock a password manager.
const PATIENCE: Duration = Duration::from_mins(2);

named_enum! {
    pub enum Place {
        Keychain = "keychain",
        Env = "env",
        Command = "command",
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Source {
    pub secret: Option<Place>,
    pub hint: Option<String>,
    /// The variable that holds it, or that it was copied from. An agent gets it under the same name.
    pub secret_env: Option<String>,
    pub secret_command: Option<String>,
    pub keychain_entry: Option<String>,
}

impl Source {
    pub fn in_keychain(value: &str, secret_env: Option<String>) -> Result<Self> {
        let name = random::id();
        entry(&name)?.set_password(value)?;
        Ok(Self {
            secret: Some(Place::Keychain),
            hint: hint(value),
            secret_env,
            keychain_entry: Some(name),
            ..Self::default()
        })
    }

    pub fn in_variable(name: &str, value: Option<&str>) -> Self {
        Self {
            secret: Some(Place::Env),
            hint: value.and_then(hint),
            secret_env: Some(name.to_owned()),
            ..Self::default()
        }
    }

    pub fn from_command(command: &str) -> Self {
        Self {
            secret: Some(Place::Command),
            secret_command: Some(command.to_owned()),
            ..Self::default()
        }
    }

    pub fn fetch(&self, env: &Env) -> Result<Option<String>> {
        let value = match self {
            Self {
                secret: Some(Place::Keychain),
                keychain_entry: Some(name),
                ..
            } => entry(name)
                .and_then(|entry| Ok(entry.get_password()?))
                .context("the keychain did not give it")?,
            Self {
                secret: Some(Place::Env),
                secret_env: Some(name),
                ..
            } => env
                .text(name)
                .with_context(|| format!("{name} is not set"))?
                .to_owned(),
            Self {
                secret_command: Some(command),
                ..
            } => first_line_of(command).context("its --secret-command failed")?,
            _ => return Ok(None),
        };
        cleaned(&value).map(Some)
    }

    pub fn erase(&self) -> Result<()> {
        match self
            .keychain_entry
            .as_deref()
            .map(entry)
            .transpose()?
            .map(|entry| entry.delete_credential())
        {
            None | Some(Ok(()) | Err(keyring::Error::NoEntry)) => Ok(()),
            Some(Err(error)) => Err(error.into()),
        }
    }
}

pub fn cleaned(value: &str) -> Result<String> {
    let value = value.trim_start_matches('\u{feff}').trim();
    ensure!(!value.is_empty(), "the secret is empty");
    ensure!(
        !value.contains(char::is_control),
        "the secret has a line break or a control character inside it"
    );
    Ok(value.to_owned())
}

/// Of a short secret, four characters would be too much of it.
fn hint(value: &str) -> Option<String> {
    let shown = value
        .char_indices()
        .rev()
        .nth(3)
        .filter(|_| value.len() >= 12)
        .map_or("", |(start, _)| &value[start..]);
    Some(format!("••••{shown}"))
}

fn entry(name: &str) -> Result<Entry> {
    Entry::store_status()
        .as_ref()
        .map_err(|cause| anyhow!("there is no keychain ({cause})"))?;
    Ok(Entry::new(SERVICE, name)?)
}

pub fn check_keychain() -> Result<()> {
    match entry("probe")?.get_password() {
        Ok(_) | Err(keyring::Error::NoEntry) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

fn first_line_of(command: &str) -> Result<String> {
    let mut child = platform::shell(command)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()?;
    platform::await_briefly(&mut child, PATIENCE)?;
    // One read, since an agent that the password manager started may keep the pipe open.
    let mut output = vec![0; 64 << 10];
    let length = child
        .stdout
        .take()
        .context("it has no output")?
        .read(&mut output)?;
    Ok(str::from_utf8(&output[..length])?
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}
