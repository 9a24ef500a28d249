//! "I know; let it run."

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{Event, Watchdog};
use crate::error::Failure;
use crate::meter::{Reach, Session};
use crate::store::Sql;
use crate::text::join;
use crate::units::{Period, Time};

const LONGEST: Period = Period(Duration::from_hours(24));

impl Watchdog<'_> {
    pub const USUAL_ACK: Period = Period(Duration::from_mins(30));

    /// The one session whose key, or id, begins so.
    pub fn find(&self, prefix: &str) -> Result<Session> {
        let prefix = prefix.trim_end_matches('…');
        ensure!(!prefix.is_empty(), Failure::usage("the session's key is empty"));
        let mut keys = self.meter.keys_starting(prefix)?;
        // A whole key that is known needs no log read, and so waits for nobody.
        if keys != [prefix] {
            self.meter.refresh(&Reach::Urgent)?;
            keys = self.meter.keys_starting(prefix)?;
        }
        if keys.len() > 1 {
            let message =
                format!("`{prefix}` begins {} sessions: {}", keys.len(), join(keys.iter().take(5), ", "));
            bail!(Failure::usage(message).hint("type more of the key"));
        }
        let session = keys.first().map(|key| self.meter.session(key)).transpose()?.flatten();
        Ok(session.ok_or_else(|| {
            Failure::new(format!("no session begins with `{prefix}`")).hint("list them: cuer scan")
        })?)
    }

    /// Keeps the sessions from being stopped for that long from now. Warnings go on.
    pub fn ack(&self, sessions: &[String], period: Period, reason: Option<&str>) -> Result<Vec<Event>> {
        if period > LONGEST {
            bail!(
                Failure::usage(format!("an ack lasts at most {LONGEST}"))
                    .hint("for longer, move the line: cuer config set --help")
            );
        }
        let until = Time::now() + period.0;
        let ack = |key: &String| {
            self.machine.db().run("REPLACE INTO ack VALUES (?, ?)", (key, until))?;
            // So that a new grace period follows it, even if no pass sees the ack itself.
            self.remember(key, &super::policy::Memory { grace_began: None, ..self.recall(key)? })?;
            let event =
                Event::new("session.acked", Some(key), format!("{key} will not be stopped for {period}"));
            self.record(event.with(json!({ "until": until, "reason": reason })))
        };
        self.machine.db().write(|| sessions.iter().map(ack).collect())
    }

    pub(super) fn acked_until(&self, key: &str) -> Result<Option<Time>> {
        self.machine.db().value("SELECT until FROM ack WHERE session = ? AND until > ?", (key, Time::now()))
    }
}
