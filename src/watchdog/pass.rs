//! One look at everything. All its assessment is in the store, so any process can take the next.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::Watchdog;
use super::assessment::{HOUR, is_working};
use super::evidence::Processes;
use super::faults::Fault;
use super::policy::{Assessment, Decision, Moment, TurnNotes, decide};
use super::restart::Startup;
use super::stop::StopOrder;
use super::store::{Subject, remember};
use super::thresholds::{Alert, Excess, Level};
use crate::agents;
use crate::events::{Event, EventKind};
use crate::meter::{Revision, Session};
use crate::settings::Mode;
use crate::store::files::{self, Lock};
use crate::store::{Machine, Turn};
use crate::units::{Period, Time};

/// Long enough for another pass to stop a process that ignores SIGTERM.
const PATIENCE: Duration = Duration::from_secs(10);
/// In the machine's directory. Each is touched by a pass: the second only by one that obeys the
/// configured mode.
const WATCHED: &str = "watched";
const GUARDED: &str = "guarded";

/// What a pass did.
pub struct Pass {
    pub events: Vec<Event>,
    /// How long until the next grace period ends, if one is running.
    pub grace_left: Option<Duration>,
    /// How long until the next ack ends, if one is running.
    pub ack_left: Option<Duration>,
    /// The meter's revision, as the pass began.
    pub revision: Revision,
}

/// When the watchdog last looked, in any process.
#[derive(Clone, Copy)]
pub struct LastPass {
    pub at: Option<Time>,
    /// Leaves out a pass that a flag kept from enforcing.
    guarded_at: Option<Time>,
}

impl LastPass {
    /// Cron comes every minute, so by now it has missed two turns.
    const RECENT: Duration = Duration::from_secs(150);

    pub fn read(machine: &Machine) -> Self {
        let touched = |name| files::touched(&machine.dir.join(name)).map(Time::from);
        Self {
            at: touched(WATCHED),
            guarded_at: touched(GUARDED),
        }
    }

    /// Whether passes can be taken to be coming still.
    pub fn is_recent(self) -> bool {
        self.guarded_at.is_some_and(|at| {
            Time::now().since(at) < Self::RECENT && at < Time::now() + Self::RECENT
        })
    }
}

