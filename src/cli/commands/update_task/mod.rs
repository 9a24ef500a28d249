mod trailers;

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::cli::flags::{EditFlags, OnTask};
use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::queue::{
    Queue, Status, StatusReport, Task, TaskAction, TaskRef, TaskUpdate, Trigger, UpdateBatch,
};
use crate::store::files;

const EXAMPLES: &str = "\
Examples:
  cuer update-task --task T3 --status done --summary 'Added the endpoint'
  cuer tasks --status failed | cuer update-task - --status ready
  cuer update-task --task T4 --depends-on T1,T2 --verify 'make lint'";

/// Report on a task, edit it, or drop it
///
/// Without --task, the only running task is meant. With `-`, each line of stdin names a task, as
/// `cuer tasks` prints it, and all of them change or none does.
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES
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

/// What is read of a record on stdin. Flags beat its fields.
#[derive(Default, Deserialize)]
struct InputLine {
    #[serde(alias = "task")]
    id: Option<String>,
    r#type: Option<String>,
    plan: Option<String>,
    status: Option<Status>,
    reason: Option<String>,
    summary: Option<String>,
    attempt: Option<u32>,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let tasks = if let Some(revision) = &args.commit {
        trailers::report_each(revision, app)?
    } else if args.which.as_deref() == Some("-") {
        args.update_from_stdin(app)?
    } else {
        vec![args.update_one(app)?]
    };
    out.each(&tasks, views::task)
}

impl Args {
    fn update_one(mut self, app: &App) -> Result<Task> {
        if let Some(which) = &self.which {
            self.on.task = Some(which.parse().map_err(Failure::usage)?);
        }
        let (queue, id) = self.on.require(app)?;
        let batch = UpdateBatch::begin(queue.workspace)?;
        let task = batch.update(&queue, id, &self.to_update(InputLine::default()))?;
        batch.commit()?;
        Ok(task)
    }

    fn update_from_stdin(&self, app: &App) -> Result<Vec<Task>> {
        let input = files::read_input(Path::new("-"))?;
        let batch = UpdateBatch::begin(app.workspace()?)?;
        let mut tasks = Vec::new();
        for (number, text) in (1..).zip(input.lines()) {
            let updated = self
                .update_from_line(text, &batch, app)
                .with_context(|| format!("nothing was changed, because of line {number}"))?;
            if let Some(task) = updated {
                tasks.push(task);
            }
        }
        batch.commit()?;
        Ok(tasks)
    }

    /// A blank line, or a record of another type, is passed over.
    fn update_from_line(&self, text: &str, batch: &UpdateBatch, app: &App) -> Result<Option<Task>> {
        if text.trim().is_empty() {
            return Ok(None);
        }
        let mut line: InputLine =
            serde_json::from_str(text).context("it is not a task's record")?;
        if line.r#type.as_ref().is_some_and(|kind| kind != "task") {
            return Ok(None);
        }
        let id = line.id.as_ref().context("it has no `id`")?;
        let TaskRef { plan, task } = id.parse().map_err(Failure::new)?;
        let plan = plan
            .as_deref()
            .or(line.plan.as_deref())
            .or(self.on.within.plan.as_deref());
        let queue = Queue::open(app.workspace()?, plan)?;
        // With flags that say what to do, a record's own status and reason are only its past.
        if self.status.is_some() || self.drop || !self.edit.to_edit().is_empty() {
            line.status = None;
            line.reason = None;
        }
        Ok(Some(batch.update(&queue, task, &self.to_update(line))?))
    }

    fn to_update(&self, line: InputLine) -> TaskUpdate {
        let action = match self.status.or(line.status) {
            _ if self.drop => Some(TaskAction::Drop),
            Some(status) => {
                let reason = self.reason.clone().or(line.reason);
                Some(TaskAction::Report(StatusReport {
                    summary: self.summary.clone().or(line.summary),
                    attempt: self.attempt.or(line.attempt),
                    ..StatusReport::new(status, Trigger::Update, reason)
                }))
            }
            None => None,
        };
        TaskUpdate {
            edit: self.edit.to_edit(),
            action,
        }
    }
}
