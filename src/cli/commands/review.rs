use anyhow::Result;

use crate::cli::flags::OnTask;
use crate::cli::output::{Table, views};
use crate::cli::{App, Output};
use crate::ids::TaskId;
use crate::meter::Meter;
use crate::queue::Status;
use crate::runner::{self, ReviewRecord};
use crate::text::{ending, join};

const EXAMPLES: &str = "\
Examples:
  cuer review --task T3
  cuer review --reject T3 --reason 'Stream the rows'
  cuer review --accept";

/// See what a run did, then take it or send it back
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES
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

/// How much of a check's output is shown, unless the task is shown with its diff.
const CHECK_OUTPUT_BYTES: usize = 600;

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let (queue, task) = args.on.open(app)?;
    let machine = app.machine()?;
    if args.accept {
        let event = runner::accept(&queue, machine)?;
        return out.emit(&event, |event| event.message.clone());
    }
    if let Some(id) = args.reject
        && let Some(reason) = &args.reason
    {
        let reopened = runner::reject(&queue, machine, id, reason)?;
        return out.each(&reopened, views::task);
    }
    let reviews = runner::review(&queue, &Meter::current(machine)?, task)?;
    out.list(&reviews, |reviews| view(reviews, task))
}

/// A table, then the details of the task that was asked for, or else of each that went wrong.
fn view(reviews: &[ReviewRecord], asked_for: Option<TaskId>) -> String {
    let headings = [
        "ID", "OUTCOME", ">TRIES", ">FILES", ">LINES", ">COST", "~TITLE",
    ];
    let mut text = Table::new(headings).rows(reviews.iter().map(row)).render();
    for review in reviews {
        let went_wrong = review.status != Status::Done && review.outcome.is_some();
        if went_wrong || asked_for.is_some() {
            text += &format!("\n\n{}", details(review));
        }
    }
    text
}

fn row(review: &ReviewRecord) -> [String; 7] {
    let outcome = match review.status {
        Status::Done if !review.verified => "done, unverified",
        status => status.name(),
    };
    let changes = review.changes;
    [
        review.id.to_string(),
        outcome.into(),
        review.attempts.to_string(),
        changes.files.to_string(),
        format!("+{} -{}", changes.insertions, changes.deletions),
        review.spend.price_tag(),
        review.title.clone(),
    ]
}

fn details(review: &ReviewRecord) -> String {
    let mut check_output = views::or_empty(&review.check_output);
    if review.diff.is_none() {
        check_output = ending(&check_output, CHECK_OUTPUT_BYTES).into_owned();
    }
    let fields = views::fields([
        (&review.id.to_string(), views::or_empty(&review.reason)),
        ("kept on", views::or_empty(&review.branch)),
        ("check", check_output),
    ]);
    match &review.diff {
        // Line by line, which drops the carriage returns of a file from Windows.
        Some(diff) => format!("{fields}\n\n{}", join(diff.lines(), "\n")),
        None => fields,
    }
}
