//! Keeping agents busy until the plan is done, or nothing more can be.
//!
//! The scheduler runs on the calling thread, and each attempt on one of its own. It keeps no list
//! of tasks: other runs and people change the plan too, so it asks the queue each time.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};

use super::attempt::{self, AttemptInput, AttemptResult, Unmetered, Workplace};
use super::{Observer, Run, RunSummary, Scope};
use crate::accounts::{Account, AccountUse, Availability, AvailabilityTracker};
use crate::error::Exit;
use crate::events::{Event, EventKind, Journal};
use crate::ids::TaskId;
use crate::jobs::LogFollower;
use crate::platform;
use crate::queue::{Claimant, Outcome, Outlook, Status, TaskOrder};
use crate::store::files::Lease;
use crate::units::Time;

/// How often the queue is looked at for what other processes have changed.
const TICK: Duration = Duration::from_millis(100);

/// Decides which task starts when, and on which account.
pub struct Scheduler<'a> {
    run: &'a Run<'a>,
    order: TaskOrder,
    lease: &'a Lease,
    follower: &'a LogFollower,
    observer: &'a mut dyn Observer,
    /// The run's, except that `Next` becomes the task that was claimed for it.
    scope: Scope,
    /// One for each of the run's workers.
    trackers: Vec<AvailabilityTracker>,
    /// Set once an agent has spent unseen under a budget. No task starts after that.
    is_blind: bool,
    summary: RunSummary,
}

/// What to do with a free workplace.
enum Decision<'a> {
    Start {
        /// An index into the run's workers.
        worker: usize,
        input: Box<AttemptInput<'a>>,
    },
    /// Nothing can start now, but something may, even if none of this run's attempts is under way.
    Wait,
    /// Nothing can start, unless one of this run's attempts changes that.
    Stop,
}

