//! Settings: their defaults, the files and flags that change them, and where each came from.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Machine, Workspace, files, named_enum};
use crate::error::Failure;
use crate::units::{Count, Limit, Period, Usd};

named_enum! {
    pub enum Mode {
        /// Warn, but never stop an agent that cuer did not start
        #[value(alias = "alert")]
        #[serde(alias = "alert")]
        Watch = "watch",
        /// Also stop a session that is over a kill line
        Enforce = "enforce",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub mode: Mode,
    pub warn_turn_tokens: Limit<Count>,
    pub kill_turn_tokens: Limit<Count>,
    pub warn_turn_usd: Limit<Usd>,
    pub kill_turn_usd: Limit<Usd>,
    pub warn_hourly_usd: Limit<Usd>,
    pub kill_hourly_usd: Limit<Usd>,
    pub grace: Period,
    pub desktop_notifications: bool,
    pub notify_command: String,
    pub verify: String,
    pub setup: String,
    pub attempts: NonZeroU32,
    pub task_tokens: Limit<Count>,
    pub task_usd: Limit<Usd>,
    pub plan_usd: Limit<Usd>,
    pub timeout: Limit<Period>,
    pub check_timeout: Limit<Period>,
    /// Further places where an agent keeps its logs, by agent.
    pub roots: BTreeMap<String, Vec<PathBuf>>,
    pub prices: BTreeMap<String, Price>,
    /// Further names of programs that are agents, by agent.
    pub matchers: BTreeMap<String, Vec<String>>,
}

impl Settings {
    /// The mode, the lines and the grace period.
    pub fn policy(&self) -> Result<Map<String, Value>> {
        let mut all: Map<_, _> = serde_json::from_value(serde_json::to_value(self)?)?;
        all.retain(|key, _| {
            key == "mode" || key == "grace" || key.starts_with("warn_") || key.starts_with("kill_")
        });
        Ok(all)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Watch,
            warn_turn_tokens: Limit::At(Count(1_000_000)),
            kill_turn_tokens: Limit::At(Count(3_000_000)),
            warn_turn_usd: Limit::At(Usd(25.0)),
            kill_turn_usd: Limit::At(Usd(75.0)),
            warn_hourly_usd: Limit::At(Usd(30.0)),
            kill_hourly_usd: Limit::Off,
            grace: Period(Duration::from_secs(10)),
            desktop_notifications: true,
            notify_command: String::new(),
            verify: String::new(),
            setup: String::new(),
            attempts: NonZeroU32::MIN.saturating_add(2),
            task_tokens: Limit::At(Count(3_000_000)),
            task_usd: Limit::At(Usd(25.0)),
            plan_usd: Limit::Off,
            timeout: Limit::At(Period(Duration::from_hours(1))),
            check_timeout: Limit::At(Period(Duration::from_mins(30))),
            roots: BTreeMap::new(),
            prices: BTreeMap::new(),
            matchers: BTreeMap::new(),
        }
    }
}

/// Dollars per million tokens. A missing cache rate is the rate before it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub output: f64,
    pub input: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub cache_write_1h: Option<f64>,
}

impl std::str::FromStr for Price {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rates =
            text.split(',').map(|rate| rate.parse().map(|Usd(rate)| rate)).collect::<Result<Vec<_>, _>>()?;
        let [input, output, ref cache @ ..] = rates[..] else {
            return Err("a price needs an input and an output rate, as in 3,15".into());
        };
        let [cache_read, cache_write, cache_write_1h] = [0, 1, 2].map(|place| cache.get(place).copied());
        Ok(Self { input, output, cache_read, cache_write, cache_write_1h })
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    Observe,
    Reasonable,
    Aggressive,
}

impl Preset {
    /// Sets the whole policy, so that nothing lingers from the preset before.
    pub fn layer(self) -> Result<Layer> {
        Layer::of_flags(&Settings::default().policy()?)?.and(&match self {
            Self::Observe => json!({}),
            Self::Reasonable => json!({ "mode": "enforce", "grace": "1m" }),
            Self::Aggressive => json!({
                "mode": "enforce", "warn_turn_tokens": "250k", "kill_turn_tokens": "750k",
                "warn_turn_usd": 5, "kill_turn_usd": 15, "warn_hourly_usd": 15, "kill_hourly_usd": 50,
            }),
        })
    }
}

/// Settings about the whole machine, on which a workspace has no say.
const USER_ONLY: [&str; 8] = [
    "mode",
    "warn_hourly_usd",
    "kill_hourly_usd",
    "desktop_notifications",
    "notify_command",
    "roots",
    "prices",
    "matchers",
];

