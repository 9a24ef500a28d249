//! One attempt at one task, from the setup to the plan's branch.
//!
//! An attempt in a worktree is five steps, each in a file of its name: `prepare`, `work`, `commit`,
//! `check` and `land`. A step takes what the one before it gave, so none can be skipped, and gives
//! either what the next one needs or an [`EarlyEnd`]. Either way, the task is settled.
//!
//! An attempt in place has nothing to commit or to land. It sets up, works and checks.

mod check;
mod commit;
mod early_end;
mod land;
mod log;
mod prepare;
mod script;
mod work;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::stamp;
use super::worktree::Worktree;
use crate::accounts::{AccountOutcome, Engine, Worker};
use crate::agents::{Agent, AgentReport};
use crate::jobs::{Job, LogFollower};
use crate::meter::{JobInfo, Spend};
use crate::queue::{Attempt, Claim, Outcome, Queue, Settlement, Task};
use crate::settings::{Layer, Settings};
use crate::store::{Env, Machine, Workspace};
use crate::text::{ending, join};
use crate::watchdog::{Budget, JobDirectory, Threshold, Watchdog};
use early_end::{EarlyEnd, StepResult};
use log::AttemptLog;

/// How much of the end of an agent's last message is kept.
const ANSWER_BYTES: usize = 32_000;

/// All that the scheduler gives to an attempt's thread.
pub struct AttemptInput<'a> {
    pub env: &'a Env,
    /// The workspace's root.
    pub root: &'a Path,
    pub settings: &'a Settings,
    /// The flags of `cuer run` that concern the watchdog.
    pub watchdog_flags: Layer,
    pub follower: &'a LogFollower,
    pub worker: &'a Worker,
    pub budget: Budget,
    pub claim: Claim,
}

/// Where an attempt's agent works.
pub enum Workplace<'a> {
    Worktree(Box<Worktree<'a>>),
    /// The project's own directory.
    InPlace,
}

/// What the scheduler learns from an attempt that has ended.
pub struct AttemptResult {
    /// As it is now that the attempt is settled.
    pub task: Task,
    pub attempt: Attempt,
    pub account_outcome: AccountOutcome,
    pub spend: Spend,
    /// Who did work in it, though nothing showed what that cost.
    pub unmetered: Option<Unmetered>,
    /// A fault of cuer's own, or of the machine, after which no other task would fare better.
    pub fault: Option<anyhow::Error>,
}

/// Something that ran in an attempt, and whose spend is unknown.
#[derive(Clone, Copy)]
pub enum Unmetered {
    /// The account's own command, which need not report its spend.
    Command,
    /// The account's agent, or one that a setup or a check started.
    Agent(&'static Agent),
}

/// An attempt that is under way: what its steps share, and what they have found out so far.
struct ActiveAttempt<'a> {
    input: &'a AttemptInput<'a>,
    queue: &'a Queue<'a>,
    watchdog: &'a Watchdog<'a>,
    job: Job<'a>,
    log: AttemptLog,
    checks: Vec<&'a str>,
    /// For the agent, the setup and the checks.
    variables: [(&'static str, String); 4],
    attempt: Attempt,
    /// Empty until the agent has run.
    report: AgentReport,
    /// Whether any request of the agent's own was seen.
    is_metered: bool,
    account_outcome: AccountOutcome,
}

/// Makes the attempt and settles its task. This runs on a thread of its own, and so opens its own
/// connections to the stores.
pub fn run(input: &AttemptInput, workplace: &mut Workplace) -> Result<AttemptResult> {
    let machine = Machine::open_for_guard(input.env)?;
    let workspace = Workspace::open(input.root)?;
    let watchdog = Watchdog::with_flags(&machine, input.watchdog_flags.clone())?;
    let queue = Queue::open(&workspace, Some(input.claim.task.plan.as_str()))?;
    let mut active = ActiveAttempt::begin(input, &queue, &watchdog, workplace)?;

    let done = match (input.budget.breach(&watchdog.meter)?, workplace) {
        (Some(breach), _) => Err(EarlyEnd::over_budget(breach)),
        (None, Workplace::Worktree(worktree)) => active.run_in_worktree(worktree),
        (None, Workplace::InPlace) => active.run_in_place(),
    };
    active.end(done)
}

/// To the millisecond, as records give it.
pub fn rounded_seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}

impl<'a> ActiveAttempt<'a> {
    fn begin(
        input: &'a AttemptInput<'a>,
        queue: &'a Queue<'a>,
        watchdog: &'a Watchdog<'a>,
        workplace: &Workplace,
    ) -> Result<Self> {
        let Claim { task, attempt, .. } = &input.claim;
        let account = &input.worker.account;
        let directory = match workplace {
            Workplace::Worktree(worktree) => JobDirectory::private(&worktree.directory()),
            Workplace::InPlace if account.command.is_some() => JobDirectory::shared(input.root),
            // A known agent names its own session, so there is no need to risk taking the user's.
            Workplace::InPlace => JobDirectory::None,
        };
        let info = JobInfo {
            project: input.root,
            plan: Some(&task.plan),
            task: Some(task.id),
            account: &account.name,
            account_id: &account.id,
        };
        let budget = input.budget.clone();
        let job = Job::open(watchdog, input.follower, info, budget, directory)?;
        let log_file = format!("logs/{}-{}-{}.log", task.plan, task.id, attempt.number);
        Ok(Self {
            input,
            queue,
            watchdog,
            log: AttemptLog::create(&queue.workspace.file(&log_file)?)?,
            checks: task.checks(&input.settings.verify),
            variables: [
                ("CUER_TASK", task.id.to_string()),
                ("CUER_PLAN", task.plan.to_string()),
                ("CUER_ATTEMPT", attempt.number.to_string()),
                ("CUER_ROOT", input.root.to_string_lossy().into_owned()),
            ],
            attempt: Attempt {
                job: Some(job.id()),
                log: Some(format!(".cuer/{log_file}")),
                ..attempt.clone()
            },
            job,
            report: AgentReport::default(),
            is_metered: false,
            account_outcome: AccountOutcome::Unknown,
        })
    }

