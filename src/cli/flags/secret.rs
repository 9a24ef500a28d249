//! The flags that say where an account's secret comes from.

use std::path::Path;

use anyhow::Result;

use crate::accounts::NewSecret;
use crate::cli::terminal;
use crate::store::files;

/// At most one source for a secret.
#[derive(clap::Args)]
#[command(next_help_heading = "Secret")]
pub struct SecretFlags {
    /// Copy it from this variable to the keychain; with no keychain, keep only the name
    #[arg(long, value_name = "VAR", group = "source")]
    secret_env: Option<String>,
    /// Read it from stdin into the keychain
    #[arg(long, group = "source")]
    secret_stdin: bool,
    /// Run this whenever it is needed, and take the first line
    #[arg(long, value_name = "CMD", group = "source")]
    secret_command: Option<String>,
    /// Where the secret of --secret-env is kept
    #[arg(long, requires = "secret_env")]
    secret_store: Option<Store>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Store {
    Keychain,
    Env,
}

impl SecretFlags {
    pub fn read(self) -> Result<Option<NewSecret>> {
        if self.secret_stdin {
            let value = if terminal::is_attended() {
                terminal::ask_secret()?
            } else {
                files::read_input(Path::new("-"))?
            };
            return Ok(Some(NewSecret::Value(value)));
        }
        if let Some(name) = self.secret_env {
            let keychain = self.secret_store.map(|store| store == Store::Keychain);
            return Ok(Some(NewSecret::Variable { name, keychain }));
        }
        Ok(self.secret_command.map(NewSecret::Command))
    }
}