impl Watchdog<'_> {
    /// Looks at every recent session or, given a revision, only at those that have changed after
    /// it.
    pub fn pass(&self, changed_after: Option<Revision>) -> Result<Pass> {
        let _turn = self.take_turn();
        self.machine.renew()?;
        let (revision, hour, sessions) = self.read_store(|| {
            let revision = self.meter.revision()?;
            let hour = self.hour()?;
            let is_hour_over = hour.is_some_and(|hour| hour.alert == Alert::Kill);
            let sessions =
                match changed_after.filter(|earlier| *earlier <= revision && !is_hour_over) {
                    Some(earlier) => self.meter.sessions_changed(Time::now() - HOUR, earlier)?,
                    None => self.meter.sessions(Time::now() - HOUR)?,
                };
            Ok((revision, hour, sessions))
        })?;

        let mut pass = Pass {
            events: Vec::new(),
            grace_left: None,
            ack_left: None,
            revision,
        };
        if changed_after.is_none() {
            self.isolate("the ledger", self.note_policies());
            self.note_full_disks(self.meter.roots.iter());
        }
        pass.events
            .extend(self.isolate("running jobs", self.keep_jobs()));
        pass.events
            .extend(self.isolate("the hourly line", self.warn_of_hour(hour, sessions.last())));
        pass.events
            .extend(self.isolate("blind logs", self.warn_of_blindness()));

        let processes = Processes::default();
        let mut orders = Vec::new();
        for session in &sessions {
            let order = self.apply_policy(session, hour, &processes, &mut pass);
            orders.extend(self.isolate(session.key.as_str(), order));
        }
        if !orders.is_empty() {
            pass.events.extend(self.carry_out(&orders, &processes));
        }
        pass.events.extend(self.report_faults());
        self.announce(&pass.events);
        self.note_pass();
        Ok(pass)
    }

    /// Keeps two passes from saying and doing the same things. One that is stuck holds up no other.
    pub(super) fn take_turn(&self) -> Turn {
        Lock::wait_at_most(&self.machine.lock_file("watch"), PATIENCE)
    }

    /// Turns a failure into a fault, so that the rest is still guarded.
    pub(super) fn isolate<T: Default>(&self, subject: &str, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| {
            self.note_fault(Fault::new(
                subject,
                format!("the watchdog could not attend to {subject}: {error:#}"),
            ));
            T::default()
        })
    }

    fn note_pass(&self) {
        let is_held_back =
            self.settings.mode == Mode::Watch && self.flags.values.contains_key("mode");
        // Without these, status says that nothing guards, which errs on the safe side.
        let _ = files::touch(&self.machine.dir.join(WATCHED));
        if !is_held_back {
            let _ = files::touch(&self.machine.dir.join(GUARDED));
        }
    }

    /// Records the session's warnings, and returns the order to stop it if that is due.
    fn apply_policy<'s>(
        &self,
        session: &'s Session,
        hour: Option<Excess>,
        processes: &Processes,
        pass: &mut Pass,
    ) -> Result<Option<StopOrder<'s>>> {
        let (mut assessment, before) = self.assess(session, hour)?;
        self.consult_processes(session, &before, &mut assessment, processes)?;
        let now = Moment::now();
        let (notes, decisions) = decide(&assessment, before, now);

        let sooner =
            |known: Option<Duration>, left: Option<Duration>| known.into_iter().chain(left).min();
        pass.ack_left = sooner(
            pass.ack_left,
            assessment.acked_until.map(|until| until.since(now.wall)),
        );
        let about = |excess| StopOrder {
            session,
            excess: Some(excess),
        };
        let mut events = Vec::new();
        let mut order = None;
        for decision in decisions {
            match decision {
                Decision::Warn(excess) => {
                    events.push(about(excess).event(EventKind::SessionWarned, ""))
                }
                Decision::BeginGrace(excess) => {
                    let grace = Period(assessment.grace);
                    let advice = format!(
                        "; it will be stopped in {grace} unless you run: cuer ack {}",
                        session.key
                    );
                    let event = about(excess).event(EventKind::SessionStopPending, &advice);
                    events.push(event.with(json!({ "stop_at": now.wall + assessment.grace })));
                }
                Decision::Wait(left) => pass.grace_left = sooner(pass.grace_left, Some(left)),
                Decision::Stop(excess) => order = Some(about(excess)),
            }
        }
        if notes != before {
            pass.events.extend(
                self.record_all(events, &[remember(Subject::Session(&session.key), &notes)])?,
            );
        }
        Ok(order)
    }

    /// Corrects what the log says by what the session's process shows, if it could be stopped.
    fn consult_processes(
        &self,
        session: &Session,
        notes: &TurnNotes,
        assessment: &mut Assessment,
        processes: &Processes,
    ) -> Result<()> {
        if !assessment.working || !assessment.enforced {
            return Ok(());
        }
        let place = agents::named(session.key.agent())
            .zip(session.cwd.as_deref())
            .filter(|_| session.typed != Some(true));
        let follows_halt = match place {
            Some((agent, directory)) => !self.halts(agent, directory)?.is_empty(),
            None => false,
        };
        if !follows_halt && assessment.offence(Time::now()).is_none() {
            return Ok(());
        }
        let Some(link) = self.link(session, processes)? else {
            return Ok(());
        };
        let lineage = || processes.table().lineage(link.process);
        assessment.working = is_working(session, notes, Some(link));
        // Its job may not have noticed it yet.
        assessment.enforced = !self
            .running_jobs()?
            .iter()
            .any(|running| running.started(lineage()));
        if let Some((agent, directory)) = place.filter(|_| follows_halt && assessment.enforced)
            && let Some(startup) = Startup::of(agent, lineage(), None)
            && let Some((_, excess)) = self.inherit(agent, directory, &startup)?
        {
            // The loop had its notice in the first round.
            assessment.grace = Duration::ZERO;
            assessment.turn = Some(excess);
        }
        Ok(())
    }

    /// One warning for the machine, however many sessions share the spend.
    fn warn_of_hour(
        &self,
        hour: Option<Excess>,
        latest: Option<&Session>,
    ) -> Result<Option<Event>> {
        // So that spend which hovers at the line is not announced again and again.
        const QUIET: Duration = Duration::from_mins(30);
        // How exactly it is remembered when spend was last over the line.
        const PRECISION: Duration = Duration::from_mins(1);

        let (Some(excess), Some(session)) = (hour, latest) else {
            return Ok(None);
        };
        let now = Time::now();
        let (warned, last_over): (Option<Level>, Time) = self.store().recall(Subject::Hour)?;
        if Some(excess.level()) > warned || now.since(last_over) > HOUR + QUIET {
            let message = format!("{}; the latest is {}", excess.breach, session.key);
            let event = Event::new(EventKind::SessionWarned, message)
                .about(&session.key)
                .with(excess);
            return self
                .record_with(event, &[remember(Subject::Hour, &(excess.level(), now))])
                .map(Some);
        }
        if now.since(last_over) > PRECISION {
            self.machine
                .save(&[remember(Subject::Hour, &(warned, now))])?;
        }
        Ok(None)
    }
}
