//! Setting cuer up to be called by agents, timers and git. Doing it twice changes nothing more.

pub mod coverage;
pub mod cron;
pub mod git_hook;
pub mod guard;
pub mod hook;
pub mod timer;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::agents;
use crate::store::{Env, files, named_enum};
use crate::text::{join, shell_quote};

/// Ends each line that cuer puts among the user's own.
const MARK: &str = "# added by cuer";

named_enum! {
    /// What was done to a file.
    pub enum Action {
        Written = "written",
        Removed = "removed",
        Unchanged = "unchanged",
    }
}

/// One file, and what was done to it.
#[derive(Serialize)]
#[serde(tag = "type", rename = "install")]
pub struct Installed {
    pub path: String,
    pub action: Action,
}

/// What a file should hold. Without contents, it should not exist.
pub struct Wanted {
    pub path: PathBuf,
    pub contents: Option<Vec<u8>>,
    /// If not given, an existing file keeps its own and a new one is private.
    pub mode: Option<u32>,
}

impl Wanted {
    pub fn text(path: PathBuf, contents: Option<String>) -> Self {
        Self {
            path,
            contents: contents.map(String::into_bytes),
            mode: None,
        }
    }

    pub fn apply(&self) -> Result<Installed> {
        let action = if fs::read(&self.path).ok() == self.contents {
            Action::Unchanged
        } else if let Some(contents) = &self.contents {
            files::replace_with_mode(&self.path, contents, self.mode)?;
            Action::Written
        } else {
            fs::remove_file(&self.path)?;
            Action::Removed
        };
        Ok(Installed {
            path: self.path.to_string_lossy().into_owned(),
            action,
        })
    }
}

/// This cuer, as another program must call it to see the same logs and the same store.
pub struct Invocation {
    variables: Vec<(&'static str, String)>,
    program: String,
}

impl Invocation {
    pub fn new(env: &Env, further_variables: &[&'static str]) -> Result<Self> {
        let names = agents::ALL
            .iter()
            .flat_map(|agent| agent.logs.variables)
            .chain(&["CUER_HOME"])
            .chain(further_variables);
        let value = |name: &str| match name {
            _ if name.ends_with("_HOME") || name.ends_with("_DIR") => {
                env.path(name)?.into_os_string().into_string().ok()
            }
            _ => env.text(name).map(str::to_owned),
        };
        let variables: Vec<_> = names
            .filter_map(|name| Some((*name, value(name)?)))
            .collect();
        let program = std::env::current_exe()?
            .into_os_string()
            .into_string()
            .ok()
            .context("the path of cuer is not UTF-8")?;
        let is_one_line = variables
            .iter()
            .map(|(_, value)| value)
            .chain([&program])
            .all(|word| !word.contains(char::is_control));
        anyhow::ensure!(
            is_one_line,
            "the path of cuer, or of a directory of logs, has a control character"
        );
        Ok(Self { variables, program })
    }

    /// For `watch --once`, which a timer starts in a bare environment.
    fn for_timer(env: &Env) -> Result<Self> {
        Self::new(env, &["HOME", "DBUS_SESSION_BUS_ADDRESS"])
    }

    fn shell(&self, arguments: &str) -> String {
        let assignments = self
            .variables
            .iter()
            .map(|(name, value)| format!("{name}={} ", shell_quote(value)));
        format!(
            "{}{} {arguments}",
            join(assignments, ""),
            shell_quote(&self.program)
        )
    }
}

fn without_ours(text: &str) -> String {
    text.split_inclusive('\n')
        .filter(|line| !line.trim_end().ends_with(MARK))
        .collect()
}