    fn run_in_worktree(&mut self, worktree: &mut Worktree) -> StepResult<Task> {
        let done = self.take_steps(worktree);
        if done.is_err()
            && let Some(commit) = &self.attempt.commit
        {
            self.attempt.branch = Some(worktree.branch.keep_aside(&self.attempt, commit)?);
        }
        done
    }

    fn take_steps(&mut self, worktree: &mut Worktree) -> StepResult<Task> {
        let prepared = self.prepare(worktree)?;
        let worked = self.work(prepared)?;
        let committed = self.commit(worktree, worked)?;
        let checked = self.check(worktree, committed)?;
        self.land(worktree, checked)
    }

    fn run_in_place(&mut self) -> StepResult<Task> {
        let root = self.input.root;
        let prepared = self.prepare_in_place()?;
        let before = stamp::of_tree(root);
        let worked = self.work(prepared)?;
        let has_changed = stamp::of_tree(root) != before;
        self.judge(worked, has_changed)?;
        self.run_checks(root)?;
        Ok(self.queue.settle(self.succeed())?)
    }

    /// Settles an attempt that ended early. One that is done was settled by its last step.
    fn end(mut self, done: StepResult<Task>) -> Result<AttemptResult> {
        let mut fault = None;
        let task = match done {
            Ok(task) => task,
            Err(EarlyEnd::Failed { outcome, reason }) => {
                self.queue.settle(self.fail(outcome, reason))?
            }
            Err(EarlyEnd::Fault(error)) => {
                let reason = format!("{error:#}");
                fault = Some(error);
                self.queue.settle(self.fail(Outcome::Interrupted, reason))?
            }
        };
        let setup_failed = self.attempt.outcome == Some(Outcome::SetupFailed);
        let account_outcome = match self.account_outcome {
            // So that a setup which fails for every task ends the run.
            AccountOutcome::Unknown if setup_failed => AccountOutcome::FailedWithoutWork,
            other => other,
        };
        Ok(AttemptResult {
            task,
            account_outcome,
            spend: self.job.spend()?,
            unmetered: self.unmetered(),
            attempt: self.attempt,
            fault,
        })
    }

    fn unmetered(&self) -> Option<Unmetered> {
        if let Some(agent) = self.job.unseen_agent {
            return Some(Unmetered::Agent(agent));
        }
        if self.is_metered || self.account_outcome != AccountOutcome::Worked {
            return None;
        }
        Some(match self.input.worker.account.engine() {
            Engine::Agent(agent, _) => Unmetered::Agent(agent),
            _ => Unmetered::Command,
        })
    }

    /// A process can pass the task's own budget and exit before that is seen.
    fn require_task_budget(&self) -> StepResult<()> {
        let mut budget = self.input.budget.clone();
        budget.limits.retain(|(threshold, _)| {
            matches!(threshold, Threshold::TaskTokens | Threshold::TaskUsd)
        });
        match budget.breach(&self.watchdog.meter)? {
            Some(breach) => Err(EarlyEnd::over_budget(breach)),
            None => Ok(()),
        }
    }

    fn succeed(&mut self) -> Settlement {
        self.attempt.succeed();
        let answer = ending(self.report.answer.trim(), ANSWER_BYTES).into_owned();
        self.settlement((!answer.is_empty()).then_some(answer))
    }

    fn fail(&mut self, outcome: Outcome, reason: String) -> Settlement {
        self.attempt.fail(outcome, reason);
        self.settlement(None)
    }

    fn settlement(&mut self, answer: Option<String>) -> Settlement {
        let denied = BTreeSet::from_iter(&self.report.denied);
        if !denied.is_empty()
            && let Some(reason) = &mut self.attempt.reason
        {
            *reason += &format!(
                "; permission was refused for {} (the account's --access sets what is allowed)",
                join(denied, ", ")
            );
        }
        Settlement {
            attempt: self.attempt.clone(),
            answer,
            attempts_allowed: self.input.settings.attempts.get(),
        }
    }
}
