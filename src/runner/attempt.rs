//! One attempt at one task, from the setup to the plan's branch.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::in_place::snapshot;
use super::log::Log;
use super::worktree::{Change, Worktree};
use crate::accounts::{AccountOutcome, Assignment, Refusal, Worker};
use crate::agents::{self, AgentReport};
use crate::jobs::{AgentRun, Job, LogFollower};
use crate::meter::{JobInfo, Spend};
use crate::platform::Ending;
use crate::queue::{Attempt, Outcome, Queue, Task};
use crate::settings::{Layer, Settings};
use crate::store::{Env, Machine, Sql, Workspace, briefly};
use crate::text::{self, join};
use crate::units::Time;
use crate::watchdog::{Breach, Budget, JobDirectory, Threshold, Verdict, Watchdog};

const ANSWER_BYTES: usize = 32_000;
/// How much of an agent's time a `kill -9` can leave uncounted.
const HEARTBEAT: Duration = Duration::from_secs(10);

pub struct Order<'a> {
    pub env: &'a Env,
    pub root: &'a Path,
    pub settings: &'a Settings,
    /// Those of `run` that concern the watchdog.
    pub flags: Layer,
    pub follower: &'a LogFollower,
    pub worker: &'a Worker,
    pub task: Task,
    pub attempt: Attempt,
    pub prompt: String,
    pub budget: Budget,
}

pub struct Settled {
    pub task: Task,
    pub attempt: Attempt,
    pub health: AccountOutcome,
    pub spend: Spend,
    /// Its agent or command did its work, and nothing showed what that cost.
    pub is_spend_unknown: bool,
    /// A fault of cuer's own, or of the machine, after which no other task would fare better.
    pub fault: Option<anyhow::Error>,
}

/// Any ending but done. It travels as an error, so that each step reads straight on.
#[derive(Debug)]
pub struct Setback(Outcome, String);

impl Setback {
    pub fn of(outcome: Outcome, reason: impl Display) -> anyhow::Error {
        Self(outcome, reason.to_string()).into()
    }

    pub fn interrupted() -> anyhow::Error {
        Self::of(Outcome::Interrupted, "it was interrupted")
    }

    pub fn stopped(verdict: Verdict) -> anyhow::Error {
        match verdict {
            Verdict::Over(breach) => Self::over(breach),
            Verdict::Asked => Self::of(Outcome::Stopped, verdict),
            _ => Self::of(Outcome::Interrupted, verdict),
        }
    }

    fn over(breach: Breach) -> anyhow::Error {
        Self::of(Outcome::OverBudget, breach.with_flag())
    }
}

impl Display for Setback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for Setback {}

