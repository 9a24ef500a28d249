//! `update-task --commit`: the tasks that a commit names in its `Cuer-Task:` trailers.

use anyhow::{Context, Result};

use crate::cli::App;
use crate::error::Failure;
use crate::git::Git;
use crate::queue::{Queue, Task, TaskRef};

/// The id, the subject, and then each trailer, a line each.
const FORMAT: &str = "--format=%H%n%s%n%(trailers:key=Cuer-Task,valueonly,unfold)";

/// Reports them as done. A trailer that cannot be followed costs a warning; the others still count.
pub fn report_each(revision: &str, app: &App) -> Result<Vec<Task>> {
    let log = [
        "log",
        "-1",
        "--no-show-signature",
        FORMAT,
        "--end-of-options",
        revision,
        "--",
    ];
    let text = Git::at(app.cwd()?).text(log)?;
    let mut lines = text.lines();
    let commit = lines.next().unwrap_or_default();
    let subject = lines.next().unwrap_or_default();
    let mut tasks = Vec::new();
    for trailer in lines {
        match report(trailer, commit, subject, app) {
            Ok(Some(task)) => tasks.push(task),
            Ok(None) => {}
            Err(error) => app
                .env
                .warnings
                .warn(format!("Cuer-Task: {trailer}: {error:#}")),
        }
    }
    Ok(tasks)
}

fn report(trailer: &str, commit: &str, subject: &str, app: &App) -> Result<Option<Task>> {
    let TaskRef { plan, task } = trailer.parse().map_err(Failure::new)?;
    let plan = plan.context("it must name the plan too, as in `Cuer-Task: plan-0123abcd/T3`")?;
    let queue = Queue::open(app.workspace()?, Some(&plan))?;
    queue.report_commit(task, &commit.parse()?, subject)
}
