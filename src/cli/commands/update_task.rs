use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::cli::edit_flags::EditFlags;
use crate::cli::flags::OnTask;
use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::git::Git;
use crate::queue::{
    Batch, Queue, Status, StatusReport, Task, TaskAction, TaskRef, TaskUpdate, Trigger,
};
use crate::store::files;
use crate::text::warn;

/// Report on a task, edit it, or drop it
///
/// Without --task, the only running task is meant. With `-`, each line of stdin names a task, as `cuer tasks` prints
/// it, and all of them change or none does.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuer update-task --task T3 --status done --summary 'Added the endpoint'\n  cuer tasks --status failed | cuer update-task - --status ready\n  cuer update-task --task T4 --depends-on T1,T2 --verify 'make lint'"
)]
pub struct Args {
    /// A task's id, or `-` for records on stdin
    #[arg(value_name = "ID", conflicts_with = "task")]
    which: Option<String>,
    #[command(flatten)]
    on: OnTask,
    /// Its new status
    #[arg(long, ignore_case = true)]
    status: Option<Status>,
    /// Why
    #[arg(long)]
    reason: Option<String>,
    /// What was done or found; the tasks after it are told this
    #[arg(long)]
    summary: Option<String>,
    /// Refuse the report unless this is still the latest attempt
    #[arg(long, value_name = "N")]
    attempt: Option<u32>,
    /// Report as done the tasks that this commit names in `Cuer-Task:` trailers
    #[arg(long, value_name = "REV", conflicts_with_all = ["which", "task", "status"])]
    commit: Option<String>,
    /// Take it out of the plan; its dependents wait for what it waited for
    #[arg(long, conflicts_with = "status")]
    drop: bool,
    #[command(flatten, next_help_heading = "Edits")]
    edit: EditFlags,
}

/// Flags beat the fields of a record.
#[derive(Default, Deserialize)]
struct Record {
    #[serde(alias = "task")]
    id: Option<String>,
    r#type: Option<String>,
    plan: Option<String>,
    status: Option<Status>,
    reason: Option<String>,
    summary: Option<String>,
    attempt: Option<u32>,
}

pub fn run(mut args: Args, app: &App, out: &mut Output) -> Result<()> {
    let tasks = match (args.commit.as_deref(), args.which.as_deref()) {
        (Some(commit), _) => by_trailers(commit, app)?,
        (_, Some("-")) => {
            let input = files::read_input(Path::new("-"))?;
            let lines = (1..)
                .zip(input.lines())
                .filter(|(_, line)| !line.trim().is_empty());
            let batch = Batch::begin(app.workspace()?)?;
            let mut tasks = Vec::new();
            for (number, line) in lines {
                let task = by_record(&args, line, &batch, app)
                    .with_context(|| format!("nothing was changed, because of line {number}"))?;
                tasks.extend(task);
            }
            batch.commit()?;
            tasks
        }
        (_, which) => {
            args.on.task = which
                .map(str::parse)
                .transpose()
                .map_err(Failure::usage)?
                .or(args.on.task);
            let (queue, id) = args.on.require(app)?;
            let batch = Batch::begin(queue.workspace)?;
            let task = batch.update(&queue, id, &update(&args, Record::default()))?;
            batch.commit()?;
            vec![task]
        }
    };
    out.each(&tasks, views::task)
}

fn by_record(args: &Args, line: &str, batch: &Batch, app: &App) -> Result<Option<Task>> {
    let mut record: Record = serde_json::from_str(line).context("it is not a task's record")?;
    if record.r#type.as_ref().is_some_and(|kind| kind != "task") {
        return Ok(None);
    }
    let TaskRef { plan, task } = record
        .id
        .as_ref()
        .context("it has no `id`")?
        .parse()
        .map_err(Failure::new)?;
    let queue = Queue::open(
        app.workspace()?,
        plan.as_deref()
            .or(record.plan.as_deref())
            .or(args.on.within.plan.as_deref()),
    )?;
    // With flags that say what to do, a record's own status and reason are only its past.
    if args.status.is_some() || args.drop || !args.edit.to_edit().is_empty() {
        record.status = None;
        record.reason = None;
    }
    batch.update(&queue, task, &update(args, record)).map(Some)
}

fn update(args: &Args, record: Record) -> TaskUpdate {
    let action = match args.status.or(record.status) {
        _ if args.drop => Some(TaskAction::Drop),
        Some(status) => Some(TaskAction::Report(StatusReport {
            summary: args.summary.clone().or(record.summary),
            attempt: args.attempt.or(record.attempt),
            ..StatusReport::new(
                status,
                Trigger::Update,
                args.reason.clone().or(record.reason),
            )
        })),
        None => None,
    };
    TaskUpdate {
        edit: args.edit.to_edit(),
        action,
    }
}

/// A trailer that cannot be followed costs a warning; the others still count.
fn by_trailers(revision: &str, app: &App) -> Result<Vec<Task>> {
    let format = "--format=%H%n%s%n%(trailers:key=Cuer-Task,valueonly,unfold)";
    let text = Git::at(app.cwd()?).text([
        "log",
        "-1",
        "--no-show-signature",
        format,
        "--end-of-options",
        revision,
        "--",
    ])?;
    let mut lines = text.lines();
    let (commit, subject) = (
        lines.next().unwrap_or_default(),
        lines.next().unwrap_or_default(),
    );
    let report = |trailer: &str| {
        let TaskRef { plan, task } = trailer.parse().map_err(Failure::new)?;
        let plan =
            plan.context("it must name the plan too, as in `Cuer-Task: plan-0123abcd/T3`")?;
        Queue::open(app.workspace()?, Some(&plan))?.report_commit(task, &commit.parse()?, subject)
    };
    let reported = lines.map(|trailer| {
        report(trailer).inspect_err(|error| warn(format_args!("Cuer-Task: {trailer}: {error:#}")))
    });
    Ok(reported.flatten().flatten().collect())
}
