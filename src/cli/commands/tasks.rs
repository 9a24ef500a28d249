use anyhow::Result;

use crate::cli::flags::InPlan;
use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::overview::TaskFilter;
use crate::queue::{Status, TaskKind};

/// List a plan's tasks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer tasks --status ready,running")]
pub struct Args {
    #[command(flatten)]
    within: InPlan,
    /// Only those with one of these statuses
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    status: Vec<Status>,
    /// Only those of one of these kinds
    #[arg(long, alias = "type", value_delimiter = ',', ignore_case = true)]
    kind: Vec<TaskKind>,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let filter = TaskFilter {
        statuses: args.status,
        kinds: args.kind,
    };
    let tasks = filter.tasks(app.workspace()?, args.within.plan.as_deref())?;
    out.list(&tasks, views::tasks)
}
