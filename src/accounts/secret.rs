//! Where an account's secret is. The store knows the place, never the value.

use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use keyring::Entry;
use serde::{Deserialize, Serialize};

use crate::error::Failure;
use crate::platform;
use crate::random;
use crate::store::{Env, named_enum};

/// What stands for a secret wherever one would be shown.
pub const MASK: &str = "••••";
const KEYCHAIN_SERVICE: &str = "cuer";
/// Long enough to unlock a password manager.
const COMMAND_TIMEOUT: Duration = Duration::from_mins(2);
/// As much as a pipe holds.
const COMMAND_OUTPUT_BYTES: usize = 64 << 10;
const HINT_CHARACTERS: usize = 4;
/// Of a shorter secret, a hint would give away too much.
const SHORTEST_WITH_HINT: usize = 12;

named_enum! {
    /// The kind of place that a secret is kept in.
    pub enum SecretStore {
        Keychain = "keychain",
        Env = "env",
        Command = "command",
    }
}

/// How to fetch an account's secret, if it has one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SecretSource {
    #[serde(rename = "secret")]
    pub store: Option<SecretStore>,
    /// Its last characters, by which the user can recognise it.
    pub hint: Option<String>,
    /// The variable that holds it, or that it was copied from. An agent gets it under this name.
    pub secret_env: Option<String>,
    pub secret_command: Option<String>,
    pub keychain_entry: Option<String>,
}

/// A secret, as the user gives it to an account.
pub enum NewSecret {
    Value(String),
    Variable {
        name: String,
        /// Whether to copy its value to the keychain. By default, that is done if it can be.
        keychain: Option<bool>,
    },
    Command(String),
}

impl NewSecret {
    /// Puts it in the keychain if it belongs there, and says how to fetch it.
    pub(super) fn keep(self, env: &Env) -> Result<SecretSource> {
        match self {
            Self::Value(value) => {
                SecretSource::in_keychain(&cleaned(&value)?, None).map_err(cannot_store)
            }
            Self::Variable { name, keychain } => keep_variable(&name, keychain, env),
            Self::Command(command) => Ok(SecretSource {
                store: Some(SecretStore::Command),
                secret_command: Some(command),
                ..SecretSource::default()
            }),
        }
    }
}

/// No error quotes the name, since what was typed may be the secret itself.
fn keep_variable(name: &str, keychain: Option<bool>, env: &Env) -> Result<SecretSource> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let message = "--secret-env takes the name of a variable, not its value";
        bail!(Failure::usage(message));
    }
    let value = env.text(name).map(cleaned).transpose()?;
    if keychain == Some(false) {
        return Ok(SecretSource::in_variable(name, value.as_deref()));
    }
    let Some(value) = value else {
        let message = "the variable that --secret-env names is not set";
        bail!(Failure::usage(message).hint("export it, or add --secret-store env"));
    };
    match SecretSource::in_keychain(&value, Some(name)) {
        Err(_) if keychain.is_none() => {
            env.warnings.note(format_args!(
                "no keychain can be used here, so only the name {name} is kept: \
                 set it whenever this account is used"
            ));
            Ok(SecretSource::in_variable(name, Some(&value)))
        }
        stored => stored.map_err(cannot_store),
    }
}

fn cannot_store(error: anyhow::Error) -> anyhow::Error {
    let hint = "name a variable with --secret-env VAR --secret-store env, \
                or a program with --secret-command";
    let message = format!("the secret cannot be stored: {error:#}");
    Failure::new(message).hint(hint).into()
}

impl SecretSource {
    fn in_keychain(value: &str, variable: Option<&str>) -> Result<Self> {
        let name = random::id();
        entry(&name)?.set_password(value)?;
        Ok(Self {
            store: Some(SecretStore::Keychain),
            hint: Some(hint(value)),
            secret_env: variable.map(str::to_owned),
            keychain_entry: Some(name),
            ..Self::default()
        })
    }

    fn in_variable(name: &str, value: Option<&str>) -> Self {
        Self {
            store: Some(SecretStore::Env),
            hint: value.map(hint),
            secret_env: Some(name.to_owned()),
            ..Self::default()
        }
    }

    pub(super) fn is_set(&self) -> bool {
        self.store.is_some()
    }

    pub(super) fn fetch(&self, env: &Env) -> Result<Option<String>> {
        let value = match self.store {
            Some(SecretStore::Keychain) if let Some(name) = &self.keychain_entry => {
                read_keychain(name).context("the keychain did not give it")?
            }
            Some(SecretStore::Env) if let Some(name) = &self.secret_env => {
                let value = env.text(name).map(str::to_owned);
                value.with_context(|| format!("{name} is not set"))?
            }
            _ if let Some(command) = &self.secret_command => {
                first_line_of(command).context("its --secret-command failed")?
            }
            _ => return Ok(None),
        };
        cleaned(&value).map(Some)
    }

    /// Removes it from the keychain, if it is there.
    pub(super) fn erase(&self) -> Result<()> {
        let Some(name) = &self.keychain_entry else {
            return Ok(());
        };
        match entry(name)?.delete_credential() {
            Ok(()) | Err(keyring::Error::NoEntry) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

/// Fails if there is no keychain, or it cannot be read.
pub fn check_keychain() -> Result<()> {
    match entry("probe")?.get_password() {
        Ok(_) | Err(keyring::Error::NoEntry) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Without the byte order mark and the white space that come with a file or a paste.
fn cleaned(value: &str) -> Result<String> {
    let value = value.trim_start_matches('\u{feff}').trim();
    ensure!(!value.is_empty(), "the secret is empty");
    ensure!(
        !value.contains(char::is_control),
        "the secret has a line break or a control character inside it"
    );
    Ok(value.to_owned())
}

fn hint(value: &str) -> String {
    match value.char_indices().nth_back(HINT_CHARACTERS - 1) {
        Some((start, _)) if value.len() >= SHORTEST_WITH_HINT => {
            format!("{MASK}{}", &value[start..])
        }
        _ => MASK.to_owned(),
    }
}

fn entry(name: &str) -> Result<Entry> {
    if let Err(cause) = Entry::store_status() {
        bail!("there is no keychain ({cause})");
    }
    Ok(Entry::new(KEYCHAIN_SERVICE, name)?)
}

fn read_keychain(name: &str) -> Result<String> {
    Ok(entry(name)?.get_password()?)
}

fn first_line_of(command: &str) -> Result<String> {
    let mut child = platform::shell(command)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()?;
    platform::await_briefly(&mut child, COMMAND_TIMEOUT)?;
    let mut pipe = child.stdout.take().context("it has no output")?;
    // One read, since a helper that the password manager started may keep the pipe open.
    let mut output = vec![0; COMMAND_OUTPUT_BYTES];
    let length = pipe.read(&mut output)?;
    let text = str::from_utf8(&output[..length])?;
    Ok(text.lines().next().unwrap_or_default().to_owned())
}
