//! The settings that one file, or the command line, gives: reading, checking and saving them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::{Declaration, Settings};
use crate::error::Failure;
use crate::store::{Machine, Workspace, files, named_enum};

named_enum! {
    /// Where a setting comes from. Each beats those before it.
    pub enum Origin {
        Default = "default",
        User = "user",
        Workspace = "workspace",
        Flag = "flag",
    }
}

/// The settings that one file, or the command line, gives.
#[derive(Clone)]
pub struct Layer {
    origin: Origin,
    pub values: Map<String, Value>,
}

impl Layer {
    pub fn origin(&self) -> Origin {
        self.origin
    }

    pub fn read(origin: Origin, file: &Path) -> Result<Self> {
        let layer = Self::read_unchecked(origin, file)?;
        layer.check().map_err(|fault| invalid(file, fault))?;
        Ok(layer)
    }

    fn read_unchecked(origin: Origin, file: &Path) -> Result<Self> {
        let text = files::read_if_present(file)?.filter(|text| !text.trim().is_empty());
        let values = serde_json::from_str(text.as_deref().unwrap_or("{}"))
            .map_err(|fault| invalid(file, fault))?;
        Ok(Self { origin, values })
    }

    /// Those of a broken file's settings that are sound by themselves.
    pub fn salvage(origin: Origin, file: &Path, is_sound: impl Fn(&Self) -> bool) -> Self {
        let mut values = Self::read_unchecked(origin, file)
            .map(|layer| layer.values)
            .unwrap_or_default();
        values.retain(|key, value| {
            let alone = Self {
                origin,
                values: Map::from_iter([(key.clone(), value.clone())]),
            };
            alone.check().is_ok() && is_sound(&alone)
        });
        Self { origin, values }
    }

    /// Where guards keep a copy of the file from when it was last sound.
    pub fn last_good_file(machine: &Machine, file: &Path) -> PathBuf {
        let name = if file == machine.config_file() {
            "user".to_owned()
        } else {
            format!("{:016x}", xxh3_64(file.as_os_str().as_encoded_bytes()))
        };
        machine.dir.join(format!("last-good/{name}.json"))
    }

    pub fn no_flags() -> Self {
        Self {
            origin: Origin::Flag,
            values: Map::new(),
        }
    }

    /// Takes the fields of a flags struct that were given.
    pub fn of_flags(flags: &impl Serialize) -> Result<Self> {
        Self::no_flags().and(flags)
    }

    pub fn and(mut self, flags: &impl Serialize) -> Result<Self> {
        let given: Map<String, Value> = serde_json::from_value(serde_json::to_value(flags)?)?;
        self.values
            .extend(given.into_iter().filter(|(_, value)| !value.is_null()));
        self.check().map_err(Failure::usage)?;
        Ok(self)
    }

    /// Saving this takes those keys out.
    pub fn unsetting(keys: &[String]) -> Result<Self> {
        let unset = |key: &String| {
            let key = key.replace('-', "_");
            ensure!(
                Declaration::named(&key).is_some(),
                Failure::usage(format!("there is no setting `{key}`"))
                    .hint("list them: cuer config")
            );
            Ok((key, Value::Null))
        };
        Ok(Self {
            origin: Origin::Flag,
            values: keys.iter().map(unset).collect::<Result<_>>()?,
        })
    }

    /// What a workspace may set of it.
    pub fn local(mut self) -> Self {
        self.values.retain(|key, _| is_local(key));
        self
    }

    /// What only the user may set of it.
    pub fn user_only(mut self) -> Self {
        self.values.retain(|key, _| !is_local(key));
        self
    }

    /// Adds to the workspace at `root` the settings that it may have, and to the user's
    /// configuration the rest.
    pub fn save(&self, machine: &Machine, root: Option<&Path>) -> Result<()> {
        let _editing = files::Lock::wait(&machine.lock_file("config"))?;
        let targets = match root {
            Some(root) => vec![
                (
                    self.clone().local(),
                    Workspace::open(root)?.file("config.json")?,
                ),
                (self.clone().user_only(), machine.config_file()),
            ],
            None => vec![(self.clone(), machine.config_file())],
        };
        let mut checked = Vec::new();
        for (changes, file) in targets
            .into_iter()
            .filter(|(changes, _)| !changes.values.is_empty())
        {
            // A file that an editor or a full disk has emptied stands for what it last held.
            let source = if files::is_empty(&file) {
                Self::last_good_file(machine, &file)
            } else {
                file.clone()
            };
            let mut saved = Self::read_unchecked(self.origin, &source)?;
            saved.values.extend(changes.values);
            saved.values.retain(|_, value| !value.is_null());
            saved.check().map_err(|fault| invalid(&file, fault))?;
            checked.push((file, saved));
        }
        checked
            .iter()
            .try_for_each(|(file, saved)| files::replace_json(file, &saved.values))
    }

    fn check(&self) -> Result<()> {
        let settings: Settings = serde_path_to_error::deserialize(&self.values)?;
        self.check_order(
            "turn_tokens",
            settings.warn_turn_tokens.amount(),
            settings.kill_turn_tokens.amount(),
        )?;
        self.check_order(
            "turn_usd",
            settings.warn_turn_usd.amount(),
            settings.kill_turn_usd.amount(),
        )?;
        self.check_order(
            "hourly_usd",
            settings.warn_hourly_usd.amount(),
            settings.kill_hourly_usd.amount(),
        )?;
        for (model, price) in &settings.prices {
            ensure!(
                !price.has_negative_rate(),
                "prices.{model}: a rate is negative"
            );
        }
        Ok(())
    }

    /// Only where this layer gives both, since another layer may move the one that it leaves out.
    fn check_order(&self, threshold: &str, warn: Option<f64>, kill: Option<f64>) -> Result<()> {
        let gives = |level| self.values.contains_key(&format!("{level}_{threshold}"));
        let is_reversed = gives("warn") && gives("kill") && kill.is_some() && warn > kill;
        ensure!(!is_reversed, "warn_{threshold} is above kill_{threshold}");
        Ok(())
    }
}

fn is_local(key: &str) -> bool {
    Declaration::named(key).is_none_or(|declaration| declaration.is_local)
}

fn invalid(file: &Path, fault: impl std::fmt::Display) -> Failure {
    Failure::new(format!("{}: {fault}", file.display()))
        .hint("correct that file; `man cuer-config-set` lists the settings")
}
