//! Keeping agents busy until the plan is done, or nothing more can be.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::attempt::{Order, Settled, carry_out};
use super::branch::Branch;
use super::summary::Summary;
use super::worktree::Worktree;
use super::{Run, Scope, budget, recover};
use crate::accounts::{AccountUse, Availability, AvailabilityTracker, Engine};
use crate::error::{Exit, Failure};
use crate::events::{Event, EventKind, Journal};
use crate::jobs::LogFollower;
use crate::meter::RefreshScope;
use crate::platform::{self, SignalCatcher};
use crate::queue::{Outcome, Status, Task, TaskId};
use crate::store::Sql;
use crate::store::files::{Lease, Lock};
use crate::units::Time;

/// How often the queue is looked at for what other processes have changed.
const TICK: Duration = Duration::from_millis(100);

pub trait Observer {
    /// A task has been started or settled.
    fn changed(&mut self, task: &Task) -> Result<()>;
    fn tick(&mut self) -> Result<()>;
    fn note(&mut self, message: &str);
}

struct Scheduler<'a> {
    run: &'a Run<'a>,
    lease: &'a Lease,
    follower: &'a LogFollower,
    /// Set once an agent has spent unseen under a budget.
    is_blind: bool,
    observer: &'a mut dyn Observer,
    scope: Scope,
    chains: BTreeMap<TaskId, usize>,
    trackers: Vec<AvailabilityTracker>,
    running: usize,
    summary: Summary,
}

impl Run<'_> {
    pub fn execute(&self, observer: &mut dyn Observer) -> Result<Summary> {
        let (queue, machine, began) = (self.queue, self.watchdog.machine, Instant::now());
        for worker in self.workers {
            if let Engine::Agent(agent, _) = worker.account.engine()
                && !machine.env.has_program(agent.program)
            {
                bail!(
                    Failure::new(format!("`{}` is not on the PATH", agent.program)).hint(format!(
                        "install {}, or choose another --account",
                        agent.title
                    ))
                );
            }
        }
        let branch = if self.in_place {
            None
        } else {
            Branch::of(queue, machine)?
        };
        let _alone = branch
            .is_none()
            .then(|| Lock::wait(&queue.workspace.locks().join("in-place")))
            .transpose()?;
        self.watchdog.meter.refresh(&RefreshScope::Recent)?;
        self.watchdog.keep_jobs()?;
        recover(queue, self.watchdog)?
            .iter()
            .try_for_each(|task| observer.changed(task))?;
        branch.iter().try_for_each(|branch| {
            branch
                .clear_worktrees()
                .and_then(|()| branch.prepare(queue))
        })?;

        let (lease, _catcher) = (
            Lease::take(&queue.workspace.locks())?,
            SignalCatcher::new(|| ())?,
        );
        let sites: Vec<_> = match &branch {
            Some(branch) => (0..self.jobs)
                .rev()
                .map(|number| Some(Worktree::new(branch, &lease, number)))
                .collect(),
            None => vec![None],
        };
        let follower = LogFollower::start(self.watchdog);
        let mut scheduler = Scheduler {
            run: self,
            lease: &lease,
            follower: &follower,
            is_blind: false,
            observer,
            scope: self.scope,
            chains: if sites.len() > 1 {
                queue.graph()?.chains()
            } else {
                BTreeMap::new()
            },
            trackers: self
                .workers
                .iter()
                .map(|_| AvailabilityTracker::new(self.settings.attempts.get()))
                .collect(),
            running: 0,
            summary: Summary {
                plan: Some(queue.id.clone()),
                branch: branch.as_ref().map(|branch| branch.name.clone()),
                ..Summary::default()
            },
        };
        scheduler.drive(sites)?;
        branch.iter().try_for_each(Branch::clear_worktrees)?;
        scheduler.conclude(began.elapsed())
    }
}

impl<'a> Scheduler<'a> {
    fn drive(&mut self, mut sites: Vec<Option<Worktree>>) -> Result<()> {
        let (sender, results) = mpsc::channel();
        thread::scope(|threads| {
            let mut work = || loop {
                let mut is_coming = false;
                while !sites.is_empty()
                    && let Some((account, order)) = self.next_order(&mut is_coming)?
                {
                    let (mut site, sender) = (sites.pop().flatten(), sender.clone());
                    let started = order.task.clone();
                    threads.spawn(move || {
                        sender
                            .send((account, carry_out(&order, site.as_mut()), site))
                            .is_ok()
                    });
                    self.running += 1;
                    self.observer.changed(&started)?;
                }
                if self.running == 0 && !is_coming {
                    return Ok(());
                }
                if let Ok((account, settled, site)) = results.recv_timeout(TICK) {
                    sites.push(site);
                    self.running -= 1;
                    self.absorb(account, settled?)?;
                }
                self.observer.tick()?;
            };
            let worked: Result<()> = work().inspect_err(|_| platform::shut_down());

            for site in sites.into_iter().flatten() {
                threads.spawn(move || drop(site));
            }
            worked
        })
    }

