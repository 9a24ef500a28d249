//! Agents that a job starts without cuer being told, as a wrapper, a setup or a check may.
//!
//! Such an agent can be given a directory of its own for its logs. Its environment says where.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::agents::{self, Agent};
use crate::meter::{Meter, RefreshScope};
use crate::platform::{Mark, Process};
use crate::settings::Settings;
use crate::watchdog::Watchdog;

/// How often the job's processes are looked through.
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// What has been seen of the agents below one process of a job.
pub struct NestedAgents<'a> {
    watchdog: &'a Watchdog<'a>,
    /// The watchdog's settings, with the roots that have been found since.
    settings: Settings,
    /// Reads only those roots.
    meter: Option<Meter<'a>>,
    last_look: Instant,
    pids: HashSet<u32>,
    /// One that was there for two looks, so was doing more than printing its version.
    pub lasting: Option<&'static Agent>,
}

impl<'a> NestedAgents<'a> {
    pub fn new(watchdog: &'a Watchdog) -> Self {
        Self {
            watchdog,
            settings: Settings::clone(&watchdog.settings),
            meter: None,
            last_look: Instant::now(),
            pids: HashSet::new(),
            lasting: None,
        }
    }

    /// Looks for agents that bear the mark, if that is due, and reads their logs.
    pub fn follow(&mut self, mark: &Mark) -> Result<()> {
        if self.last_look.elapsed() >= LOOK_EVERY {
            for process in mark.bearers() {
                if let Some(agent) = agents::ALL
                    .into_iter()
                    .find(|agent| process.runs(agent.program))
                {
                    self.note(agent, &process)?;
                }
            }
            self.last_look = Instant::now();
        }
        self.read_logs()
    }

    pub fn read_logs(&self) -> Result<()> {
        match &self.meter {
            Some(meter) => meter.refresh(&RefreshScope::Urgent),
            None => Ok(()),
        }
    }

    fn note(&mut self, agent: &'static Agent, process: &Process) -> Result<()> {
        if self.pids.contains(&process.pid) {
            self.lasting = Some(agent);
            return Ok(());
        }
        self.pids.insert(process.pid);

        let machine = self.watchdog.machine;
        let roots = (agent.logs.roots)(&machine.env.of_process(process));
        self.settings
            .roots
            .entry(agent.id.to_string())
            .or_default()
            .extend(roots);
        let usual = &self.watchdog.meter.roots;
        let mut meter = Meter::new(machine, &self.settings)?;
        meter
            .roots
            .retain(|found| usual.iter().all(|usual| usual.root != found.root));
        if !meter.roots.is_empty() {
            self.meter = Some(meter);
        }
        Ok(())
    }
}
