//! The flags that set a task's fields.

use crate::ids::TaskId;
use crate::queue::{Edit, TaskKind};

/// The flags that `add-task` and `update-task` share.
#[derive(clap::Args)]
pub struct EditFlags {
    /// A few words that name the task
    #[arg(long)]
    title: Option<String>,
    /// The type of task
    #[arg(long, alias = "type", ignore_case = true)]
    kind: Option<TaskKind>,
    /// What it should achieve
    #[arg(long)]
    goal: Option<String>,
    /// What it starts from
    #[arg(long)]
    input: Option<String>,
    /// What to do
    #[arg(long)]
    action: Option<String>,
    /// What it delivers
    #[arg(long)]
    output: Option<String>,
    /// How to tell that it is done, in words
    #[arg(long)]
    validation: Option<String>,
    /// Its own check, run besides the project's; empty for none
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Lower runs first [default: its position]
    #[arg(long, allow_negative_numbers = true)]
    priority: Option<i64>,
    /// All the tasks that it waits for; none if no value follows
    #[arg(long, value_name = "TASKS", value_delimiter = ',', num_args = 0..=1)]
    depends_on: Option<Vec<TaskId>>,
    /// Keep it blocked, even once its dependencies are done
    #[arg(long, conflicts_with = "release")]
    hold: bool,
    /// Lift a hold
    #[arg(long)]
    release: bool,
}

impl EditFlags {
    pub fn to_edit(&self) -> Edit {
        Edit {
            title: self.title.clone(),
            kind: self.kind,
            goal: self.goal.clone(),
            input: self.input.clone(),
            action: self.action.clone(),
            output: self.output.clone(),
            validation: self.validation.clone(),
            verify: self.verify.clone(),
            priority: self.priority,
            depends_on: self.depends_on.clone(),
            held: match (self.hold, self.release) {
                (true, _) => Some(true),
                (_, true) => Some(false),
                _ => None,
            },
        }
    }
}
