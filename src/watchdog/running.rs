//! A job while it runs, as any process sees it.
//!
//! The cuer that started a job holds it to its budget. This record lets a watchdog do so if that
//! cuer is suspended, and end what is left if it dies.

use std::fmt::{self, Display};
use std::fs;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::faults::Fault;
use super::store::{delete_running, set_running, set_verdict};
use super::{Attribution, Breach, Budget, JobDirectory, Watchdog};
use crate::agents::{Evidence, is_shared_service};
use crate::events::{Event, EventKind};
use crate::meter::{JobId, JobInfo, JobStart, Spend, WriterState};
use crate::platform::{self, Identity, Mark, Process};
use crate::store::files::Lease;
use crate::units::{Period, Time};

const SUPERVISOR_DIED: &str = "the cuer that ran it has died";

/// Why a job's process was stopped.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Over(Breach),
    Asked,
    Interrupted,
    /// Somebody took its task away.
    Withdrawn,
    /// A setup or a check ran for longer than this.
    TimedOut(Period),
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Over(breach) => breach.fmt(f),
            Self::Asked => f.write_str("stopped by `cuer stop`"),
            Self::Interrupted => f.write_str("cuer was interrupted"),
            Self::Withdrawn => f.write_str("its task was taken back"),
            Self::TimedOut(timeout) => write!(f, "timed out after {timeout}"),
        }
    }
}

/// What any process needs to know to keep a job to its budget, or to end it.
#[derive(Serialize, Deserialize)]
pub struct RunningJob {
    pub job: JobId,
    pub mark: Mark,
    pub budget: Budget,
    /// The agent, setup or check that is running now.
    pub worker: Option<Identity>,
    /// When the agent started, on the clock that stands still during sleep. Only its time counts
    /// against the timeout.
    pub agent_began: Option<Duration>,
    #[serde(default)]
    pub(super) start: JobStart,
    #[serde(default)]
    pub(super) directory: JobDirectory,
    lease: String,
    /// The cuer that runs it.
    supervisor: Option<Identity>,
}

impl RunningJob {
    /// Set if the agent is running, and has used up the budget's time.
    pub fn overtime(&self) -> Option<Breach> {
        self.budget
            .overtime(platform::awake().saturating_sub(self.agent_began?))
    }

    /// Whether the job started a process, given with its parent, that one's parent, and so on.
    pub(super) fn started<'p>(&self, lineage: impl IntoIterator<Item = &'p Process>) -> bool {
        let is_worker = |process: &Process| {
            self.worker
                .as_ref()
                .is_some_and(|worker| worker.pid == process.pid && worker.is_alive())
        };
        let lineage: Vec<_> = lineage.into_iter().collect();
        let Some(topmost) = lineage
            .iter()
            .rposition(|process| self.mark.is_on(process) || is_worker(process))
        else {
            return false;
        };
        // A service that the job happened to start hands the mark on to the user's own sessions.
        !lineage[..=topmost]
            .iter()
            .any(|process| is_shared_service(process))
    }
}

