//! Asking an account's model one question, for an answer in JSON.
//!
//! [`ask`] calls a model API itself, or runs the account's agent without tools, or its command.
//! Either way the call is a job: it is metered, held to a budget, and charged to the account. What
//! the question is about, and whether the answer is any good, is for the caller.

mod agent;
mod dialect;
mod http;

use std::fmt::{self, Display};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use crate::accounts::{Engine, Worker};
use crate::agents::Tokens;
use crate::jobs::{Job, LogFollower};
use crate::meter::JobInfo;
use crate::watchdog::{Budget, JobDirectory, Threshold, Watchdog};

/// What a model is told. It is displayed as the single text that an agent or a command is given.
#[derive(Clone)]
pub struct Prompt {
    pub system: String,
    pub user: String,
}

impl Display for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n\n## The request\n\n{}", self.system, self.user)
    }
}

/// The shape that the answer should have. Only a model API is sent it, and not every one obeys, so
/// the prompt must describe the shape too and the caller must check it.
#[derive(Clone, Copy)]
pub struct JsonSchema<'a> {
    pub name: &'a str,
    pub definition: &'a Value,
}

/// Whose work a question is, and the limits on it.
pub struct Asker<'a> {
    pub watchdog: &'a Watchdog<'a>,
    /// What the spend is charged to.
    pub charged_to: JobInfo<'a>,
    pub budget: Budget,
    /// For an agent's whole run, or for each HTTP request.
    pub timeout: Duration,
    /// Is told of each HTTP request or run of an agent: how it ended, and what it used.
    pub on_call: &'a dyn Fn(&str, Tokens) -> Result<()>,
}

/// How a question ended. A broken budget, an interruption and an HTTP failure are errors instead.
pub enum AskOutcome {
    Completed(Completion),
    /// The agent or command was stopped at the timeout.
    TimedOut,
    /// The agent or command ended with this error.
    Failed(String),
}

/// What a model wrote.
pub struct Completion {
    pub text: String,
    /// It reached its limit of tokens.
    pub is_cut_off: bool,
    /// Why it declined to answer, if it did.
    pub refusal: Option<String>,
}

/// Puts the prompt to the worker's model, as one job.
pub fn ask(
    worker: &Worker,
    prompt: &Prompt,
    schema: JsonSchema,
    asker: &Asker,
) -> Result<AskOutcome> {
    // An empty directory, so that an agent finds no project to read and no settings to obey.
    let empty = tempfile::Builder::new()
        .prefix("asking-")
        .tempdir_in(asker.watchdog.machine.dir.canonicalize()?)?;
    let engine = worker.account.engine();
    let project = asker.charged_to.project;
    let (directory, job_directory) = match engine {
        // It may be a script that is named from the project's root.
        Engine::Command => (project, JobDirectory::shared(project)),
        _ => (empty.path(), JobDirectory::private(empty.path())),
    };
    let seconds = asker.timeout.as_secs_f64();
    let budget = asker
        .budget
        .clone()
        .limit(Threshold::Timeout, Some(seconds));
    let follower = LogFollower::start(asker.watchdog);
    let mut job = Job::open(
        asker.watchdog,
        &follower,
        asker.charged_to,
        budget,
        job_directory,
    )?;
    match engine {
        Engine::Http(dialect) => {
            let completion = http::ask(worker, dialect, prompt, schema, asker, &job)?;
            Ok(AskOutcome::Completed(completion))
        }
        _ => agent::ask(worker, prompt, directory, asker, &mut job),
    }
}
