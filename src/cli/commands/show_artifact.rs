use anyhow::{Result, bail};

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
        None => latest(&args.on, app)?,
    };
    out.emit(&artifact, view)
}

fn latest(on: &OnTask, app: &App) -> Result<Artifact> {
    let (queue, task) = on.open(app)?;
    if let Some(artifact) = queue.artifacts(task, 1)?.pop() {
        return Ok(artifact);
    }
    let subject = task.map_or(queue.id.to_string(), |id| id.to_string());
    bail!(Failure::new(format!(
        "nothing has been reported on {subject}"
    )))
}

fn view(artifact: &Artifact) -> String {
    let when = views::clock(artifact.at);
    views::fields([
        ("artifact", format!("{}, {when}", artifact.id)),
        ("task", format!("{}: {}", artifact.task, artifact.title)),
        ("change", views::status_change(artifact)),
        ("reason", artifact.reason.clone()),
        ("summary", artifact.summary.clone()),
        ("commit", views::or_empty(&artifact.commit)),
        ("file", artifact.path.clone()),
    ])
}
