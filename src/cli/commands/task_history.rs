use std::num::NonZeroU32;

use anyhow::Result;

use crate::cli::flags::OnTask;
use crate::cli::output::views;
use crate::cli::{App, Output};

/// List what was reported on tasks, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer task-history --task T3 --limit 5")]
pub struct Args {
    #[command(flatten)]
    on: OnTask,
    /// How many to list
    #[arg(long, value_name = "N", default_value = "10")]
    limit: NonZeroU32,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let (queue, task) = args.on.open(app)?;
    let artifacts = queue.artifacts(task, args.limit.get())?;
    // A task that was dropped still has its history, so only one without any must exist.
    if artifacts.is_empty()
        && let Some(id) = task
    {
        queue.task(id)?;
    }
    out.list(&artifacts, views::artifacts)
}
