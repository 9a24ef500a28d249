use std::num::NonZeroU16;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;

use crate::accounts::{Account, Capability};
use crate::cli::flags::{NotificationFlags, OnTask, RunningFlags};
use crate::cli::output::Table;
use crate::cli::output::views;
use crate::cli::terminal::LiveRun;
use crate::cli::{App, Output, terminal};
use crate::error::Failure;
use crate::queue::{Claim, Claimant, Queue, Task, TaskOrder};
use crate::runner::{self, Run, Scope};
use crate::settings::{Layer, Settings};
use crate::text::join;
use crate::warnings::Warnings;
use crate::watchdog::Watchdog;

/// Have an agent do the next task, or all of them
///
/// Each task is done in a git worktree, checked by cuer itself, and landed as one commit on the branch `cuer/<plan>`.
/// Your checkout is never touched. With no account that can work, or with --manual, the task is handed to you.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuer run --all --jobs 3 --verify 'cargo test' --task-tokens 500k\n  cuer run --manual --print-prompt | some-agent"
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
    let ((queue, task), book) = (args.on.open(app)?, app.accounts()?);
    let scope = task.map_or(if args.all { Scope::All } else { Scope::Next }, Scope::Task);
    let settings = app
        .config()?
        .with(Layer::of_flags(&args.budgets)?)
        .settings()?;
    let names = std::iter::once(args.account.as_deref())
        .chain(args.fallback.iter().map(|name| Some(name.as_str())));
    let accounts = names
        .map(|name| book.resolve(Capability::Execution, name))
        .collect::<Result<Vec<_>>>()?;
    if let Some(unable) = accounts[1..].iter().find(|account| !account.can_work()) {
        bail!(Failure::usage(format!(
            "account `{}` can only plan, so it is no fallback",
            unable.name
        )));
    }
    if args.dry_run {
        return forecast(&args, &queue, scope, &accounts, &settings, out);
    }
    let (watchdog, consent) = (
        Watchdog::with_flags(
            app.machine_for_guard()?,
            Layer::of_flags(&args.notifications)?,
        )?,
        terminal::consent(args.yes),
    );
    if args.manual || args.print_prompt || !accounts[0].can_work() {
        book.check_allowed(
            &accounts[0],
            Capability::Execution,
            &watchdog.meter,
            &consent,
        )?;
        runner::recover(&queue, &watchdog)?;
        return hand_off(
            &queue,
            scope,
            &settings,
            args.print_prompt,
            &watchdog.machine.env.warnings,
            out,
        );
    }
    let workers = accounts
        .into_iter()
        .map(|account| book.authorize(account, Capability::Execution, &watchdog.meter, &consent));
    let workers = &workers.collect::<Result<Vec<_>>>()?;
    let run = Run {
        queue: &queue,
        watchdog: &watchdog,
        settings: &settings,
        workers,
        scope,
        jobs: args.jobs.get().into(),
        in_place: args.in_place,
    };
    let summary = run.execute(&mut LiveRun::new(run, out))?;
    let advice = summary
        .branch
        .as_ref()
        .filter(|_| summary.progress.done > 0)
        .map(|branch| format!("\nThe work is on {branch}. Next: cuer review"));
    out.emit(&summary, |summary| {
        format!("{summary}{}", advice.unwrap_or_default())
    })?;
    let Some(exit) = summary.exit else {
        return Ok(());
    };
    let hint = "`cuer review` says why; `cuer update-task --task ID --status ready` queues a failed task again";
    bail!(
        Failure::with(
            exit,
            summary
                .stopped
                .unwrap_or_else(|| summary.progress.to_string())
        )
        .hint(hint)
    )
}

fn hand_off(
    queue: &Queue,
    scope: Scope,
    settings: &Settings,
    print_prompt: bool,
    warnings: &Warnings,
    out: &mut Output,
) -> Result<()> {
    #[derive(Serialize)]
    struct Claimed {
        #[serde(flatten)]
        task: Task,
        prompt: String,
    }

    let claimant = Claimant {
        account: "manual",
        runner: None,
        project_check: &settings.verify,
        warnings,
    };
    let claim = || match scope.only() {
        Some(id) => queue.claim(id, &claimant).map(Some),
        None => queue.claim_next(&TaskOrder::default(), None, &claimant),
    };
    let mut claimed = 0;
    while (claimed == 0 || scope == Scope::All)
        && let Some(Claim {
            task,
            attempt,
            prompt,
        }) = claim()?
    {
        claimed += 1;
        if print_prompt {
            return out.raw(&prompt);
        }
        let record = Claimed {
            task,
            prompt: queue
                .workspace
                .root
                .join(attempt.prompt)
                .to_string_lossy()
                .into_owned(),
        };
        out.emit(&record, |Claimed { task, prompt }| {
            format!(
                "{}\n  prompt: {prompt}\n  then:   cuer update-task --task {} --status done",
                views::task(task),
                task.id
            )
        })?;
        out.flush()?;
    }
    if claimed == 0 {
        Err(queue.nothing_to_run().into())
    } else {
        Ok(())
    }
}

fn forecast(
    args: &Args,
    queue: &Queue,
    scope: Scope,
    accounts: &[Account],
    settings: &Settings,
    out: &mut Output,
) -> Result<()> {
    let steps = runner::forecast(
        queue,
        scope,
        if args.in_place {
            1
        } else {
            args.jobs.get().into()
        },
    )?;
    let (account, fallbacks) = (
        &accounts[0],
        accounts[1..]
            .iter()
            .map(|account| &account.name)
            .collect::<Vec<_>>(),
    );
    let Settings {
        task_tokens,
        task_usd,
        plan_usd,
        timeout,
        attempts,
        verify,
        setup,
        ..
    } = settings;
    let caps = json!({
        "type": "forecast", "plan": queue.id, "account": account.name, "fallback": fallbacks, "manual": args.manual || !account.can_work(),
        "task_tokens": task_tokens, "task_usd": task_usd, "timeout": timeout, "attempts": attempts, "plan_usd": plan_usd,
        "daily_usd": account.daily_usd, "monthly_usd": account.monthly_usd, "setup": setup, "verify": verify,
    });
    let view = views::fields([
        ("account", account.name.clone()),
        ("fallback", join(fallbacks, ", ")),
        (
            "per task",
            format!(
                "tokens {task_tokens}, dollars {task_usd}, time {timeout}, attempts {attempts}"
            ),
        ),
        (
            "in all",
            format!(
                "plan {plan_usd}, day {}, month {}",
                account.daily_usd, account.monthly_usd
            ),
        ),
        ("setup", setup.clone()),
        (
            "check",
            if verify.is_empty() {
                "none: work will be unverified".into()
            } else {
                verify.clone()
            },
        ),
    ]);
    out.emit(&caps, |_| view)?;
    let records: Vec<_> = steps.iter().map(|(wave, task)| json!({ "type": "step", "wave": wave, "id": task.id, "title": task.spec.title, "account": account.name })).collect();
    let rows = steps.iter().map(|(wave, task)| {
        [
            wave.to_string(),
            task.id.to_string(),
            task.spec.title.clone(),
        ]
    });
    out.list(&records, |_| {
        format!(
            "\n{}",
            Table::new([">WAVE", "ID", "~TITLE"]).rows(rows).render()
        )
    })
}
