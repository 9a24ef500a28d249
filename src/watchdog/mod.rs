//! Holding sessions to their lines, and jobs to their budgets.

mod ack;
mod budget;
mod event;
mod evidence;
mod hook;
mod ledger;
mod lines;
mod notify;
mod pass;
mod policy;
mod scan;
mod stop;
mod ward;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};

pub use budget::Budget;
pub use event::{Event, Journal};
pub use lines::{Alert, Breach, Line};
pub use scan::{Activity, Sighting, Standing};
pub use ward::{Verdict, Ward};

use crate::meter::{Meter, Reach};
use crate::store::config::{Config, Layer, Settings};
use crate::store::{Json, Machine, Sql, Workspace};
use crate::text::warn;

pub struct Watchdog<'a> {
    pub meter: Meter<'a>,
    pub machine: &'a Machine,
    /// The user's, under the flags.
    pub settings: Settings,
    user: Config,
    flags: Layer,
    workspaces: OnceCell<Vec<(PathBuf, OnceCell<Option<Settings>>)>>,
    deliveries: RefCell<notify::Deliveries>,
}

impl<'a> Watchdog<'a> {
    pub fn open(machine: &'a Machine) -> Result<Self> {
        Self::with_flags(machine, Layer::of_flags(&serde_json::Map::new())?)
    }

    /// Up to date with the logs of the last day or so.
    pub fn current(machine: &'a Machine) -> Result<Self> {
        let watchdog = Self::open(machine)?;
        watchdog.meter.refresh(&Reach::Recent).map(|()| watchdog)
    }

    pub fn with_flags(machine: &'a Machine, flags: Layer) -> Result<Self> {
        let user = machine.config()?;
        let settings = user.clone().with(flags.clone()).settings()?;
        let meter = Meter::new(machine, &settings)?;
        Ok(Self {
            meter,
            machine,
            settings,
            user,
            flags,
            workspaces: OnceCell::new(),
            deliveries: RefCell::default(),
        })
    }

    /// Takes up any change to the configuration.
    pub fn reload(&mut self) -> Result<()> {
        let reloaded = Self::with_flags(self.machine, self.flags.clone())?;
        reloaded.deliveries.swap(&self.deliveries);
        *self = reloaded;
        Ok(())
    }

    /// The settings for a session in that directory. None if its workspace's cannot be read.
    fn settings_at(&self, directory: Option<&Path>) -> Option<&Settings> {
        let known =
            || self.machine.workspaces().into_iter().flatten().map(|root| (root, OnceCell::new())).collect();
        let directory = directory.map(Workspace::in_main_checkout).unwrap_or_default();
        let Some((root, settings)) =
            self.workspaces.get_or_init(known).iter().find(|(root, _)| directory.starts_with(root))
        else {
            return Some(&self.settings);
        };
        let read = || Workspace::config(root, self.user.clone())?.with(self.flags.clone()).settings();
        settings
            .get_or_init(|| {
                read()
                    .inspect_err(|error| warn(format_args!("{error:#}; sessions there are not stopped")))
                    .ok()
            })
            .as_ref()
    }

    fn recall<T: Default + DeserializeOwned>(&self, subject: &str) -> Result<T> {
        let state = self.machine.db().value("SELECT state FROM memory WHERE subject = ?", [subject])?;
        Ok(state.map_or_else(T::default, |Json(state)| state))
    }

    fn remember(&self, subject: &str, state: &impl Serialize) -> Result<()> {
        self.machine.db().run("REPLACE INTO memory VALUES (?, ?)", (subject, Json(state))).map(drop)
    }
}
