//! Flags that several commands share.

use std::path::Path;

use anyhow::Result;

use super::App;
pub use super::setting_flags::{NotificationFlags, PolicyFlags, RunningFlags};
use crate::accounts::NewSecret;
use crate::queue::{Queue, TaskId, TaskRef};

use crate::store::files;

#[derive(clap::Args)]
pub struct InPlan {
    /// The plan's id, or its beginning [default: the current plan]
    #[arg(long, value_name = "ID")]
    pub plan: Option<String>,
}

impl InPlan {
    pub fn queue<'a>(&self, app: &'a App) -> Result<Queue<'a>> {
        Queue::open(app.workspace()?, self.plan.as_deref())
    }

    pub fn queue_if_any<'a>(&self, app: &'a App) -> Result<Option<Queue<'a>>> {
        Queue::find(app.workspace()?, self.plan.as_deref())
    }
}

#[derive(clap::Args)]
pub struct OnTask {
    /// The task, such as T3
    #[arg(long, alias = "task-id", value_name = "ID")]
    pub task: Option<TaskRef>,
    #[command(flatten)]
    pub within: InPlan,
}

impl OnTask {
    pub fn open<'a>(&self, app: &'a App) -> Result<(Queue<'a>, Option<TaskId>)> {
        let plan = self
            .task
            .as_ref()
            .and_then(|task| task.plan.as_deref())
            .or(self.within.plan.as_deref());
        Ok((
            Queue::open(app.workspace()?, plan)?,
            self.task.as_ref().map(|task| task.task),
        ))
    }

    /// Without --task, the only running task.
    pub fn require<'a>(&self, app: &'a App) -> Result<(Queue<'a>, TaskId)> {
        let (queue, task) = self.open(app)?;
        task.map_or_else(|| queue.only_running(), Ok)
            .map(|task| (queue, task))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Secret")]
pub struct Secret {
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
    #[arg(long, value_parser = ["keychain", "env"], requires = "secret_env")]
    secret_store: Option<String>,
}

impl Secret {
    pub fn read(self) -> Result<Option<NewSecret>> {
        let keychain = self.secret_store.map(|store| store == "keychain");
        let typed = || {
            if super::terminal::is_attended() {
                super::terminal::ask_secret()
            } else {
                files::read_input(Path::new("-"))
            }
        };
        let named = self
            .secret_env
            .map(|name| NewSecret::Variable { name, keychain })
            .or(self.secret_command.map(NewSecret::Command));
        Ok(self
            .secret_stdin
            .then(typed)
            .transpose()?
            .map(NewSecret::Value)
            .or(named))
    }
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or("it needs the form NAME=VALUE")
}