named_enum! {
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
    pub fn read(origin: Origin, file: &Path) -> Result<Self> {
        let layer = Self::read_unchecked(origin, file)?;
        layer.check().map_err(|fault| invalid(file, fault))?;
        Ok(layer)
    }

    fn read_unchecked(origin: Origin, file: &Path) -> Result<Self> {
        let text = files::read_if_present(file)?.filter(|text| !text.trim().is_empty());
        let values =
            serde_json::from_str(text.as_deref().unwrap_or("{}")).map_err(|fault| invalid(file, fault))?;
        Ok(Self { origin, values })
    }

    /// Those of a broken file's settings that are sound by themselves.
    pub fn salvage(origin: Origin, file: &Path, is_sound: impl Fn(&Self) -> bool) -> Self {
        let mut values = Self::read_unchecked(origin, file).map(|layer| layer.values).unwrap_or_default();
        values.retain(|key, value| {
            let alone = Self { origin, values: Map::from_iter([(key.clone(), value.clone())]) };
            alone.check().is_ok() && is_sound(&alone)
        });
        Self { origin, values }
    }

    pub fn no_flags() -> Self {
        Self { origin: Origin::Flag, values: Map::new() }
    }

    /// Takes the fields of a flags struct that were given.
    pub fn of_flags(flags: &impl Serialize) -> Result<Self> {
        Self::no_flags().and(flags)
    }

    pub fn and(mut self, flags: &impl Serialize) -> Result<Self> {
        let given: Map<String, Value> = serde_json::from_value(serde_json::to_value(flags)?)?;
        self.values.extend(given.into_iter().filter(|(_, value)| !value.is_null()));
        self.check().map_err(Failure::usage)?;
        Ok(self)
    }

    /// Saving this takes those keys out.
    pub fn unsetting(keys: &[String]) -> Result<Self> {
        let known = serde_json::to_value(Settings::default())?;
        let unset = |key: &String| {
            let key = key.replace('-', "_");
            ensure!(
                known.get(&key).is_some(),
                Failure::usage(format!("there is no setting `{key}`")).hint("list them: cuer config")
            );
            Ok((key, Value::Null))
        };
        Ok(Self { origin: Origin::Flag, values: keys.iter().map(unset).collect::<Result<_>>()? })
    }

    /// Splits into what a workspace may set, and the rest.
    pub fn split(self) -> (Self, Self) {
        let (user, local) = self.values.into_iter().partition(|(key, _)| USER_ONLY.contains(&key.as_str()));
        (Self { values: local, origin: self.origin }, Self { values: user, origin: self.origin })
    }

    /// Adds to the workspace at `root` the settings that it may have, and to the user's configuration the rest.
    pub fn save(&self, machine: &Machine, root: Option<&Path>) -> Result<()> {
        let _editing = files::Lock::wait(&machine.lock_file("config"))?;
        let (local, user) = self.clone().split();
        let targets = match root {
            Some(root) => {
                vec![(local, Workspace::open(root)?.file("config.json")?), (user, machine.config_file())]
            }
            None => vec![(self.clone(), machine.config_file())],
        };
        let mut checked = Vec::new();
        for (changes, file) in targets.into_iter().filter(|(changes, _)| !changes.values.is_empty()) {
            let mut saved = Self::read_unchecked(self.origin, &file)?;
            saved.values.extend(changes.values);
            saved.values.retain(|_, value| !value.is_null());
            saved.check().map_err(|fault| invalid(&file, fault))?;
            checked.push((file, saved));
        }
        checked.iter().try_for_each(|(file, saved)| files::replace_json(file, &saved.values))
    }

    fn check(&self) -> Result<()> {
        let settings: Settings = serde_path_to_error::deserialize(&self.values)?;
        for (line, [warn, kill]) in [
            ("turn_tokens", [settings.warn_turn_tokens, settings.kill_turn_tokens].map(Limit::amount)),
            ("turn_usd", [settings.warn_turn_usd, settings.kill_turn_usd].map(Limit::amount)),
            ("hourly_usd", [settings.warn_hourly_usd, settings.kill_hourly_usd].map(Limit::amount)),
        ] {
            let both =
                ["warn", "kill"].iter().all(|level| self.values.contains_key(&format!("{level}_{line}")));
            ensure!(!(both && kill.is_some() && warn > kill), "warn_{line} is above kill_{line}");
        }
        for (model, price) in &settings.prices {
            let rates = [
                Some(price.input),
                Some(price.output),
                price.cache_read,
                price.cache_write,
                price.cache_write_1h,
            ];
            ensure!(
                rates.into_iter().flatten().all(|rate| rate >= 0.0),
                "prices.{model}: a rate is negative"
            );
        }
        Ok(())
    }
}

fn invalid(file: &Path, fault: impl std::fmt::Display) -> Failure {
    Failure::new(format!("{}: {fault}", file.display()))
        .hint("correct that file; `man cuer-config-set` lists the settings")
}

/// Layers over the defaults, later ones winning.
#[derive(Clone, Default)]
pub struct Config(Vec<Layer>);

#[derive(Serialize)]
#[serde(tag = "type", rename = "setting")]
pub struct Setting {
    pub key: String,
    pub value: Value,
    pub source: Origin,
}

impl Config {
    pub fn with(mut self, layer: Layer) -> Self {
        self.0.push(if layer.origin == Origin::Workspace { layer.split().0 } else { layer });
        self
    }

    pub fn settings(&self) -> Result<Settings> {
        Ok(serde_json::from_value(self.0.iter().flat_map(|layer| layer.values.clone()).collect())?)
    }

    pub fn explain(&self) -> Result<Vec<Setting>> {
        let values: Map<String, Value> = serde_json::from_value(serde_json::to_value(self.settings()?)?)?;
        let source =
            |key: &str| self.0.iter().rfind(|layer| layer.values.contains_key(key)).map(|layer| layer.origin);
        let explained = |(key, value): (String, _)| Setting {
            source: source(&key).unwrap_or(Origin::Default),
            key,
            value,
        };
        Ok(values.into_iter().map(explained).collect())
    }
}
