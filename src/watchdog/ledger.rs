//! The append-only record of what the watchdog saw and did.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::{Event, Watchdog, remember};
use crate::store::config::Settings;
use crate::store::{Machine, Statement};
use crate::text::join;

impl Watchdog<'_> {
    pub fn record(&self, event: Event) -> Result<Event> {
        self.record_with(event, &[])
    }

    /// Records the event together with the changes that it tells of.
    pub(super) fn record_with(&self, event: Event, changes: &[Statement]) -> Result<Event> {
        self.machine.save(&[changes, &[entry(&event)]].concat())?;
        event.on(self.machine)
    }

    pub(super) fn record_all(&self, events: Vec<Event>, changes: &[Statement]) -> Result<Vec<Event>> {
        let statements: Vec<_> = changes.iter().cloned().chain(events.iter().map(entry)).collect();
        self.machine.save(&statements)?;
        events.into_iter().map(|event| event.on(self.machine)).collect()
    }

    /// Records how the saved policy differs from when it was last seen, whoever changed it.
    pub fn note_policies(&self) -> Result<()> {
        let user = self.user.settings()?;
        self.note_policy("user", &user, &Settings::default())?;
        for root in self.machine.workspaces()? {
            self.note_policy(&root.to_string_lossy(), &self.config_in(Some(&root)).settings()?, &user)?;
        }
        Ok(())
    }

    fn note_policy(&self, scope: &str, settings: &Settings, inherited: &Settings) -> Result<()> {
        let (subject, inherited, mut own) =
            (format!("policy {scope}"), inherited.policy()?, settings.policy()?);
        let full = own.clone();
        own.retain(|key, value| inherited[key] != *value);
        let before: Map<String, Value> = self.recall(&subject)?;
        if before == own {
            return Ok(());
        }
        let changed: Map<_, _> =
            full.into_iter().filter(|(key, _)| before.get(key) != own.get(key)).collect();
        let message = format!(
            "{scope}: {}",
            join(changed.iter().map(|(key, value)| format!("{key} is {value}")), ", ")
        );
        let event = Event::new("policy.changed", None, message).with(json!({ "scope": scope })).with(changed);
        self.record_with(event, &[remember(&subject, &own)])?;
        Ok(())
    }
}

pub fn append(machine: &Machine, event: &Event) -> Result<()> {
    machine.save(&[entry(event)])
}

/// Adds nothing if it is run again.
fn entry(event: &Event) -> Statement {
    let sql = "INSERT INTO event (at, event, session, message, details) SELECT ?1, ?2, ?3, ?4, ?5
               WHERE NOT EXISTS (SELECT 1 FROM event WHERE at = ?1 AND event = ?2 AND message = ?4)";
    let Event { at, event, session, message, details, .. } = event;
    Statement::new(sql, [json!(at.0), json!(event), json!(session), json!(message), json!(details)])
}
