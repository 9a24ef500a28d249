//! The append-only record of what the watchdog saw and did.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::Watchdog;
use super::store::{Subject, remember};
use crate::events::{Event, EventKind, Journal};
use crate::settings::{Layer, Settings};
use crate::store::{Machine, Statement};
use crate::text::join;

impl<'a> Watchdog<'a> {
    /// Saves the changes as `Layer::save` does, and records what they do to the policy. Returns a
    /// watchdog that has the new settings.
    pub fn save_settings(
        machine: &'a Machine,
        changes: &Layer,
        root: Option<&Path>,
    ) -> Result<Self> {
        changes.save(machine, root)?;
        let watchdog = Self::open(machine)?;
        watchdog.note_policies()?;
        Ok(watchdog)
    }

    pub fn record(&self, event: Event) -> Result<Event> {
        self.record_with(event, &[])
    }

    /// Records the event together with the changes that it tells of.
    pub(super) fn record_with(&self, event: Event, changes: &[Statement]) -> Result<Event> {
        self.machine
            .save(&[changes, &[Journal::ledger_entry(&event)]].concat())?;
        Ok(event)
    }

    pub(super) fn record_all(
        &self,
        events: Vec<Event>,
        changes: &[Statement],
    ) -> Result<Vec<Event>> {
        let mut statements = changes.to_vec();
        statements.extend(events.iter().map(Journal::ledger_entry));
        self.machine.save(&statements)?;
        Ok(events)
    }

    /// Records how the saved policy differs from when it was last seen, whoever changed it.
    pub fn note_policies(&self) -> Result<()> {
        let user = self.user.settings()?;
        self.note_policy("user", &user, &Settings::default())?;
        for root in self.machine.workspaces()? {
            let local = self.config_in(Some(&root)).settings()?;
            self.note_policy(&root.to_string_lossy(), &local, &user)?;
        }
        Ok(())
    }

    fn note_policy(&self, scope: &str, settings: &Settings, inherited: &Settings) -> Result<()> {
        let inherited = inherited.policy()?;
        let mut own = settings.policy()?;
        own.retain(|key, value| inherited[key] != *value);
        let before: Map<String, Value> = self.store().recall(Subject::Policy(scope))?;
        if before == own {
            return Ok(());
        }
        let mut changed = settings.policy()?;
        changed.retain(|key, _| before.get(key) != own.get(key));
        let described = changed
            .iter()
            .map(|(key, value)| format!("{key} is {value}"));
        let message = format!("{scope}: {}", join(described, ", "));
        let event = Event::new(EventKind::PolicyChanged, message)
            .with(json!({ "scope": scope }))
            .with(changed);
        self.record_with(event, &[remember(Subject::Policy(scope), &own)])?;
        Ok(())
    }
}
