//! Layers of settings, merged.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::{Layer, Origin, Settings};
use crate::store::{Machine, Workspace};

/// Layers over the defaults, later ones winning.
#[derive(Clone, Default)]
pub struct Config(Vec<Layer>);

/// A setting's value, and the layer that it comes from.
#[derive(Serialize)]
#[serde(tag = "type", rename = "setting")]
pub struct SettingRecord {
    pub key: String,
    pub value: Value,
    pub source: Origin,
}

impl Config {
    pub fn of_user(machine: &Machine) -> Result<Self> {
        Ok(Self::default().with(Layer::read(Origin::User, &machine.config_file())?))
    }

    /// What is in force in that directory: the user's, under its workspace's if it is in one.
    pub fn at(directory: &Path, machine: &Machine) -> Result<Self> {
        let user = Self::of_user(machine)?;
        let Some(root) = Workspace::locate(directory) else {
            return Ok(user);
        };
        Ok(user.with(Layer::read(
            Origin::Workspace,
            &Workspace::config_file(&root),
        )?))
    }

    /// A workspace's layer loses the settings that only the user can give.
    pub fn with(mut self, layer: Layer) -> Self {
        let is_workspace = layer.origin() == Origin::Workspace;
        self.0
            .push(if is_workspace { layer.local() } else { layer });
        self
    }

    pub fn settings(&self) -> Result<Settings> {
        let values = self.0.iter().flat_map(|layer| layer.values.clone());
        Ok(serde_json::from_value(values.collect())?)
    }

    pub fn explain(&self) -> Result<Vec<SettingRecord>> {
        let explained = |(key, value): (String, Value)| {
            let layer = self.0.iter().rfind(|layer| layer.values.contains_key(&key));
            let source = layer.map_or(Origin::Default, Layer::origin);
            SettingRecord { key, value, source }
        };
        Ok(self
            .settings()?
            .values()?
            .into_iter()
            .map(explained)
            .collect())
    }
}
