//! A job's life, from its record in the store to its close.

use std::process::Command;

use anyhow::{Context, Result};

use super::LogFollower;
use super::supervise::{Listener, TimeLimit};
use crate::agents::Agent;

use crate::meter::{Charged, JobId, JobInfo, Spend};
use crate::platform::{Ending, Stream};
use crate::store::files::Lease;
use crate::units::Period;
use crate::watchdog::{Attribution, Budget, JobDirectory, RunningJob, Verdict, Watchdog};

/// One attempt at a task, or one call to a planner. Dropping it closes it.
pub struct Job<'a> {
    pub(super) watchdog: &'a Watchdog<'a>,
    pub(super) follower: &'a LogFollower,
    pub(super) running: RunningJob,
    pub(super) attribution: Attribution,
    /// An agent that a setup or a check ran, and whose spend no log showed.
    pub unseen_agent: Option<&'static Agent>,
    _lease: Lease,
}

/// One of the user's own commands: a setup or a check.
pub struct Script<'a> {
    pub command: Command,
    pub timeout: Option<Period>,
    pub on_line: &'a mut dyn FnMut(&[u8]),
    /// Asked many times a second, so it must not wait for anything.
    pub is_wanted: &'a mut dyn FnMut() -> bool,
}

impl<'a> Job<'a> {
    pub fn open(
        watchdog: &'a Watchdog,
        follower: &'a LogFollower,
        info: JobInfo,
        budget: Budget,
        directory: JobDirectory,
    ) -> Result<Self> {
        follower.bring_up_to_date(&watchdog.meter)?;
        watchdog
            .machine
            .require_history()
            .context("no budget could be kept")?;
        let lease = Lease::take(&watchdog.machine.locks())?;
        let running = watchdog.begin_job(info, budget, directory, &lease)?;
        Ok(Self {
            watchdog,
            follower,
            running,
            attribution: Attribution::default(),
            unseen_agent: None,
            _lease: lease,
        })
    }

    pub fn id(&self) -> JobId {
        self.running.job
    }

    /// All that is known to have been spent by it so far.
    pub fn spend(&self) -> Result<Spend> {
        self.watchdog.meter.charged(&Charged::Job(self.id()))
    }

    /// Runs it to its end, unless it times out or an agent that it starts passes the budget.
    pub fn run_script(&mut self, script: Script) -> Result<Ending<Verdict>> {
        let Script {
            command,
            timeout,
            on_line,
            is_wanted,
        } = script;
        self.supervise(
            command,
            String::new(),
            TimeLimit::Script(timeout),
            &mut ScriptListener { on_line, is_wanted },
        )
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        // If this fails, a later pass finds an orphan with nothing left to end.
        let _ = self.watchdog.close_job(self.id());
    }
}

struct ScriptListener<'a> {
    on_line: &'a mut dyn FnMut(&[u8]),
    is_wanted: &'a mut dyn FnMut() -> bool,
}

impl Listener for ScriptListener<'_> {
    fn on_line(&mut self, _: Stream, line: &[u8]) {
        (self.on_line)(line);
    }

    fn is_wanted(&mut self) -> bool {
        (self.is_wanted)()
    }
}
