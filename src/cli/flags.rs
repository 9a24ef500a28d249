//! Flags that several commands share.

use std::num::NonZeroU32;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::App;
use crate::accounts::NewSecret;
use crate::queue::{Queue, TaskId, TaskRef};
use crate::store::config::Mode;
use crate::store::files;
use crate::units::{Count, Limit, Period, Usd};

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
        let plan = self.task.as_ref().and_then(|task| task.plan.as_deref()).or(self.within.plan.as_deref());
        Ok((Queue::open(app.workspace()?, plan)?, self.task.as_ref().map(|task| task.task)))
    }

    /// Without --task, the only running task.
    pub fn require<'a>(&self, app: &'a App) -> Result<(Queue<'a>, TaskId)> {
        let (queue, task) = self.open(app)?;
        task.map_or_else(|| queue.only_running(), Ok).map(|task| (queue, task))
    }
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Lines (each can be `off`)")]
pub struct Lines {
    /// Whether to stop agents that cuer did not start [default: watch]
    #[arg(long)]
    pub mode: Option<Mode>,
    /// Warn at this many fresh tokens in one turn [default: 1M]
    #[arg(long, value_name = "COUNT")]
    warn_turn_tokens: Option<Limit<Count>>,
    /// Stop at this many [default: 3M]
    #[arg(long, value_name = "COUNT")]
    kill_turn_tokens: Option<Limit<Count>>,
    /// Warn at this cost of one turn [default: 25]
    #[arg(long, value_name = "USD")]
    warn_turn_usd: Option<Limit<Usd>>,
    /// Stop at this cost [default: 75]
    #[arg(long, value_name = "USD")]
    kill_turn_usd: Option<Limit<Usd>>,
    /// Warn at this cost of all sessions in the last hour [default: 30]
    #[arg(long, value_name = "USD")]
    warn_hourly_usd: Option<Limit<Usd>>,
    /// Stop every working session at this cost [default: off]
    #[arg(long, value_name = "USD")]
    kill_hourly_usd: Option<Limit<Usd>>,
    /// The time between the notice of a stop and the stop [default: 10s]
    #[arg(long, value_name = "DURATION")]
    grace: Option<Period>,
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Notifications")]
pub struct Notifications {
    /// A command that gets each alert as JSON on stdin
    #[arg(long, value_name = "COMMAND")]
    notify_command: Option<String>,
    /// Whether alerts show on the desktop [default: true]
    #[arg(long, value_name = "BOOL")]
    desktop_notifications: Option<bool>,
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Checks and budgets")]
pub struct Budgets {
    /// The project's check: a task is done only if this passes
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Prepares a worktree before each attempt
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// How often a task may fail [default: 3]
    #[arg(long, value_name = "N")]
    attempts: Option<NonZeroU32>,
    /// Fresh tokens per task, over all its attempts, or `off` [default: 3M]
    #[arg(long, value_name = "COUNT")]
    task_tokens: Option<Limit<Count>>,
    /// Dollars per task, or `off` [default: 25]
    #[arg(long, value_name = "USD")]
    task_usd: Option<Limit<Usd>>,
    /// Dollars for the whole plan [default: off]
    #[arg(long, value_name = "USD")]
    plan_usd: Option<Limit<Usd>>,
    /// The agent's time per task, or `off` [default: 1h]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Limit<Period>>,
    /// The time for each setup and each check, or `off` [default: 30m]
    #[arg(long, value_name = "DURATION")]
    check_timeout: Option<Limit<Period>>,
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
        Ok(self.secret_stdin.then(typed).transpose()?.map(NewSecret::Value).or(named))
    }
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or("it needs the form NAME=VALUE")
}