/// What an attempt's thread sends back.
struct Finished<'a> {
    worker: usize,
    workplace: Workplace<'a>,
    result: Result<AttemptResult>,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        run: &'a Run<'a>,
        order: TaskOrder,
        lease: &'a Lease,
        follower: &'a LogFollower,
        observer: &'a mut dyn Observer,
    ) -> Self {
        let new_tracker = |_| AvailabilityTracker::new(run.settings.attempts.get());
        Self {
            run,
            order,
            lease,
            follower,
            observer,
            scope: run.scope,
            trackers: run.workers.iter().map(new_tracker).collect(),
            is_blind: false,
            summary: RunSummary::new(run.queue.id.clone()),
        }
    }

    /// When this returns, even with an error, every attempt has ended.
    pub fn work_in(&mut self, mut workplaces: Vec<Workplace<'a>>) -> Result<()> {
        thread::scope(|threads| {
            let result = self.keep_busy(threads, &mut workplaces);
            if result.is_err() {
                // The scope waits for the attempts that are under way, so they must stop.
                platform::shut_down();
            }
            // Removing a large worktree is slow, so all are removed at once.
            for workplace in workplaces {
                threads.spawn(move || drop(workplace));
            }
            result
        })
    }

    fn keep_busy<'scope>(
        &mut self,
        threads: &'scope thread::Scope<'scope, '_>,
        free: &mut Vec<Workplace<'a>>,
    ) -> Result<()>
    where
        'a: 'scope,
    {
        let (sender, receiver) = mpsc::channel();
        let capacity = free.len();
        loop {
            while !free.is_empty() {
                let (worker, input) = match self.decide()? {
                    Decision::Start { worker, input } => (worker, input),
                    Decision::Stop if free.len() == capacity => return Ok(()),
                    Decision::Stop | Decision::Wait => break,
                };
                let task = input.claim.task.clone();
                let mut workplace = free.remove(free.len() - 1);
                let sender = sender.clone();
                threads.spawn(move || {
                    let result = attempt::run(&input, &mut workplace);
                    // After an error nobody listens, but the attempt has settled its task itself.
                    let _ = sender.send(Finished {
                        worker,
                        workplace,
                        result,
                    });
                });
                self.observer.changed(&task)?;
            }
            if let Ok(finished) = receiver.recv_timeout(TICK) {
                free.push(finished.workplace);
                self.record(finished.worker, finished.result?)?;
            }
            self.observer.tick()?;
        }
    }

    /// Claims a task, if one is ready and an account can do it within the shared budget.
    fn decide(&mut self) -> Result<Decision<'a>> {
        let run = self.run;
        if platform::shutting_down() || self.is_blind {
            return Ok(Decision::Stop);
        }
        run.recover(self.observer)?;
        match run.queue.outlook(self.scope.only())? {
            Outlook::Ready => {}
            Outlook::Waiting if self.scope == Scope::All => return Ok(Decision::Wait),
            Outlook::Waiting | Outlook::Idle => return Ok(Decision::Stop),
        }

        let availability = self.availability();
        let Some(worker) = availability.iter().position(is_available) else {
            let is_hopeless = availability.iter().all(is_given_up);
            return Ok(if is_hopeless {
                Decision::Stop
            } else {
                Decision::Wait
            });
        };

        let meter = &run.watchdog.meter;
        self.follower.bring_up_to_date(meter)?;
        if let Some(breach) = run.shared_budget(self.account(worker)).breach(meter)? {
            self.summary.refuse(breach.with_flag());
            return Ok(Decision::Stop);
        }
        self.claim_for(worker)
    }

    fn claim_for(&mut self, worker: usize) -> Result<Decision<'a>> {
        let run = self.run;
        let env = &run.watchdog.machine.env;
        let account = self.account(worker);
        let claimant = Claimant {
            account: &account.name,
            runner: Some(&self.lease.name),
            project_check: &run.settings.verify,
            warnings: &env.warnings,
        };
        let only = self.scope.only();
        let Some(claim) = run.queue.claim_next(&self.order, only, &claimant)? else {
            // Another run has just taken it.
            return Ok(Decision::Wait);
        };
        if self.scope == Scope::Next {
            self.scope = Scope::Task(claim.task.id);
        }
        let input = Box::new(AttemptInput {
            env,
            root: &run.queue.workspace.root,
            settings: run.settings,
            watchdog_flags: run.watchdog.flags(),
            follower: self.follower,
            worker: &run.workers[worker],
            budget: run.task_budget(account, claim.task.id)?,
            claim,
        });
        Ok(Decision::Start { worker, input })
    }

    /// Takes an attempt that has ended into the summary, and into what is known of its account.
    fn record(&mut self, worker: usize, result: AttemptResult) -> Result<()> {
        let AttemptResult { task, attempt, .. } = &result;
        if let Some(unmetered) = result.unmetered {
            self.record_unknown_spend(worker, task.id, unmetered)?;
        }
        self.summary.attempts += 1;
        self.summary.spend += result.spend;
        if task.status == Status::Done && !attempt.verified {
            self.summary.unverified += 1;
        }
        if let (Some(Outcome::OverBudget), Some(reason)) = (attempt.outcome, &attempt.reason) {
            self.summary.refuse(format!("{}: {reason}", task.id));
        }

        let account_use = AccountUse {
            outcome: result.account_outcome,
            task: task.id,
            started: attempt.started,
            reason: attempt.reason.as_deref(),
        };
        let pause = self.trackers[worker].record(&account_use, Time::now());
        self.observer.changed(task)?;
        if let Some(until) = pause {
            let message = format!("account `{}` rests until {until}", attempt.account);
            self.observer.note(&message);
        }
        result.fault.map_or(Ok(()), Err)
    }

    /// A command need not report its spend. For an agent, silence means that no budget can be kept.
    fn record_unknown_spend(
        &mut self,
        worker: usize,
        task: TaskId,
        unmetered: Unmetered,
    ) -> Result<()> {
        self.summary.unknown_spend += 1;
        let account = self.account(worker);
        if let Unmetered::Agent(agent) = unmetered
            && self.run.task_budget(account, task)?.limits_spend()
        {
            self.is_blind = true;
            self.summary.refuse(format!(
                "no log showed what {} spent on {task}, and nor did its output, so the budgets \
                 cannot be kept and no more tasks were started; `cuer doctor` says where logs are \
                 looked for",
                agent.title
            ));
        }
        Ok(())
    }

    /// Completes the summary, and tells of the run if it did anything.
    pub fn conclude(mut self, branch: Option<String>, elapsed: Duration) -> Result<RunSummary> {
        self.summary.branch = branch;
        self.summary.seconds = attempt::rounded_seconds(elapsed);
        self.summary.progress = self.run.queue.progress()?;
        if self.is_done()? {
            self.summary.stopped = None;
            self.summary.exit = None;
        } else {
            self.summary.stopped = self.why_stopped();
            self.summary.exit.get_or_insert(Exit::Failed);
        }
        if self.summary.attempts > 0 {
            let event = Event::new(EventKind::RunFinished, &self.summary).with(&self.summary);
            Journal::append(self.run.queue.workspace, &event)?;
            self.run.watchdog.announce(&[event]);
        }
        Ok(self.summary)
    }

    /// Whether all that the run was for is done. To have found no task to run is an error.
    fn is_done(&self) -> Result<bool> {
        let queue = self.run.queue;
        let summary = &self.summary;
        match self.scope {
            Scope::All => Ok(summary.progress.done == summary.progress.tasks),
            Scope::Task(id) if summary.attempts > 0 => Ok(queue.task(id)?.status == Status::Done),
            _ if summary.stopped.is_some() || platform::shutting_down() => Ok(false),
            Scope::Task(id) => bail!(queue.task(id)?.not_ready()),
            Scope::Next => bail!(queue.nothing_to_run()),
        }
    }

    /// `None` if only its tasks kept the run from finishing.
    fn why_stopped(&self) -> Option<String> {
        if platform::shutting_down() {
            return Some("cuer was interrupted".to_owned());
        }
        if let Some(reason) = &self.summary.stopped {
            return Some(reason.clone());
        }
        let worker = self.availability().iter().rposition(is_given_up)?;
        Some(format!(
            "account `{}` was given up: {}",
            self.account(worker).name,
            self.trackers[worker].last_error()
        ))
    }

    /// Of each worker's account, now.
    fn availability(&self) -> Vec<Availability> {
        let now = Time::now();
        let trackers = self.trackers.iter();
        trackers.map(|tracker| tracker.availability(now)).collect()
    }

    fn account(&self, worker: usize) -> &'a Account {
        &self.run.workers[worker].account
    }
}

fn is_available(availability: &Availability) -> bool {
    *availability == Availability::Available
}

fn is_given_up(availability: &Availability) -> bool {
    *availability == Availability::GivenUp
}
