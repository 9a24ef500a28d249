mod dry_run;
mod hand_off;

use std::num::NonZeroU16;

use anyhow::{Result, bail};

use crate::accounts::{Account, Accounts, Capability::Execution};
use crate::cli::flags::{NotificationFlags, OnTask, RunningFlags};
use crate::cli::terminal::LiveRun;
use crate::cli::{App, Output, terminal};
use crate::error::Failure;
use crate::queue::Claimant;
use crate::runner::{self, Run, RunSummary, Scope};
use crate::settings::Layer;
use crate::watchdog::Watchdog;

const EXAMPLES: &str = "\
Examples:
  cuer run --all --jobs 3 --verify 'cargo test' --task-tokens 500k
  cuer run --manual --print-prompt | some-agent";

/// Have an agent do the next task, or all of them
///
/// Each task is done in a git worktree, checked by cuer itself, and landed as one commit on the
/// branch `cuer/<plan>`. Your checkout is never touched. With no account that can work, or with
/// --manual, the task is handed to you.
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES
)]
pub struct Args {
    #[command(flatten)]
    on: OnTask,
    /// Go on until nothing more can be done
    #[arg(long, conflicts_with = "task")]
    all: bool,
    /// How many agents work at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroU16,
    /// The account that does the work
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// An account to move to while that one is refused; repeat for more
    #[arg(long, value_name = "ACCOUNT")]
    fallback: Vec<String>,
    /// Only claim the task and write its prompt; report with `update-task`
    #[arg(long)]
    manual: bool,
    /// Print that prompt instead of the task
    #[arg(long, conflicts_with = "all")]
    print_prompt: bool,
    /// Work in the project's own directory, one task at a time, without git
    #[arg(long)]
    in_place: bool,
    /// Show the order, the accounts and the caps, and do nothing
    #[arg(long)]
    dry_run: bool,
    /// Confirm the use of an account that asks for it
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    budgets: RunningFlags,
    #[command(flatten)]
    notifications: NotificationFlags,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let (queue, task) = args.on.open(app)?;
    let scope = match task {
        Some(id) => Scope::Task(id),
        None if args.all => Scope::All,
        None => Scope::Next,
    };
    let accounts = app.accounts()?;
    let settings = app
        .config()?
        .with(Layer::of_flags(&args.budgets)?)
        .settings()?;
    let chosen = args.account_and_fallbacks(&accounts)?;
    if args.dry_run {
        return dry_run::print(&args, &queue, scope, &chosen, &settings, out);
    }

    let notifications = Layer::of_flags(&args.notifications)?;
    let watchdog = Watchdog::with_flags(app.machine_for_guard()?, notifications)?;
    let consent = terminal::consent(args.yes);
    if args.manual || args.print_prompt || !chosen[0].can_work() {
        accounts.check_allowed(&chosen[0], Execution, &watchdog.meter, &consent)?;
        runner::recover(&queue, &watchdog)?;
        let person = Claimant {
            account: "manual",
            runner: None,
            project_check: &settings.verify,
            warnings: &app.env.warnings,
        };
        if args.print_prompt {
            return out.raw(&hand_off::claim_first(&queue, scope, &person)?.prompt);
        }
        return hand_off::claim_each(&queue, scope, &person, out);
    }

    let mut workers = Vec::new();
    for account in chosen {
        workers.push(accounts.authorize(account, Execution, &watchdog.meter, &consent)?);
    }
    let run = Run {
        queue: &queue,
        watchdog: &watchdog,
        settings: &settings,
        workers: &workers,
        scope,
        jobs: args.jobs.get().into(),
        in_place: args.in_place,
    };
    let summary = run.execute(&mut LiveRun::new(run, out))?;
    out.emit(&summary, view)?;
    require_finished(summary)
}

impl Args {
    fn account_and_fallbacks(&self, accounts: &Accounts) -> Result<Vec<Account>> {
        let mut chosen = vec![accounts.resolve(Execution, self.account.as_deref())?];
        for name in &self.fallback {
            let fallback = accounts.resolve(Execution, Some(name))?;
            if !fallback.can_work() {
                let name = fallback.name;
                bail!(Failure::usage(format!(
                    "account `{name}` can only plan, so it is no fallback"
                )));
            }
            chosen.push(fallback);
        }
        Ok(chosen)
    }
}

fn view(summary: &RunSummary) -> String {
    match &summary.branch {
        Some(branch) if summary.progress.done > 0 => {
            format!("{summary}\nThe work is on {branch}. Next: cuer review")
        }
        _ => summary.to_string(),
    }
}

fn require_finished(summary: RunSummary) -> Result<()> {
    let Some(exit) = summary.exit else {
        return Ok(());
    };
    let message = summary.stopped.unwrap_or(summary.progress.to_string());
    let hint = "`cuer review` says why; `cuer update-task --task ID --status ready` queues a \
                failed task again";
    bail!(Failure::with(exit, message).hint(hint))
}