pub(super) struct Work<'a> {
    pub order: &'a Order<'a>,
    pub queue: &'a Queue<'a>,
    pub job: Job<'a>,
    pub attempt: Attempt,
    pub checks: Vec<&'a str>,
    pub variables: [(&'static str, String); 4],
    pub log: Log,
    watchdog: &'a Watchdog<'a>,
    report: AgentReport,
    /// Whether any request of the agent's own was seen.
    is_metered: bool,
    health: AccountOutcome,
}

/// Runs on a thread of its own, and so has its own connections. Without a worktree, it works in place.
pub fn carry_out(order: &Order, worktree: Option<&mut Worktree>) -> Result<Settled> {
    let (machine, workspace) = (
        Machine::open_for_guard(order.env)?,
        Workspace::open(order.root)?,
    );
    let (watchdog, queue) = (
        Watchdog::with_flags(&machine, order.flags.clone())?,
        Queue::open(&workspace, Some(order.task.plan.as_str()))?,
    );
    let (
        Attempt {
            plan, task, number, ..
        },
        account,
    ) = (&order.attempt, &order.worker.account);
    let directory = match &worktree {
        Some(worktree) => JobDirectory::private(&worktree.directory()),
        None if account.command.is_some() => JobDirectory::shared(order.root),
        // A known agent names its own session, so there is no need to risk taking the user's.
        None => JobDirectory::None,
    };
    let (name, log) = (task.to_string(), format!("logs/{plan}-{task}-{number}.log"));
    let info = JobInfo {
        project: order.root,
        plan: Some(plan),
        task: Some(*task),
        account: &account.name,
        account_id: &account.id,
    };
    let job = Job::open(
        &watchdog,
        order.follower,
        info,
        order.budget.clone(),
        directory,
    )?;
    let mut work = Work {
        order,
        queue: &queue,
        attempt: Attempt {
            job: Some(job.id()),
            log: Some(format!(".cuer/{log}")),
            ..order.attempt.clone()
        },
        job,
        checks: order.task.checks(&[&order.settings.verify]),
        variables: [
            ("CUER_TASK", name.clone()),
            ("CUER_PLAN", plan.to_string()),
            ("CUER_ATTEMPT", number.to_string()),
            ("CUER_ROOT", order.root.to_string_lossy().into_owned()),
        ],
        log: Log::create(&workspace.file(&log)?)?,
        watchdog: &watchdog,
        report: AgentReport::default(),
        is_metered: false,
        health: AccountOutcome::Unknown,
    };
    let result = match (order.budget.breach(&watchdog.meter)?, worktree) {
        (Some(breach), _) => Err(Setback::over(breach)),
        (None, Some(worktree)) => work.in_worktree(worktree),
        (None, None) => work.in_place(),
    };
    let (task, fault) = match result.map_err(anyhow::Error::downcast) {
        Ok(task) => (task, None),
        Err(Ok(Setback(outcome, reason))) => (work.give_up(outcome, reason)?, None),
        Err(Err(fault)) => (
            work.give_up(Outcome::Interrupted, format!("{fault:#}"))?,
            Some(fault),
        ),
    };
    let is_setup = work.attempt.outcome == Some(Outcome::SetupFailed)
        && work.health == AccountOutcome::Unknown;
    Ok(Settled {
        task,
        health: if is_setup {
            AccountOutcome::FailedWithoutWork
        } else {
            work.health
        },
        spend: work.job.spend()?,
        is_spend_unknown: work.health == AccountOutcome::Worked && !work.is_metered,
        attempt: work.attempt,
        fault,
    })
}

impl Work<'_> {
    fn in_place(&mut self) -> Result<Task> {
        let root = self.order.root;
        self.set_up(root)?;
        let before = snapshot(root);
        let ending = self.run_agent(root)?;
        self.judge(ending, snapshot(root) != before)?;
        self.check(root)?;
        self.finish()
    }

    fn in_worktree(&mut self, worktree: &mut Worktree) -> Result<Task> {
        let result = self.work_and_land(worktree);
        if let Some(commit) = self.attempt.commit.as_ref().filter(|_| result.is_err()) {
            let Attempt {
                plan, task, number, ..
            } = &self.attempt;
            let branch = format!("cuer-attempts/{plan}/{task}-{number}");
            worktree
                .branch
                .git
                .bytes(["update-ref", &format!("refs/heads/{branch}"), commit])?;
            self.attempt.branch = Some(branch);
        }
        result
    }

    fn work_and_land(&mut self, worktree: &mut Worktree) -> Result<Task> {
        let (branch, directory) = (worktree.branch, worktree.directory());
        worktree.reset(&branch.tip()?)?;
        if !self.order.settings.setup.is_empty() {
            self.set_up(&directory)?;
            worktree.note_setup()?;
        }
        let ending = self.run_agent(&directory)?;
        let changes = worktree.changes()?;
        let committed = worktree.commit(&changes, &self.commit_message())?;
        self.attempt.commit = committed.clone().unwrap_or_default();
        self.judge(ending, committed != Ok(None))?;
        committed.map_err(|reason| Setback::of(Outcome::AgentFailed, reason))?;
        self.check_apart_from_its_output(worktree, changes)?;
        let Some(mut commit) = self.attempt.commit.clone() else {
            return self.finish();
        };

        let (lock, tip) = (branch.lock()?, branch.tip()?);
        if tip != worktree.base {
            worktree.reset(&tip)?;
            let picked = worktree.combine(&[
                "cherry-pick",
                "--keep-redundant-commits",
                "--cleanup=verbatim",
                &commit,
            ])?;
            commit = picked.map_err(|files| {
                Setback::of(
                    Outcome::Conflict,
                    format!("it conflicted with work that landed meanwhile, in {files}"),
                )
            })?;
            self.attempt.commit = Some(commit.clone());
            if !self.checks.is_empty() {
                let rechecked = self
                    .set_up(&directory)
                    .and_then(|()| self.check(&directory));
                rechecked.map_err(|error| match error.downcast() {
                    Ok(Setback(outcome, reason)) => Setback::of(
                        outcome,
                        format!("with work that landed meanwhile, {reason}"),
                    ),
                    Err(fault) => fault,
                })?;
            }
        }
        self.queue.save(&self.attempt)?;
        self.queue.workspace.db.write(|| {
            self.queue
                .is_wanted(&self.attempt)?
                .then_some(())
                .ok_or_else(Setback::interrupted)?;
            let task = self.finish()?;
            branch.advance(&lock, &tip, &commit).map(|()| task)
        })
    }

    /// An agent that ran the check has left its output among the new files. Those are the ones that the check
    /// writes again, and also makes from nothing: a file that it only formats does not come back.
    fn check_apart_from_its_output(
        &mut self,
        worktree: &Worktree,
        changes: Vec<Change>,
    ) -> Result<()> {
        let before: Vec<_> = changes
            .iter()
            .map(|change| worktree.stamp(&change.path))
            .collect();
        self.check(&worktree.directory())?;
        let (mut before, passed) = (before.into_iter(), self.attempt.clone());
        let (output, work): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| {
            let (before, now) = (before.next().flatten(), worktree.stamp(&change.path));
            change.is_new && now.is_some() && now != before && worktree.delete(&change.path).is_ok()
        });
        if output.is_empty() {
            return Ok(());
        }
        if self.check(&worktree.directory()).is_err()
            || output
                .iter()
                .any(|change| worktree.stamp(&change.path).is_none())
        {
            self.attempt = passed;
            return Ok(());
        }
        let is_all = work.is_empty();
        self.attempt.commit = if is_all {
            None
        } else {
            Some(worktree.amend_without(&output, &self.commit_message())?)
        };
        self.require_change(!is_all)
    }

    fn run_agent(&mut self, directory: &Path) -> Result<Ending<Verdict>> {
        let purpose = agents::Purpose::Work {
            access: self.order.worker.account.access,
            checks: &self.checks,
        };
        let assignment = Assignment {
            purpose,
            directory,
            prompt: self.order.prompt.clone(),
            variables: &self.variables,
        };
        let began = Instant::now();
        let mut saved = None::<Instant>;
        let mut is_wanted = || {
            if saved.is_none_or(|saved| saved.elapsed() >= HEARTBEAT) {
                saved = Some(Instant::now());
                self.attempt.agent_seconds = began.elapsed().as_secs_f64();
                // The budget is not looked at during a wait, and the next beat will do as well.
                let _ = briefly(|| self.queue.save(&self.attempt));
            }
            self.queue.is_still_wanted(&self.attempt)
        };
        let AgentRun {
            ending,
            report,
            is_metered,
        } = self.job.run_agent(
            self.order.worker,
            assignment,
            &mut |line| self.log.write(line),
            &mut is_wanted,
        )?;
        self.attempt.agent_seconds = began.elapsed().as_millis() as f64 / 1000.0;
        self.attempt.session = self.watchdog.meter.session_of(self.job.id())?;
        self.report = report;
        self.is_metered = is_metered;
        Ok(ending)
    }

    /// A process can pass the task's budget and exit before that is seen.
    pub fn require_own_budget(&self) -> Result<()> {
        let mut own = self.order.budget.clone();
        own.limits
            .retain(|(line, _)| matches!(line, Threshold::TaskTokens | Threshold::TaskUsd));
        own.breach(&self.watchdog.meter)?
            .map_or(Ok(()), |breach| Err(Setback::over(breach)))
    }

    /// Lets through only an agent that finished within its budget, and changed what it had to.
    fn judge(&mut self, ending: Ending<Verdict>, has_changed: bool) -> Result<()> {
        let is_alive = has_changed || self.report.finished || self.is_metered;
        self.health = if is_alive {
            AccountOutcome::Worked
        } else {
            AccountOutcome::Unknown
        };
        let status = match ending {
            Ending::Exited(status) => status,
            Ending::Stopped(verdict) => return Err(Setback::stopped(verdict)),
        };
        self.require_own_budget()?;
        let Some(error) = &self.report.error else {
            return self.require_change(has_changed);
        };
        self.health = AccountOutcome::after_failure(
            &self.order.worker.account,
            &self.report,
            status.code(),
            is_alive,
            Time::now(),
        );
        let (outcome, what) = match self.health {
            AccountOutcome::Refused(Refusal::UsageLimit { .. }) => {
                (Outcome::UsageLimit, "the account has reached a usage limit")
            }
            AccountOutcome::Refused(_) => (Outcome::Unavailable, "the provider refused"),
            AccountOutcome::FailedToStart => (Outcome::Unavailable, "the agent failed at launch"),
            _ if self.report.denied.is_empty() => (Outcome::AgentFailed, "the agent failed"),
            _ => (Outcome::PermissionRefused, "the agent gave up"),
        };
        Err(Setback::of(
            outcome,
            format!("{what}: {}", text::beginning(&text::one_line(error), 2000)),
        ))
    }

    fn require_change(&self, has_changed: bool) -> Result<()> {
        if has_changed || !self.order.task.spec.kind.must_change_files() {
            return Ok(());
        }
        Err(Setback::of(
            if self.report.denied.is_empty() {
                Outcome::NoChange
            } else {
                Outcome::PermissionRefused
            },
            "the agent changed nothing",
        ))
    }

    fn finish(&mut self) -> Result<Task> {
        self.attempt.succeed();
        let answer = text::ending(self.report.answer.trim(), ANSWER_BYTES).into_owned();
        self.settle(Some(answer).filter(|answer| !answer.is_empty()))
    }

    fn give_up(&mut self, outcome: Outcome, reason: String) -> Result<Task> {
        self.attempt.fail(outcome, reason);
        self.settle(None)
    }

    fn settle(&mut self, answer: Option<String>) -> Result<Task> {
        let denied: BTreeSet<_> = self.report.denied.iter().collect();
        if let Some(reason) = self.attempt.reason.as_mut().filter(|_| !denied.is_empty()) {
            *reason += &format!(
                "; permission was refused for {} (the account's --access sets what is allowed)",
                join(denied, ", ")
            );
        }
        self.queue.settle(
            self.attempt.clone(),
            answer,
            self.order.settings.attempts.get(),
        )
    }

    fn commit_message(&self) -> String {
        let Task { id, plan, spec, .. } = &self.order.task;
        format!(
            "{id}: {}\n\n{}\n\nCuer-Task: {plan}/{id}\n",
            spec.title, spec.goal
        )
    }
}
