//! A job that cuer runs. It is held to its budget in either mode, and never outlives its supervisor for long.

use std::fmt::{self, Display};
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Breach, Budget, Event, Watchdog};
use crate::agents::Evidence;
use crate::meter::{Job, JobId, Reach};
use crate::process::{self, Child, Ending, Identity, Mark, Stream};
use crate::store::files::{self, Lease};
use crate::store::{Json, Sql};

/// Why a job was stopped.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Over(Breach),
    Asked,
    Interrupted,
    /// Somebody took its task away.
    Withdrawn,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Over(breach) => breach.fmt(f),
            Self::Asked => f.write_str("stopped by `cuer stop`"),
            Self::Interrupted => f.write_str("cuer was interrupted"),
            Self::Withdrawn => f.write_str("its task was taken back"),
        }
    }
}

/// What any process needs to know to keep a ward.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    job: JobId,
    lease: String,
    mark: Mark,
    budget: Budget,
    /// The agent, while it runs.
    pub worker: Option<Identity>,
    began: Duration,
}

pub struct Ward<'a> {
    watchdog: &'a Watchdog<'a>,
    entry: Entry,
    _lease: Lease,
}

impl<'a> Ward<'a> {
    pub fn open(watchdog: &'a Watchdog, job: &Job, budget: Budget) -> Result<Self> {
        let lease = Lease::take(&watchdog.machine.locks())?;
        watchdog.machine.db().write(|| {
            let job = watchdog.meter.begin_job(job)?;
            let entry = Entry {
                job,
                lease: lease.name.clone(),
                mark: Mark::random(),
                budget,
                worker: None,
                began: process::awake(),
            };
            watchdog.machine.db().run("INSERT INTO ward (job, body) VALUES (?, ?)", (job.0, Json(&entry)))?;
            Ok(Self { watchdog, entry, _lease: lease })
        })
    }

    pub fn job(&self) -> JobId {
        self.entry.job
    }

    /// Makes a session this job's, by its key.
    pub fn binder(&self) -> impl Fn(&str) -> Result<()> + use<'a> {
        let (watchdog, job) = (self.watchdog, self.entry.job);
        move |session| watchdog.meter.bind(job, session)
    }

    /// Starts a command that is ended with the ward, but has no budget to keep.
    pub fn start(&self, command: Command, input: String) -> Result<Child> {
        Child::start(command, input, &self.entry.mark)
    }

    /// Runs the agent, and stops it if it passes its budget. Somebody else must be following the logs.
    pub fn supervise(
        &mut self,
        mut command: Command,
        prompt: String,
        hear: impl FnMut(Stream, &[u8]),
        mut is_wanted: impl FnMut() -> Result<bool>,
    ) -> Result<Ending<Verdict>> {
        let (watchdog, job, usage_file) =
            (self.watchdog, self.entry.job, self.watchdog.usage_file(self.entry.job));
        files::create_private_dir(usage_file.parent().unwrap_or(&usage_file))?;
        command.env("CUER_USAGE_FILE", &usage_file);
        let child = self.start(command, prompt)?;
        self.set_worker(child.identity.clone())?;
        let (mut seen, mut reported, mut intent) = (None, 0, None);
        let ending = child.attend(hear, || {
            let elapsed = self.entry.elapsed();
            watchdog.meter.record_reported(job, &usage_file, &mut reported)?;
            // Sums are worked out again only when another connection has written, or we have.
            let version = Some((watchdog.machine.db().value::<i64>("PRAGMA data_version", [])?, reported));
            let breach = match std::mem::replace(&mut seen, version) == version {
                true => self.entry.budget.overtime(elapsed),
                false => self.entry.budget.breach(&watchdog.meter, elapsed)?,
            };
            intent = breach.map(|breach| watchdog.condemn(&self.entry, breach)).transpose()?.flatten();
            let unwanted = (!is_wanted()?).then_some(Verdict::Withdrawn);
            Ok(breach
                .map(Verdict::Over)
                .or(process::shutting_down().then_some(Verdict::Interrupted))
                .or(unwanted))
        })?;
        if let Some(intent) = intent {
            watchdog.announce(&[watchdog.confirm(intent)?]);
        }
        self.set_worker(None)?;
        watchdog.meter.record_reported(job, &usage_file, &mut reported)?;
        watchdog.meter.refresh(&Reach::Recent)?;
        let verdict = watchdog.machine.db().value("SELECT verdict FROM ward WHERE job = ?", [job.0])?;
        Ok(verdict.map_or(ending, |Json(verdict)| Ending::Stopped(verdict)))
    }

    fn set_worker(&mut self, worker: Option<Identity>) -> Result<()> {
        (self.entry.worker, self.entry.began) = (worker, process::awake());
        self.watchdog
            .machine
            .db()
            .run("UPDATE ward SET body = ? WHERE job = ?", (Json(&self.entry), self.entry.job.0))
            .map(drop)
    }
}

