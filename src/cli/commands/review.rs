use anyhow::Result;

use crate::cli::flags::OnTask;
use crate::cli::output::Table;
use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::meter::Meter;
use crate::queue::{Status, TaskId};
use crate::runner::{self, ReviewRecord};
use crate::text::{ending, join};

/// See what a run did, then take it or send it back
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuer review --task T3\n  cuer review --reject T3 --reason 'Stream the rows'\n  cuer review --accept"
)]
pub struct Args {
    #[command(flatten)]
    on: OnTask,
    /// Merge the plan's branch into the current one, unless that would touch uncommitted work
    #[arg(long, conflicts_with_all = ["task", "reject"])]
    accept: bool,
    /// Revert this task and all that was built on it, and queue them again
    #[arg(long, value_name = "ID", requires = "reason", conflicts_with = "task")]
    reject: Option<TaskId>,
    /// What was wrong with it; the next attempt is told this
    #[arg(long, requires = "reject")]
    reason: Option<String>,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let (queue, task) = args.on.open(app)?;
    if args.accept {
        return out.emit(&runner::accept(&queue, app.machine()?)?, |event| {
            event.message.clone()
        });
    }
    if let Some((id, reason)) = args.reject.zip(args.reason) {
        return out.each(
            &runner::reject(&queue, app.machine()?, id, &reason)?,
            views::task,
        );
    }
    out.list(
        &runner::review(&queue, &Meter::current(app.machine()?)?, task)?,
        |reviews| {
            let table = Table::new([
                "ID", "OUTCOME", ">TRIES", ">FILES", ">LINES", ">COST", "~TITLE",
            ])
            .rows(reviews.iter().map(row))
            .render();
            let is_notable = |review: &&ReviewRecord| {
                task.is_some() || review.status != Status::Done && review.outcome.is_some()
            };
            format!(
                "{table}\n{}",
                join(reviews.iter().filter(is_notable).map(details), "\n")
            )
        },
    )
}

fn row(review: &ReviewRecord) -> [String; 7] {
    let outcome = if review.status == Status::Done && !review.verified {
        "done, unverified"
    } else {
        review.status.name()
    };
    let lines = format!(
        "+{} -{}",
        review.changes.insertions, review.changes.deletions
    );
    [
        review.id.to_string(),
        outcome.into(),
        review.attempts.to_string(),
        review.changes.files.to_string(),
        lines,
        review.spend.price_tag(),
        review.title.clone(),
    ]
}

fn details(review: &ReviewRecord) -> String {
    let output = review.check_output.as_deref().map(|output| {
        ending(
            output,
            if review.diff.is_some() {
                usize::MAX
            } else {
                600
            },
        )
    });
    let fields = views::fields([
        (
            &review.id.to_string(),
            review.reason.clone().unwrap_or_default(),
        ),
        ("kept on", review.branch.clone().unwrap_or_default()),
        ("check", output.unwrap_or_default().into_owned()),
    ]);
    format!(
        "\n{fields}{}",
        review
            .diff
            .as_ref()
            .map(|diff| format!("\n\n{}", join(diff.lines(), "\n")))
            .unwrap_or_default()
    )
}
