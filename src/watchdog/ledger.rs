//! The append-only record of what the watchdog saw and did.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::{Event, Journal, Watchdog};
use crate::store::config::Settings;
use crate::store::{Machine, Sql, Workspace};
use crate::text::join;

impl Watchdog<'_> {
    pub fn record(&self, event: Event) -> Result<Event> {
        append(self.machine, event)
    }

    /// Records how the saved policy differs from when it was last seen, whoever changed it.
    pub fn note_policies(&self) -> Result<()> {
        let user = self.user.settings()?;
        self.note_policy("user", &user, &Settings::default())?;
        for root in self.machine.workspaces()? {
            if let Ok(settings) =
                Workspace::config(&root, self.user.clone()).and_then(|config| config.settings())
            {
                self.note_policy(&root.to_string_lossy(), &settings, &user)?;
            }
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
        self.machine.db().write(|| {
            self.remember(&subject, &own)?;
            self.record(
                Event::new("policy.changed", None, message).with(json!({ "scope": scope })).with(changed),
            )
            .map(drop)
        })
    }
}

pub fn append(machine: &Machine, event: Event) -> Result<Event> {
    Journal(machine.db()).append(&event)?;
    event.on(machine)
}
