//! `run --dry-run`: the accounts, the caps and the order of a run that is not made.

use std::num::NonZeroU32;

use anyhow::Result;
use serde::Serialize;

use super::Args;
use crate::accounts::Account;
use crate::cli::Output;
use crate::cli::output::{Table, views};
use crate::ids::{PlanId, TaskId};
use crate::queue::Queue;
use crate::runner::{self, Scope};
use crate::settings::Settings;
use crate::units::{Count, Limit, Period, Usd};

/// Who would do the work, and within what.
#[derive(Serialize)]
#[serde(tag = "type", rename = "forecast")]
struct ForecastRecord<'a> {
    plan: &'a PlanId,
    account: &'a str,
    fallback: Vec<&'a str>,
    manual: bool,
    task_tokens: Limit<Count>,
    task_usd: Limit<Usd>,
    timeout: Limit<Period>,
    attempts: NonZeroU32,
    plan_usd: Limit<Usd>,
    daily_usd: Limit<Usd>,
    monthly_usd: Limit<Usd>,
    setup: &'a str,
    verify: &'a str,
}

/// A task that would be started. Those of one wave would run at the same time.
#[derive(Serialize)]
#[serde(tag = "type", rename = "step")]
struct StepRecord<'a> {
    wave: usize,
    id: TaskId,
    title: &'a str,
    account: &'a str,
}

/// `accounts` has the account, then its fallbacks.
pub fn print(
    args: &Args,
    queue: &Queue,
    scope: Scope,
    accounts: &[Account],
    settings: &Settings,
    out: &mut Output,
) -> Result<()> {
    let jobs = if args.in_place {
        1
    } else {
        args.jobs.get().into()
    };
    let waves = runner::forecast(queue, scope, jobs)?;
    let account = &accounts[0];
    let forecast = ForecastRecord {
        plan: &queue.id,
        account: &account.name,
        fallback: accounts[1..].iter().map(|account| &*account.name).collect(),
        manual: args.manual || !account.can_work(),
        task_tokens: settings.task_tokens,
        task_usd: settings.task_usd,
        timeout: settings.timeout,
        attempts: settings.attempts,
        plan_usd: settings.plan_usd,
        daily_usd: account.daily_usd,
        monthly_usd: account.monthly_usd,
        setup: &settings.setup,
        verify: &settings.verify,
    };
    let steps: Vec<_> = waves
        .iter()
        .map(|(wave, task)| StepRecord {
            wave: *wave,
            id: task.id,
            title: &task.spec.title,
            account: &account.name,
        })
        .collect();
    out.emit(&forecast, forecast_view)?;
    out.list(&steps, steps_view)
}

fn forecast_view(forecast: &ForecastRecord) -> String {
    let per_task = format!(
        "tokens {}, dollars {}, time {}, attempts {}",
        forecast.task_tokens, forecast.task_usd, forecast.timeout, forecast.attempts
    );
    let in_all = format!(
        "plan {}, day {}, month {}",
        forecast.plan_usd, forecast.daily_usd, forecast.monthly_usd
    );
    let check = match forecast.verify {
        "" => "none: work will be unverified",
        command => command,
    };
    views::fields([
        ("account", forecast.account.into()),
        ("fallback", forecast.fallback.join(", ")),
        ("per task", per_task),
        ("in all", in_all),
        ("setup", forecast.setup.into()),
        ("check", check.into()),
    ])
}

fn steps_view(steps: &[StepRecord]) -> String {
    let row = |step: &StepRecord| {
        [
            step.wave.to_string(),
            step.id.to_string(),
            step.title.into(),
        ]
    };
    let table = Table::new([">WAVE", "ID", "~TITLE"]).rows(steps.iter().map(row));
    views::after_blank_line(table.render())
}