    /// Claims the next task. If there is none now, `is_coming` says whether one is worth waiting for.
    fn next_order(&mut self, is_coming: &mut bool) -> Result<Option<(usize, Order<'a>)>> {
        let Run {
            queue,
            watchdog,
            settings,
            workers,
            ..
        } = *self.run;
        if platform::shutting_down() || self.is_blind {
            return Ok(None);
        }
        recover(queue, watchdog)?
            .iter()
            .try_for_each(|task| self.observer.changed(task))?;
        // One view: between two, another runner could settle its last task and ready the next.
        let (is_ready, is_shared) = queue
            .workspace
            .db
            .snapshot(|| Ok((self.pick()?.is_some(), !queue.owned()?.is_empty())))?;
        if !is_ready {
            *is_coming = self.scope == Scope::All && is_shared;
            return Ok(None);
        }
        let usable = || {
            self.trackers
                .iter()
                .enumerate()
                .filter(|(_, tracker)| tracker.availability(Time::now()) != Availability::GivenUp)
        };
        let Some((index, _)) = usable()
            .find(|(_, tracker)| tracker.availability(Time::now()) == Availability::Available)
        else {
            *is_coming = usable().next().is_some();
            return Ok(None);
        };
        let worker = &workers[index];
        self.follower.bring_up_to_date(&watchdog.meter)?;
        if let Some(breach) =
            budget(queue, settings, &worker.account, None)?.breach(&watchdog.meter)?
        {
            (self.summary.stopped, self.summary.exit) =
                (Some(breach.with_flag()), Some(Exit::Refused));
            return Ok(None);
        }
        let claim = |id| {
            queue.claim(
                Some(id),
                &worker.account.name,
                Some(&self.lease.name),
                &[&settings.verify],
            )
        };
        let Some((task, attempt, prompt)) = queue
            .workspace
            .db
            .write(|| self.pick()?.map_or(Ok(None), claim))?
        else {
            *is_coming = true;
            return Ok(None);
        };
        if self.scope == Scope::Next {
            self.scope = Scope::Task(task.id);
        }
        let budget = budget(queue, settings, &worker.account, Some(task.id))?;
        Ok(Some((
            index,
            Order {
                env: &watchdog.machine.env,
                root: &queue.workspace.root,
                settings,
                flags: watchdog.flags(),
                follower: self.follower,
                worker,
                task,
                attempt,
                prompt,
                budget,
            },
        )))
    }

    /// By priority; with several jobs, the longest chain first.
    fn pick(&self) -> Result<Option<TaskId>> {
        let ready = self.run.queue.ids_in(Status::Ready, None)?.into_iter();
        Ok(ready
            .filter(|id| self.scope.admits(*id))
            .min_by_key(|id| Reverse(self.chains.get(id))))
    }

    fn absorb(&mut self, index: usize, settled: Settled) -> Result<()> {
        let Settled {
            task,
            attempt,
            health,
            spend,
            is_spend_unknown,
            fault,
        } = settled;
        if is_spend_unknown {
            self.note_unknown_spend(index, task.id)?;
        }
        let (summary, tracker, now) = (&mut self.summary, &mut self.trackers[index], Time::now());
        summary.attempts += 1;
        summary.unverified += usize::from(task.status == Status::Done && !attempt.verified);
        summary.spend += spend;
        if attempt.outcome == Some(Outcome::OverBudget) {
            (summary.stopped, summary.exit) = (
                attempt
                    .reason
                    .as_ref()
                    .map(|reason| format!("{}: {reason}", task.id)),
                Some(Exit::Refused),
            );
        }
        let account_use = AccountUse {
            outcome: health,
            task: &task.id.to_string(),
            started: attempt.started,
            reason: attempt.reason.as_deref(),
        };
        let pause = tracker.record(&account_use, now);
        self.observer.changed(&task)?;
        if let Some(until) = pause {
            self.observer.note(&format!(
                "account `{}` rests until {}",
                attempt.account, until
            ));
        }
        fault.map_or(Ok(()), Err)
    }

    /// A command need not report its spend. For an agent, silence means that no budget can be kept.
    fn note_unknown_spend(&mut self, worker: usize, task: TaskId) -> Result<()> {
        self.summary.unknown_spend += 1;
        let Run {
            queue,
            settings,
            workers,
            ..
        } = *self.run;
        let account = &workers[worker].account;
        let Engine::Agent(agent, _) = account.engine() else {
            return Ok(());
        };
        if budget(queue, settings, account, Some(task))?.limits_spend() {
            self.is_blind = true;
            self.summary.exit = Some(Exit::Refused);
            self.summary.stopped = Some(format!(
                "no log showed what {} spent on {task}, and nor did its output, so the budgets cannot be kept and \
                 no more tasks were started; `cuer doctor` says where logs are looked for",
                agent.title
            ));
        }
        Ok(())
    }

    fn conclude(mut self, elapsed: Duration) -> Result<Summary> {
        let (
            Run {
                queue,
                watchdog,
                workers,
                ..
            },
            summary,
        ) = (*self.run, &mut self.summary);
        (summary.progress, summary.seconds) =
            (queue.progress()?, elapsed.as_millis() as f64 / 1000.0);
        let lost = self
            .trackers
            .iter()
            .zip(workers)
            .rfind(|(tracker, _)| tracker.availability(Time::now()) == Availability::GivenUp);
        let lost = lost.map(|(tracker, worker)| {
            format!(
                "account `{}` was given up: {}",
                worker.account.name,
                tracker.last_error()
            )
        });
        let is_done = match self.scope {
            Scope::All => summary.progress.done == summary.progress.tasks,
            Scope::Task(id) if summary.attempts > 0 => queue.task(id)?.status == Status::Done,
            _ if summary.stopped.is_some() || platform::shutting_down() => false,
            Scope::Task(id) => bail!(queue.task(id)?.not_ready()),
            Scope::Next => bail!(queue.nothing_to_run()),
        };
        summary.stopped = platform::shutting_down()
            .then(|| "cuer was interrupted".to_owned())
            .or(summary.stopped.take())
            .or(lost)
            .filter(|_| !is_done);
        summary.exit = (!is_done).then_some(summary.exit.unwrap_or(Exit::Failed));
        if summary.attempts > 0 {
            let event = Event::new(EventKind::RunFinished, &summary).with(&summary);
            Journal::append(queue.workspace, &event)?;
            watchdog.announce(&[event]);
        }
        Ok(self.summary)
    }
}
