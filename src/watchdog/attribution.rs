//! Finding the sessions that a job has started without being told of them: by a wrapper, a check or
//! a setup.
//!
//! It is *proof* when the session's own process descends from the job. Otherwise a directory may
//! still *place* the session's cost with the job. That counts against the budget, and never allows
//! the session to be signalled.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::evidence::Processes;
use super::{RunningJob, Watchdog};
use crate::agents;
use crate::ids::SessionKey;
use crate::meter::{Session, Unclaimed};
use crate::platform::Process;
use crate::units::Time;

/// Reading the process table is slow, so a session that stays unproven is looked at less and less
/// often.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// The directory whose sessions may be placed with a job.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobDirectory {
    #[default]
    None,
    /// Made for the job, so whatever works there is doing its work.
    Private(String),
    /// The user may be working there too.
    Shared(String),
}

impl JobDirectory {
    pub fn private(path: &Path) -> Self {
        Self::Private(path.to_string_lossy().into_owned())
    }

    pub fn shared(path: &Path) -> Self {
        Self::Shared(path.to_string_lossy().into_owned())
    }
}

/// How a session stands to a job.
#[derive(Clone, Copy, PartialEq)]
enum Tie {
    Proof,
    Placed,
    /// Its process, or the only one that could be its own, is not the job's.
    Foreign,
    Unknown,
}

/// What has been found out so far about the sessions that were at work during one job.
#[derive(Default)]
pub struct Attribution(HashMap<SessionKey, Examined>);

struct Examined {
    tie: Tie,
    last_active: Time,
    at: Instant,
    pause: Duration,
}

impl Attribution {
    /// As `update`, but with no pause, for when there will be no later chance.
    pub fn conclude(&mut self, watchdog: &Watchdog, running: &RunningJob) -> Result<()> {
        for examined in self.0.values_mut() {
            examined.pause = Duration::ZERO;
        }
        self.update(watchdog, running)
    }

    /// Binds to the job whichever sessions have shown themselves to be its own.
    pub fn update(&mut self, watchdog: &Watchdog, running: &RunningJob) -> Result<()> {
        let meter = &watchdog.meter;
        let processes = Processes::default();
        for unclaimed in meter.unclaimed_since(running.start)? {
            let before = self.0.get(&unclaimed.key);
            if before.is_some_and(|before| {
                before.last_active == unclaimed.last_active || before.at.elapsed() < before.pause
            }) {
                continue;
            }
            let Some(session) = meter.session(&unclaimed.key)? else {
                continue;
            };
            let tie = match watchdog.tie(&session, &unclaimed, running, &processes)? {
                // A process that has exited since is no reason to think again.
                Tie::Placed | Tie::Unknown
                    if before.is_some_and(|before| before.tie == Tie::Foreign) =>
                {
                    Tie::Foreign
                }
                tie => tie,
            };
            match (tie, unclaimed.placed_with) {
                (Tie::Proof, _) => {
                    meter.bind(&unclaimed.binding(running.job, running.start, true))?
                }
                (Tie::Placed, None) => {
                    meter.bind(&unclaimed.binding(running.job, running.start, false))?
                }
                (Tie::Foreign, Some(job)) if job == running.job => {
                    meter.unbind(&unclaimed.key, job)?
                }
                _ => {}
            }
            let pause = before.map_or(FIRST_PAUSE, |before| {
                (2 * before.pause).clamp(FIRST_PAUSE, LONGEST_PAUSE)
            });
            self.0.insert(
                unclaimed.key,
                Examined {
                    tie,
                    last_active: unclaimed.last_active,
                    at: Instant::now(),
                    pause,
                },
            );
        }
        Ok(())
    }
}

impl Watchdog<'_> {
    fn tie(
        &self,
        session: &Session,
        unclaimed: &Unclaimed,
        running: &RunningJob,
        processes: &Processes,
    ) -> Result<Tie> {
        let Some(agent) = agents::named(session.key.agent()) else {
            return Ok(Tie::Unknown);
        };
        let is_jobs = |process: &Process| running.started(processes.table().lineage(process));
        let is_within = |directory: &str| {
            session
                .cwd
                .as_ref()
                .is_some_and(|cwd| cwd.starts_with(directory))
        };

        let host = self.own_link(session, processes)?.map(|link| link.process);
        if host.is_some_and(is_jobs) {
            return Ok(Tie::Proof);
        }
        if matches!(&running.directory, JobDirectory::Private(directory) if is_within(directory)) {
            return Ok(Tie::Placed);
        }
        // A server says nothing of who asked it to run the session.
        if host.is_some_and(|host| !agent.is_server(host)) {
            return Ok(Tie::Foreign);
        }

        // With no process of its own to go by, the agent's processes in its directory are the next
        // best thing.
        let mut neighbours = self.processes_of(agent, processes);
        neighbours.retain(|process| {
            process.cwd.is_some() && process.cwd == session.cwd && !agent.is_server(process)
        });
        let (ours, theirs): (Vec<_>, Vec<_>) =
            neighbours.into_iter().partition(|process| is_jobs(process));
        let may_be_ours = unclaimed.is_new || unclaimed.had_earlier_job;
        // The processes of other agents would have been linked to the session, had it been theirs.
        let may_be_theirs = !theirs.is_empty() && agent.needs_hook();
        if ours.is_empty() && may_be_theirs && unclaimed.placed_with.is_none() {
            return Ok(Tie::Foreign);
        }
        let is_placed = if ours.is_empty() {
            match &running.directory {
                JobDirectory::Shared(directory) => is_within(directory) && may_be_ours,
                _ => false,
            }
        } else {
            may_be_ours || theirs.is_empty()
        };
        Ok(if is_placed { Tie::Placed } else { Tie::Unknown })
    }
}
