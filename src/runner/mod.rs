//! Having agents work through a plan, so that only checked work lands and the bill stays bounded.

mod accept;
mod attempt;
mod branch;
mod check;
mod forecast;
mod in_place;
mod log;
mod recover;
mod reject;
mod review;
mod schedule;
mod setup_output;
mod summary;
mod worktree;

use std::time::Duration;

use anyhow::Result;

pub use accept::accept;
pub use forecast::forecast;
pub use recover::recover;
pub use reject::reject;
pub use review::{Review, review};
pub use schedule::Observer;

use crate::accounts::{Account, Worker};
use crate::queue::{Queue, TaskId};
use crate::settings::Settings;
use crate::watchdog::{Budget, Threshold, Watchdog};

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub queue: &'a Queue<'a>,
    pub watchdog: &'a Watchdog<'a>,
    pub settings: &'a Settings,
    /// The account, then its fallbacks.
    pub workers: &'a [Worker],
    pub scope: Scope,
    pub jobs: usize,
    pub in_place: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Next,
    Task(TaskId),
    All,
}

impl Scope {
    fn admits(self, task: TaskId) -> bool {
        !matches!(self, Self::Task(only) if only != task)
    }
}

/// Without a task, only the plan's and the account's limits.
pub fn budget(
    queue: &Queue,
    settings: &Settings,
    account: &Account,
    task: Option<TaskId>,
) -> Result<Budget> {
    let shared = Budget {
        plan: Some(queue.id.clone()),
        ..account.budget()
    }
    .limit(Threshold::PlanUsd, settings.plan_usd.amount());
    let Some(task) = task else { return Ok(shared) };
    let time_spent = Duration::from_secs_f64(
        queue
            .attempts(task)?
            .iter()
            .map(|attempt| attempt.agent_seconds)
            .sum::<f64>()
            .abs(),
    );
    let own = Budget {
        task: Some(task),
        time_spent,
        ..shared
    };
    let own = own
        .limit(Threshold::TaskTokens, settings.task_tokens.amount())
        .limit(Threshold::TaskUsd, settings.task_usd.amount());
    Ok(own.limit(Threshold::Timeout, settings.timeout.amount()))
}
