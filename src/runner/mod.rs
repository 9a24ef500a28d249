//! Having agents work through a plan, so that only checked work lands and the bill stays bounded.
//!
//! A [`Run`] takes over from dead runners (`recover`), readies the plan's `branch`, and hands over
//! to the scheduler (`schedule`). That claims tasks, and gives each `attempt` a thread and a
//! `worktree`. Afterwards the user looks at the result with `review`, and takes it or sends it back
//! with `accept` and `reject`. Any number of runs can share a plan.
//!
//! # Locks
//!
//! Whoever holds one of these waits only for those further down, so no two can wait for each other.
//!
//! 1. **In place.** A run without worktrees holds it from start to end, so that only one agent at a
//!    time works in the project's own directory.
//! 2. **The plan's branch** (`Branch::lock`). It is held from reading the tip to moving it, which
//!    can take as long as a setup and the checks.
//! 3. **The workspace's store.** `queue` holds it for one transaction. A branch is moved inside the
//!    transaction that records the move.
//! 4. **The list of worktrees** (`Branch::lock_worktrees`). It is held for one git command.
//!
//! A lease is a lock too, but nobody waits for one: it only shows that its holder is alive.

mod accept;
mod attempt;
mod branch;
mod budget;
mod forecast;
mod recover;
mod reject;
mod review;
mod schedule;
mod stamp;
mod summary;
mod worktree;

use std::time::Instant;

use anyhow::{Result, bail};

pub use accept::accept;
pub use forecast::forecast;
pub use recover::recover;
pub use reject::reject;
pub use review::{ReviewRecord, review};
pub use summary::RunSummary;

use crate::accounts::{Engine, Worker};
use crate::error::Failure;
use crate::ids::TaskId;
use crate::jobs::LogFollower;
use crate::meter::RefreshScope;
use crate::platform::SignalCatcher;
use crate::queue::{Queue, Task, TaskOrder};
use crate::settings::Settings;
use crate::store::files::{Lease, Lock};
use crate::watchdog::Watchdog;
use attempt::Workplace;
use branch::Branch;
use schedule::Scheduler;
use worktree::Worktree;

/// One `cuer run`: which tasks it is to do, with whom, and how.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub queue: &'a Queue<'a>,
    pub watchdog: &'a Watchdog<'a>,
    pub settings: &'a Settings,
    /// The account, then its fallbacks.
    pub workers: &'a [Worker],
    pub scope: Scope,
    /// How many agents may work at once.
    pub jobs: usize,
    /// Work in the project's own directory, as a run outside git must.
    pub in_place: bool,
}

/// Which of a plan's tasks a run is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Whichever comes first.
    Next,
    Task(TaskId),
    All,
}

impl Scope {
    /// The task that it is confined to, if that is known.
    pub fn only(self) -> Option<TaskId> {
        match self {
            Self::Task(id) => Some(id),
            Self::Next | Self::All => None,
        }
    }
}

/// Follows a run as it goes.
pub trait Observer {
    /// A task has been started or settled.
    fn changed(&mut self, task: &Task) -> Result<()>;
    /// Called several times a second.
    fn tick(&mut self) -> Result<()>;
    /// Something that the user may want to know, such as why the run is waiting.
    fn note(&mut self, message: &str);
}

impl Run<'_> {
    /// Works until the tasks are done, or nothing more can be.
    pub fn execute(&self, observer: &mut dyn Observer) -> Result<RunSummary> {
        let began = Instant::now();
        let locks = self.queue.workspace.locks();
        self.require_agents()?;
        let branch = if self.in_place {
            None
        } else {
            Branch::of(self.queue, self.watchdog.machine)?
        };
        let _in_place = match branch {
            Some(_) => None,
            None => Some(Lock::wait(&locks.join("in-place"))?),
        };

        self.watchdog.meter.refresh(&RefreshScope::Recent)?;
        self.watchdog.keep_jobs()?;
        self.recover(observer)?;
        if let Some(branch) = &branch {
            branch.clear_worktrees()?;
            branch.prepare(self.queue)?;
        }

        let lease = Lease::take(&locks)?;
        // From here on, a signal to end lets each attempt stop its agent and settle its task.
        let _catcher = SignalCatcher::new(|| ())?;
        let workplaces = self.workplaces(branch.as_ref(), &lease);
        let follower = LogFollower::start(self.watchdog);
        let order = TaskOrder::for_jobs(self.queue, workplaces.len())?;
        let mut scheduler = Scheduler::new(self, order, &lease, &follower, observer);
        scheduler.work_in(workplaces)?;

        if let Some(branch) = &branch {
            branch.clear_worktrees()?;
        }
        let branch_name = branch.as_ref().map(|branch| branch.name.clone());
        scheduler.conclude(branch_name, began.elapsed())
    }

    fn require_agents(&self) -> Result<()> {
        for worker in self.workers {
            if let Engine::Agent(agent, _) = worker.account.engine()
                && !self.watchdog.machine.env.has_program(agent.program)
            {
                let message = format!("`{}` is not on the PATH", agent.program);
                let hint = format!("install {}, or choose another --account", agent.title);
                bail!(Failure::new(message).hint(hint));
            }
        }
        Ok(())
    }

    fn recover(&self, observer: &mut dyn Observer) -> Result<()> {
        for task in recover(self.queue, self.watchdog)? {
            observer.changed(&task)?;
        }
        Ok(())
    }

    /// One for each agent that can work at once. The scheduler takes the last first.
    fn workplaces<'a>(&self, branch: Option<&'a Branch>, lease: &Lease) -> Vec<Workplace<'a>> {
        let Some(branch) = branch else {
            return vec![Workplace::InPlace];
        };
        (0..self.jobs)
            .rev()
            .map(|number| Workplace::Worktree(Box::new(Worktree::new(branch, lease, number))))
            .collect()
    }
}
