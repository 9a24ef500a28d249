//! Flags that several commands share.

mod account;
mod edit;
mod secret;
mod settings;

use anyhow::Result;

pub use account::AccountFlags;
pub use edit::EditFlags;
pub use secret::SecretFlags;
pub use settings::{NotificationFlags, PolicyFlags, RunningFlags};

use super::App;
use crate::ids::TaskId;
use crate::queue::{Queue, TaskRef};

/// The flag that picks a plan.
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
}

/// The flags that pick a task.
#[derive(clap::Args)]
pub struct OnTask {
    /// The task, such as T3
    #[arg(long, alias = "task-id", value_name = "ID")]
    pub task: Option<TaskRef>,
    #[command(flatten)]
    pub within: InPlan,
}

impl OnTask {
    /// A task that names its plan, as `plan-3fa9/T3` does, beats --plan.
    pub fn open<'a>(&self, app: &'a App) -> Result<(Queue<'a>, Option<TaskId>)> {
        let own_plan = self.task.as_ref().and_then(|task| task.plan.as_deref());
        let plan = own_plan.or(self.within.plan.as_deref());
        let queue = Queue::open(app.workspace()?, plan)?;
        Ok((queue, self.task.as_ref().map(|task| task.task)))
    }

    /// Without --task, the only running task.
    pub fn require<'a>(&self, app: &'a App) -> Result<(Queue<'a>, TaskId)> {
        let (queue, task) = self.open(app)?;
        let task = match task {
            Some(task) => task,
            None => queue.only_running()?,
        };
        Ok((queue, task))
    }
}

/// Parses a flag's value of the form `NAME=VALUE`.
pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it needs the form NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// The arguments that are not flags, as the one sentence that they make.
pub fn sentence(words: &[String]) -> Option<String> {
    (!words.is_empty()).then(|| words.join(" "))
}
