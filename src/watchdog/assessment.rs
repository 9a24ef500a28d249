//! From what the meter knows of a session to what the policy needs to know.

use std::time::Duration;

use anyhow::Result;

use super::Watchdog;
use super::policy::{Assessment, TurnNotes};
use super::store::Subject;
use super::thresholds::{Alert, Excess};
use crate::agents::Link;
use crate::meter::Session;
use crate::settings::Mode;
use crate::units::Time;

pub(super) const HOUR: Duration = Duration::from_hours(1);
pub(super) const DAY: Duration = Duration::from_hours(24);

impl Watchdog<'_> {
    /// How the whole machine stands against the hourly thresholds.
    pub fn hour(&self) -> Result<Option<Excess>> {
        let since = Time::now() - HOUR;
        self.machine.snapshot(|| {
            let all = self.meter.spend_since(since)?;
            let kill = self.settings.kill_hourly_usd.value();
            // Below the kill threshold, the jobs' share would change nothing.
            let without_jobs = if kill.is_some_and(|kill| all.guarded_cost() >= kill) {
                all.less(&self.meter.spend_of_jobs_since(since)?)
            } else {
                all
            };
            Ok(Excess::of_hour(&self.settings, &all, &without_jobs))
        })
    }

    /// How the session stands, and what has been done about its turn so far.
    pub(super) fn assess(
        &self,
        session: &Session,
        hour: Option<Excess>,
    ) -> Result<(Assessment, TurnNotes)> {
        let notes = self.turn_notes(session, hour)?;
        let settings = self.settings_at(session.cwd.as_deref());
        let assessment = Assessment {
            turn: Excess::of_turn(&settings, &session.turn),
            hour,
            working: is_working(session, &notes, None),
            enforced: settings.mode == Mode::Enforce && session.job.is_none(),
            acked_until: self.acked_until(&session.key)?,
            grace: settings.grace.0,
        };
        Ok((assessment, notes))
    }

    pub(super) fn turn_notes(&self, session: &Session, hour: Option<Excess>) -> Result<TurnNotes> {
        let mut notes: TurnNotes = self.store().recall(Subject::Session(&session.key))?;
        if notes.turn_start != session.turn_start {
            // A new prompt is a new turn, but no escape from a grace period that the hour began.
            let is_hour_over = hour.is_some_and(|hour| hour.alert == Alert::Kill);
            notes = TurnNotes {
                turn_start: session.turn_start,
                grace_began: notes.grace_began.filter(|_| is_hour_over),
                ..TurnNotes::default()
            };
        }
        if notes
            .stopped
            .is_some_and(|stopped| session.last_request > stopped)
        {
            notes.stopped = None;
        }
        Ok(notes)
    }
}

/// The meter judges by the log. Two things that no log shows can overrule it: cuer has stopped the
/// turn, which then never closes, and there has been no request since; or the session's own process
/// says that it is waiting for its user.
pub(super) fn is_working(session: &Session, notes: &TurnNotes, link: Option<Link>) -> bool {
    session.working && notes.stopped.is_none() && link.is_none_or(|link| !link.is_idle)
}
