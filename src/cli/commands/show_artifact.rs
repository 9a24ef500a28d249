use anyhow::Result;

use crate::cli::flags::OnTask;
use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::queue::Artifact;

/// Show one report in full: the one named, or a task's latest, or the plan's
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer show-artifact --task T3")]
pub struct Args {
    /// The artifact, such as A7
    #[arg(
        long,
        alias = "artifact-id",
        value_name = "ID",
        conflicts_with = "task"
    )]
    artifact: Option<String>,
    #[command(flatten)]
    on: OnTask,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let artifact = match args.artifact {
        Some(id) => Artifact::find(app.workspace()?, &id)?,
        None => {
            let (queue, task) = args.on.open(app)?;
            let nothing = || {
                Failure::new(format!(
                    "nothing has been reported on {}",
                    task.map_or(queue.id.to_string(), |id| id.to_string())
                ))
            };
            queue.artifacts(task, 1)?.pop().ok_or_else(nothing)?
        }
    };
    out.emit(&artifact, |artifact| {
        views::fields([
            (
                "artifact",
                format!("{}, {}", artifact.id, views::clock(artifact.at)),
            ),
            ("task", format!("{}: {}", artifact.task, artifact.title)),
            (
                "change",
                format!("{} → {}", artifact.previous_status, artifact.next_status),
            ),
            ("reason", artifact.reason.clone()),
            ("summary", artifact.summary.clone()),
            (
                "commit",
                artifact
                    .commit
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
            ),
            ("file", artifact.path.clone()),
        ])
    })
}
