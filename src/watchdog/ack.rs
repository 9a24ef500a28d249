//! "I know; let it run."

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::policy::Memory;
use super::{Watchdog, remember};
use crate::error::Failure;
use crate::events::{Event, EventKind};
use crate::ids::SessionKey;
use crate::meter::{RefreshScope, Session};
use crate::store::{Sql, Statement};
use crate::text::join;
use crate::units::{Period, Time};

const LONGEST: Period = Period(Duration::from_hours(24));

impl Watchdog<'_> {
    pub const USUAL_ACK: Period = Period(Duration::from_mins(30));

    /// The one session whose key, or id, begins so.
    pub fn find(&self, prefix: &str) -> Result<Session> {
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
            let message = format!(
                "`{prefix}` begins {} sessions: {}",
                keys.len(),
                join(keys.iter().take(5), ", ")
            );
            bail!(Failure::usage(message).hint("type more of the key"));
        }
        let session = keys
            .first()
            .map(|key| self.meter.session(key))
            .transpose()?
            .flatten();
        Ok(session.ok_or_else(|| {
            Failure::new(format!("no session begins with `{prefix}`")).hint("list them: cuer scan")
        })?)
    }

    /// Keeps the sessions from being stopped for that long from now. Warnings go on.
    pub fn ack(
        &self,
        sessions: &[SessionKey],
        period: Period,
        reason: Option<&str>,
    ) -> Result<Vec<Event>> {
        if period > LONGEST {
            bail!(
                Failure::usage(format!("an ack lasts at most {LONGEST}"))
                    .hint("for longer, move the line: cuer config set --help")
            );
        }
        let until = Time::now() + period.0;
        let mut changes = Vec::new();
        let mut events = Vec::new();
        for key in sessions {
            changes.push(Statement::new(
                "REPLACE INTO ack VALUES (?, ?)",
                [json!(key), json!(until.0)],
            ));
            // So that a new grace period follows it, even if no pass sees the ack itself.
            changes.push(remember(
                key.as_str(),
                &Memory {
                    grace_began: None,
                    ..self.recall(key.as_str())?
                },
            ));
            let event = Event::new(
                EventKind::SessionAcked,
                format!("{key} will not be stopped for {period}"),
            )
            .about(key);
            events.push(event.with(json!({ "until": until, "reason": reason })));
        }
        let events = self.record_all(events, &changes)?;
        ensure!(
            !self.machine.has_unsaved(),
            Failure::new("there is no room anywhere to keep the ack").hint("free some disk space")
        );
        Ok(events)
    }

    /// Whether it has an ack that ends, or ended, after that moment.
    pub(super) fn was_acked_since(&self, key: &SessionKey, moment: Time) -> Result<bool> {
        let until: Option<Time> = self
            .machine
            .db()
            .value("SELECT until FROM ack WHERE session = ?", [key])?;
        Ok(until > Some(moment))
    }

    pub(super) fn acked_until(&self, key: &SessionKey) -> Result<Option<Time>> {
        self.machine.db().value(
            "SELECT until FROM ack WHERE session = ? AND until > ?",
            (key, Time::now()),
        )
    }
}