impl Watchdog<'_> {
    /// The job counts as supervised for as long as the lease is held.
    pub fn begin_job(
        &self,
        info: JobInfo,
        budget: Budget,
        directory: JobDirectory,
        lease: &Lease,
    ) -> Result<RunningJob> {
        let (job, start) = self.meter.begin_job(info)?;
        let running = RunningJob {
            job,
            mark: Mark::random(),
            budget,
            worker: None,
            agent_began: None,
            start,
            directory,
            lease: lease.name.clone(),
            supervisor: Identity::of(std::process::id()),
        };
        self.save_job(&running)?;
        Ok(running)
    }

    pub fn save_job(&self, running: &RunningJob) -> Result<()> {
        self.machine.save(&[set_running(running)])
    }

    /// While the store cannot be written, the record stays, so that a later pass stores what the
    /// job reported.
    pub fn close_job(&self, job: JobId) -> Result<()> {
        self.meter.read_usage_file(job, 0, WriterState::Ended)?;
        let is_stored = !self.machine.is_on_copy();
        self.meter.end_job(job)?;
        if is_stored {
            self.machine.save(&[delete_running(job)])?;
            let _ = fs::remove_file(self.meter.usage_file(job));
        }
        Ok(())
    }

    pub(super) fn running_job(&self, job: JobId) -> Result<Option<RunningJob>> {
        Ok(self
            .running_jobs()?
            .into_iter()
            .find(|running| running.job == job))
    }

    pub(super) fn running_jobs(&self) -> Result<Vec<RunningJob>> {
        let mut sound = Vec::new();
        for (JobId(job), running) in self.store().running_jobs()? {
            match running {
                Some(running) => sound.push(running),
                None => {
                    let message =
                        format!("job {job} has a damaged record, so only its own cuer can stop it");
                    self.note_fault(Fault::new(format_args!("job {job}"), message));
                }
            }
        }
        Ok(sound)
    }

    /// Ends what dead supervisors left running, and holds to its budget a job whose supervisor is
    /// suspended.
    pub fn keep_jobs(&self) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for running in self.running_jobs()? {
            let kept = if self.is_supervised(&running) {
                self.keep_budget(&running)
            } else {
                self.end_orphan(&running)
            };
            match kept {
                Ok(event) => events.extend(event),
                Err(error) => {
                    let job = running.job.0;
                    self.note_fault(Fault::new(
                        format_args!("job {job}"),
                        format!("job {job} cannot be guarded from here: {error:#}"),
                    ));
                }
            }
        }
        Ok(events)
    }

    /// The lease speaks from any container. The supervisor speaks for itself if the lease's file
    /// has been deleted.
    fn is_supervised(&self, running: &RunningJob) -> bool {
        if Lease::is_held(&self.machine.locks(), &running.lease) {
            return true;
        }
        let has_ended = self.meter.has_ended(running.job).unwrap_or(false);
        !has_ended && running.supervisor.as_ref().is_some_and(Identity::is_alive)
    }

    fn keep_budget(&self, running: &RunningJob) -> Result<Option<Event>> {
        // In another container, its processes cannot be seen from here, and that does not mean that
        // they have ended.
        if !running.worker.as_ref().is_some_and(Identity::is_alive) {
            return Ok(None);
        }
        self.meter
            .read_usage_file(running.job, 0, WriterState::Running)?;
        if running
            .supervisor
            .as_ref()
            .is_some_and(Identity::is_suspended)
        {
            Attribution::default().update(self, running)?;
        }
        let Some(breach) = self.breach_of(running)? else {
            return Ok(None);
        };
        let Some(stopping) = self.mark_over_budget(running, breach)? else {
            return Ok(None);
        };
        self.end_processes(running, stopping).map(Some)
    }

    fn breach_of(&self, running: &RunningJob) -> Result<Option<Breach>> {
        let overspend = running.budget.overspend(&self.meter, Spend::default())?;
        let is_paused = || running.worker.as_ref().is_some_and(Identity::is_suspended);
        Ok(overspend.or_else(|| running.overtime().filter(|_| !is_paused())))
    }

    /// Why one of the job's agents may not go on, for its hook to say if its supervisor cannot.
    pub(super) fn reason_to_halt(&self, running: &RunningJob) -> Result<Option<String>> {
        if !self.is_supervised(running) {
            return Ok(Some(SUPERVISOR_DIED.to_owned()));
        }
        if !running
            .supervisor
            .as_ref()
            .is_some_and(Identity::is_suspended)
        {
            return Ok(None);
        }
        let Some(breach) = self.breach_of(running)? else {
            return Ok(None);
        };
        if let Some(stopping) = self.mark_over_budget(running, breach)? {
            let by_hook = stopping.with(json!({ "method": "hook" }));
            self.announce(&[self.confirm_stop(by_hook)?]);
        }
        Ok(Some(breach.to_string()))
    }

    fn end_orphan(&self, running: &RunningJob) -> Result<Option<Event>> {
        let mut stopped = None;
        if !self.meter.has_ended(running.job)? {
            Attribution::default().update(self, running)?;
        }
        if running
            .mark
            .is_borne(running.worker.as_ref(), &is_shared_service)
        {
            let stopping = self.record(self.stopping_event(running, SUPERVISOR_DIED)?)?;
            stopped = Some(self.end_processes(running, stopping)?);
        }
        self.close_job(running.job)?;
        Ok(stopped)
    }

    fn end_processes(&self, running: &RunningJob, stopping: Event) -> Result<Event> {
        let stopped = running
            .mark
            .stop(running.worker.as_ref(), &is_shared_service);
        self.confirm_stop(stopping.with(stopped))
    }

    /// Why the job was stopped, if it was, by whichever process.
    pub fn verdict(&self, job: JobId) -> Result<Option<Verdict>> {
        self.store().verdict(job)
    }

    /// Records the intent to stop it, unless somebody else already has.
    pub fn mark_over_budget(&self, running: &RunningJob, breach: Breach) -> Result<Option<Event>> {
        if self.verdict(running.job)?.is_some() {
            return Ok(None);
        }
        let event = self.stopping_event(running, breach)?.with(breach);
        self.record_with(event, &[set_verdict(running.job, Verdict::Over(breach))])
            .map(Some)
    }

    /// Records that what a `session.stopping` announced has been done.
    pub fn confirm_stop(&self, stopping: Event) -> Result<Event> {
        let message = format!("{}; it was stopped", stopping.message);
        self.record(Event {
            kind: EventKind::SessionStopped,
            at: Time::now(),
            message,
            ..stopping
        })
    }

    fn stopping_event(&self, running: &RunningJob, reason: impl Display) -> Result<Event> {
        let RunningJob {
            job,
            budget,
            worker,
            ..
        } = running;
        let session = self
            .meter
            .session_of(*job)?
            .unwrap_or_else(|| job.own_session());
        let message = format!(
            "{}: {reason}",
            budget
                .task
                .map_or("the planner".into(), |task| task.to_string())
        );
        let facts = json!({
            "plan": budget.plan,
            "task": budget.task,
            "pid": worker.as_ref().map(|worker| worker.pid),
            "evidence": Evidence::Started,
            "method": "signal",
        });
        Ok(Event::new(EventKind::SessionStopping, message)
            .about(&session)
            .with(facts))
    }
}
