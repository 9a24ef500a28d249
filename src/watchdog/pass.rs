//! One look at everything. All its state is in the store, so any process can take the next.

use std::cell::LazyCell;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::lines::{Alert, Excess, Level};
use super::policy::{Clock, Step, decide};
use super::scan::HOUR;
use super::stop::Order;
use super::{Event, Watchdog};
use crate::meter::Session;
use crate::process::Table;
use crate::store::Sql;
use crate::store::files::Lock;
use crate::units::{Period, Time};

pub struct Pass {
    pub events: Vec<Event>,
    /// When the next grace period or ack ends.
    pub next: Duration,
}

impl Watchdog<'_> {
    pub fn pass(&self) -> Result<Pass> {
        let _passing = Lock::wait(&self.machine.lock_file("watch"))?;
        self.note_policies()?;
        let mut pass = Pass { events: self.keep_wards()?, next: HOUR };
        let (hour, sessions) = (self.hour()?, self.meter.sessions(Time::now() - HOUR)?);
        pass.events.extend(self.warn_of_hour(hour, sessions.last())?);
        pass.events.extend(self.warn_of_blindness()?);

        let (table, mut orders) = (LazyCell::new(Table::read), Vec::new());
        for session in &sessions {
            let ((mut state, before), now) = (self.assess(session, hour)?, Clock::now());
            if state.working && state.offence(now.wall).is_some() {
                state.working = self.link(session, &table)?.is_none_or(|link| !link.is_idle);
            }
            pass.next = state.acked_until.map_or(pass.next, |until| pass.next.min(until.since(now.wall)));
            let (memory, steps) = decide(&state, before, now);
            let mut events = Vec::new();
            for step in steps {
                match step {
                    Step::Warn(excess) => events.push(about(session, "session.warned", excess, "")),
                    Step::BeginGrace(excess) => {
                        let advice = format!(
                            "; it will be stopped in {} unless you run: cuer ack {}",
                            Period(state.grace),
                            session.key
                        );
                        events.push(
                            about(session, "session.stop_pending", excess, &advice)
                                .with(json!({ "stop_at": now.wall + state.grace })),
                        );
                    }
                    Step::Wait(left) => pass.next = pass.next.min(left),
                    Step::Stop(excess) => orders.push(Order { session, excess: Some(excess) }),
                }
            }
            if memory != before {
                self.machine.db().write(|| {
                    self.remember(&session.key, &memory)?;
                    events
                        .into_iter()
                        .try_for_each(|event| self.record(event).map(|event| pass.events.push(event)))
                })?;
            }
        }
        if !orders.is_empty() {
            pass.events.extend(self.carry_out(&orders, &table)?);
        }
        self.announce(&pass.events);
        Ok(pass)
    }

    /// One warning for the machine, however many sessions share the spend.
    fn warn_of_hour(&self, hour: Option<Excess>, latest: Option<&Session>) -> Result<Option<Event>> {
        // So that spend which hovers at the line is not announced again and again.
        const QUIET: Duration = Duration::from_mins(30);
        let (Some(excess), Some(session)) = (hour, latest) else { return Ok(None) };
        let (level, now) = (excess.level(), Time::now());
        let (warned, last_over): (Option<Level>, Time) = self.recall("machine")?;
        let is_news = Some(level) > warned || now.since(last_over) > HOUR + QUIET;
        self.machine.db().write(|| {
            self.remember("machine", &(if is_news { Some(level) } else { warned }, now))?;
            let event = Event::new(
                "session.warned",
                Some(&session.key),
                format!("{}; the latest is {}", excess.breach, session.key),
            );
            is_news.then(|| self.record(event.with(excess))).transpose()
        })
    }

    fn warn_of_blindness(&self) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for log in self.meter.blind_logs(Time::now() - HOUR)? {
            let subject = format!("log {}", log.path.display());
            if self.recall::<String>(&subject)? != log.reason {
                let message = format!("cuer is blind to {}: {}", log.path.display(), log.reason);
                let details =
                    json!({ "alert": Alert::Blind, "agent": log.agent, "log": log.path.to_string_lossy() });
                events.push(self.record(Event::new("session.blind", None, message).with(details))?);
                self.remember(&subject, &log.reason)?;
            }
        }
        Ok(events)
    }
}

fn about(session: &Session, event: &str, excess: Excess, advice: &str) -> Event {
    Order { session, excess: Some(excess) }.event(event, advice)
}
