use anyhow::Result;

use crate::cli::flags::OnTask;
use crate::cli::output::views::{self, after_blank_line, or_empty};
use crate::cli::{App, Output};
use crate::meter::Meter;
use crate::overview::{TaskDetail, TaskResultRecord};
use crate::queue::Attempt;
use crate::text::join;

/// Show a task, with its spend, its attempts and its artifacts
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer show-task --task T3")]
pub struct Args {
    #[command(flatten)]
    on: OnTask,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let (queue, id) = args.on.require(app)?;
    let detail = TaskDetail::read(&queue, &Meter::current(app.machine()?)?, id)?;
    out.emit(&detail.result, task_view)?;
    out.each(&detail.attempts, attempt_view)?;
    out.list(&detail.artifacts, |artifacts| {
        after_blank_line(views::artifacts(artifacts))
    })
}

fn task_view(result: &TaskResultRecord) -> String {
    let task = &result.task;
    let spec = task.spec.clone();
    let latest = match &result.artifact {
        Some(id) => format!("{id}: {}", or_empty(&result.summary)),
        None => String::new(),
    };
    let fields = views::fields([
        ("kind", spec.kind.to_string()),
        ("after", join(&task.depends_on, ", ")),
        ("goal", spec.goal),
        ("input", spec.input),
        ("action", spec.action),
        ("output", spec.output),
        ("done when", spec.validation),
        ("check", or_empty(&spec.verify)),
        ("spent", result.spend.to_string()),
        ("latest", latest),
    ]);
    format!("{}\n\n{fields}", views::task(task))
}

fn attempt_view(attempt: &Attempt) -> String {
    let Attempt {
        number, account, ..
    } = attempt;
    let started = views::clock(attempt.started);
    let outcome = match attempt.outcome {
        Some(outcome) => format!("{outcome}: {}", or_empty(&attempt.reason)),
        None => String::new(),
    };
    let fields = views::fields([
        ("  outcome", outcome),
        ("  session", or_empty(&attempt.session)),
        ("  branch", or_empty(&attempt.branch)),
        ("  prompt", attempt.prompt.clone()),
        ("  log", or_empty(&attempt.log)),
    ]);
    format!("\nattempt {number}, by {account}, {started}\n{fields}")
}
