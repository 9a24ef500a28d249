//! Telling the user, once, that a guard lacks something.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Watchdog;
use super::assessment::HOUR;
use super::store::{Subject, remember};
use super::thresholds::Alert;
use crate::events::{Event, EventKind};
use crate::meter::LogRoot;
use crate::platform;
use crate::text::join;
use crate::units::Time;

/// A fault that lasts is announced again after this long.
const REMINDER: Duration = Duration::from_hours(24);

/// Something that a guard needs and does not have.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// What is at fault, such as a file.
    subject: String,
    message: String,
    /// Tells a fault that was mended and made again from one that has lasted.
    since: Option<Time>,
}

impl Fault {
    pub fn new(subject: impl Display, message: impl Display) -> Self {
        Self {
            subject: subject.to_string(),
            message: message.to_string(),
            since: None,
        }
    }

    pub fn since(self, since: Option<SystemTime>) -> Self {
        Self {
            since: since.map(Time::from),
            ..self
        }
    }
}

impl Watchdog<'_> {
    /// Says it on stderr now. It becomes an alert when `report_faults` is next called.
    pub(super) fn note_fault(&self, fault: Fault) {
        self.machine.env.warnings.warn(&fault.message);
        self.faults.borrow_mut().push(fault);
    }

    /// What has been noted and not yet reported, for a view that draws over stderr.
    pub fn describe_faults(&self) -> Option<String> {
        let faults = self.faults.borrow();
        let messages = faults.iter().map(|fault| &fault.message);
        (!faults.is_empty()).then(|| join(messages, "; "))
    }

    /// Notes it if the store is not in use. A lock passes by itself and loses nothing, so that is
    /// no alert.
    pub fn note_store_fault(&self) {
        let Some(fault) = self.machine.fault() else {
            return;
        };
        if fault.is_lock {
            return self.machine.env.warnings.warn(format_args!(
                "{}; cuer goes on without writing to it",
                fault.message
            ));
        }
        let remedy = if fault.has_history {
            "guards go on without it, and the ledger will catch up"
        } else {
            "guards go on from the last day's logs alone; run `cuer doctor`"
        };
        self.note_fault(Fault::new("store", format!("{}; {remedy}", fault.message)));
    }

    /// An agent that cannot write its log spends unseen.
    pub(super) fn note_full_disks<'s>(&self, sources: impl Iterator<Item = &'s LogRoot>) {
        for LogRoot { agent, root, .. } in sources.filter(|source| platform::is_full(&source.root))
        {
            let message = format!(
                "the disk that holds {} is full, so {} cannot log what it spends, \
                 and a runaway would not be seen",
                root.display(),
                agent.title
            );
            self.note_fault(Fault::new(root.display(), message));
        }
    }

    /// Alerts the user, unless they have been already, that a guard could not do its job.
    pub fn report_failure(&self, guard: &str, message: impl Display) {
        self.faults.borrow_mut().push(Fault::new(guard, message));
        self.announce(&self.report_faults());
    }

    /// Records the faults that are news, and returns their events for the caller to announce.
    pub fn report_faults(&self) -> Vec<Event> {
        self.note_store_fault();
        self.faults
            .take()
            .iter()
            .filter_map(|fault| self.report_fault(fault))
            .collect()
    }

    fn report_fault(&self, fault: &Fault) -> Option<Event> {
        let subject = Subject::Fault(&fault.subject);
        let (reported, at): (Fault, Time) = self.store().recall(subject).unwrap_or_default();
        if reported == *fault && Time::now().since(at) < REMINDER {
            return None;
        }
        let event = Event::new(EventKind::GuardDegraded, &fault.message)
            .with(json!({ "subject": fault.subject }));
        // The user is told even if nothing can be recorded.
        Some(
            self.record_with(event.clone(), &[remember(subject, &(fault, Time::now()))])
                .unwrap_or(event),
        )
    }

    /// One event for each live log that has newly gone blind.
    pub(super) fn warn_of_blindness(&self) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for log in self.meter.blind_logs(Time::now() - HOUR)? {
            let subject = Subject::BlindLog(&log.path);
            if self.store().recall::<String>(subject)? != log.reason {
                let message = format!("cuer is blind to {}: {}", log.path.display(), log.reason);
                let details = json!({
                    "alert": Alert::Blind,
                    "agent": log.agent,
                    "log": log.path.to_string_lossy(),
                });
                let event = Event::new(EventKind::SessionBlind, message).with(details);
                events.push(self.record_with(event, &[remember(subject, &log.reason)])?);
            }
        }
        Ok(events)
    }
}