impl Drop for Ward<'_> {
    fn drop(&mut self) {
        // If this fails, the next pass finds an orphan with nothing left to end.
        let _ = self.watchdog.discharge(self.entry.job);
    }
}

impl Entry {
    fn elapsed(&self) -> Duration {
        process::awake().saturating_sub(self.began)
    }
}

impl Watchdog<'_> {
    pub(super) fn ward(&self, job: JobId) -> Result<Option<Entry>> {
        Ok(self.machine.db().value("SELECT body FROM ward WHERE job = ?", [job.0])?.map(|Json(entry)| entry))
    }

    /// Ends what dead supervisors left running, and holds to its budget a ward whose supervisor is suspended.
    pub fn keep_wards(&self) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for Json(entry) in self.machine.db().values::<Json<Entry>>("SELECT body FROM ward", [])? {
            let report = || self.meter.record_reported(entry.job, &self.usage_file(entry.job), &mut 0);
            if !Lease::is_held(&self.machine.locks(), &entry.lease) {
                let intent = self.ward_event(&entry, "the cuer that ran it has died")?;
                if entry.mark.is_borne(entry.worker.as_ref()) {
                    let intent = self.record(intent)?;
                    events.push(self.confirm(intent.with(entry.mark.stop(entry.worker.as_ref())))?);
                }
                report()?;
                self.discharge(entry.job)?;
            } else if entry.worker.is_some()
                && let Some(breach) =
                    report().and_then(|()| entry.budget.breach(&self.meter, entry.elapsed()))?
                && let Some(intent) = self.condemn(&entry, breach)?
            {
                events.push(self.confirm(intent.with(entry.mark.stop(entry.worker.as_ref())))?);
            }
        }
        Ok(events)
    }

    /// Returns whether this is its first verdict.
    pub(super) fn pass_verdict(&self, job: JobId, verdict: Verdict) -> Result<bool> {
        Ok(self
            .machine
            .db()
            .run("UPDATE ward SET verdict = ? WHERE job = ? AND verdict IS NULL", (Json(verdict), job.0))?
            > 0)
    }

    /// Records the intent to stop it, unless somebody else already has.
    fn condemn(&self, entry: &Entry, breach: Breach) -> Result<Option<Event>> {
        self.machine.db().write(|| {
            let is_first = self.pass_verdict(entry.job, Verdict::Over(breach))?;
            is_first.then(|| self.record(self.ward_event(entry, breach)?.with(breach))).transpose()
        })
    }

    fn confirm(&self, intent: Event) -> Result<Event> {
        let event = Event::new(
            "session.stopped",
            intent.session.as_deref(),
            format!("{}; it was stopped", intent.message),
        );
        self.record(event.with(intent.details))
    }

    fn ward_event(&self, Entry { job, budget, worker, .. }: &Entry, reason: impl Display) -> Result<Event> {
        let session = self.meter.session_of(*job)?.unwrap_or_else(|| format!("cuer:{}", job.0));
        let message = format!("{}: {reason}", budget.task.as_deref().unwrap_or("the planner"));
        let pid = worker.as_ref().map(|worker| worker.pid);
        let facts = json!({ "plan": budget.plan, "task": budget.task, "pid": pid, "evidence": Evidence::Started, "method": "signal" });
        Ok(Event::new("session.stopping", Some(&session), message).with(facts))
    }

    fn discharge(&self, job: JobId) -> Result<()> {
        self.machine.db().write(|| {
            self.machine.db().run("DELETE FROM ward WHERE job = ?", [job.0])?;
            self.meter.end_job(job)
        })?;
        let _ = fs::remove_file(self.usage_file(job));
        Ok(())
    }

    fn usage_file(&self, job: JobId) -> PathBuf {
        self.machine.dir.join(format!("reports/{}.ndjson", job.0))
    }
}
