//! Acknowledging a session: "I know; let it run."

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::assessment::DAY;
use super::policy::TurnNotes;
use super::store::{Subject, remember, set_ack};
use super::{Alert, Watchdog};
use crate::error::Failure;
use crate::events::{Event, EventKind};
use crate::ids::SessionKey;
use crate::meter::{RefreshScope, Session};
use crate::text::join;
use crate::units::{Period, Time};

const LONGEST_ACK: Period = Period(DAY);
/// How many of the sessions that an unclear prefix begins are named.
const KEYS_NAMED: usize = 5;

impl Watchdog<'_> {
    pub const USUAL_ACK: Period = Period(Duration::from_mins(30));

    /// The one session whose key, or id, begins so.
    pub fn find(&self, prefix: &str) -> Result<Session> {
        // A table may have cut the key that the user copied.
        let prefix = prefix.trim_end_matches('…');
        ensure!(
            !prefix.is_empty(),
            Failure::usage("the session's key is empty")
        );
        let mut keys = self.meter.keys_starting(prefix)?;
        // A whole key that is known needs no log read, and so waits for nobody.
        if !keys.iter().any(|key| key.as_str() == prefix) {
            self.meter.refresh(&RefreshScope::Urgent)?;
            keys = self.meter.keys_starting(prefix)?;
        }
        if keys.len() > 1 {
            let named = join(keys.iter().take(KEYS_NAMED), ", ");
            let message = format!("`{prefix}` begins {} sessions: {named}", keys.len());
            bail!(Failure::usage(message).hint("type more of the key"));
        }
        if let Some(key) = keys.first()
            && let Some(session) = self.meter.session(key)?
        {
            return Ok(session);
        }
        let message = format!("no session begins with `{prefix}`");
        bail!(Failure::new(message).hint("list them: cuer scan"))
    }

    /// The sessions of the last hour that are over a threshold.
    pub fn over_a_threshold(&self) -> Result<Vec<SessionKey>> {
        self.meter.refresh(&RefreshScope::Urgent)?;
        let mut recent = self.statuses(Time::now() - Duration::from_hours(1), None)?;
        recent.retain(|status| status.alert >= Alert::Warn);
        Ok(recent.into_iter().map(|status| status.key).collect())
    }

    /// Keeps the sessions from being stopped for that long from now. Warnings go on.
    pub fn ack(
        &self,
        sessions: &[SessionKey],
        period: Period,
        reason: Option<&str>,
    ) -> Result<Vec<Event>> {
        if period > LONGEST_ACK {
            let failure = Failure::usage(format!("an ack lasts at most {LONGEST_ACK}"));
            bail!(failure.hint("for longer, move the line: cuer config set --help"));
        }
        let until = Time::now() + period.0;
        let mut changes = Vec::new();
        let mut events = Vec::new();
        for key in sessions {
            changes.push(set_ack(key, until));
            // So that a new grace period follows it, even if no pass sees the ack itself.
            let mut notes: TurnNotes = self.store().recall(Subject::Session(key))?;
            notes.grace_began = None;
            changes.push(remember(Subject::Session(key), &notes));

            let message = format!("{key} will not be stopped for {period}");
            let event = Event::new(EventKind::SessionAcked, message).about(key);
            events.push(event.with(json!({ "until": until, "reason": reason })));
        }
        let events = self.record_all(events, &changes)?;
        if self.machine.has_unsaved() {
            let failure = Failure::new("there is no room anywhere to keep the ack");
            bail!(failure.hint("free some disk space"));
        }
        Ok(events)
    }

    /// When its ack ends, if one is in force.
    pub(super) fn acked_until(&self, key: &SessionKey) -> Result<Option<Time>> {
        let end = self.store().ack_end(key)?;
        Ok(end.filter(|end| *end > Time::now()))
    }
}
