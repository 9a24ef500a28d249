use anyhow::Result;

use crate::cli::flags::InPlan;
use crate::cli::output::views;
use crate::cli::{App, Output};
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
    let mut tasks = args
        .within
        .queue_if_any(app)?
        .map(|queue| queue.tasks())
        .transpose()?
        .unwrap_or_default();
    tasks.retain(|task| {
        (args.status.is_empty() || args.status.contains(&task.status))
            && (args.kind.is_empty() || args.kind.contains(&task.spec.kind))
    });
    out.list(&tasks, views::tasks)
}
