//! Holding sessions to their thresholds, which the user docs call lines, and jobs to their budgets.
//!
//! A guard works with what it has, and says what it lacks. A broken configuration leaves the last
//! good settings in force, a store that cannot be written is worked on as a copy, and each such
//! fault is one alert.

mod ack;
mod attribution;
mod budget;

mod assessment;
mod evidence;
mod faults;
mod hook;
mod last_good;
mod ledger;
mod notify;
mod pass;
mod policy;
mod restart;
mod running;
mod status;
mod stop;
mod store;
mod thresholds;
mod watcher;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

pub use attribution::{Attribution, JobDirectory};
pub use budget::Budget;

pub use hook::HookCall;
pub use pass::LastPass;
pub use running::{RunningJob, Verdict};
pub use status::{Activity, SessionStatus, StatusFilter};
pub use thresholds::{Alert, Breach, Threshold};
pub use watcher::Watcher;

use crate::meter::{Meter, RefreshScope};
use crate::settings::{Config, Layer, Origin, Settings};
use crate::store::{Machine, Workspace};
use faults::Fault;
use store::WatchdogStore;

/// The meter, with the settings that say when spend is too much.
pub struct Watchdog<'a> {
    pub meter: Meter<'a>,
    pub machine: &'a Machine,
    /// The user's, under the flags.
    pub settings: Rc<Settings>,
    user: Config,
    flags: Layer,
    known_workspaces: OnceCell<Vec<PathBuf>>,
    /// By the workspace's root.
    local_settings: RefCell<HashMap<PathBuf, Rc<Settings>>>,
    /// What has been found wanting, and not yet reported.
    faults: RefCell<Vec<Fault>>,
    deliveries: RefCell<notify::Deliveries>,
}

impl<'a> Watchdog<'a> {
    pub fn open(machine: &'a Machine) -> Result<Self> {
        Self::with_flags(machine, Layer::no_flags())
    }

    /// Up to date with the logs of the last day or so.
    pub fn current(machine: &'a Machine) -> Result<Self> {
        let watchdog = Self::open(machine)?;
        watchdog.meter.refresh(&RefreshScope::Recent)?;
        Ok(watchdog)
    }

    pub fn with_flags(machine: &'a Machine, flags: Layer) -> Result<Self> {
        let (layer, fault) = last_good::read(machine, Origin::User, &machine.config_file());
        let user = Config::default().with(layer);
        let settings = user.clone().with(flags.clone()).settings()?;
        let watchdog = Self {
            meter: Meter::new(machine, &settings)?,
            machine,
            settings: Rc::new(settings),
            user,
            flags,
            known_workspaces: OnceCell::new(),
            local_settings: RefCell::default(),
            faults: RefCell::default(),
            deliveries: RefCell::default(),
        };
        if let Some(fault) = fault {
            watchdog.note_fault(fault);
        }
        Ok(watchdog)
    }

    /// What another thread needs to open a watchdog like this one.
    pub fn flags(&self) -> Layer {
        self.flags.clone()
    }

    /// Takes up any change to the configuration.
    pub fn reload(&mut self) -> Result<()> {
        let reloaded = Self::with_flags(self.machine, self.flags())?;
        reloaded.deliveries.swap(&self.deliveries);
        *self = reloaded;
        Ok(())
    }

    /// The configuration that guards obey in the workspace at `root`, or outside any.
    pub fn config_in(&self, root: Option<&Path>) -> Config {
        let Some(root) = root else {
            return self.user.clone();
        };
        let (layer, fault) = last_good::read(
            self.machine,
            Origin::Workspace,
            &Workspace::config_file(root),
        );
        if let Some(fault) = fault {
            self.note_fault(fault);
        }
        self.user.clone().with(layer)
    }

    /// The settings for a session in that directory.
    fn settings_at(&self, directory: Option<&Path>) -> Rc<Settings> {
        let Some(root) = directory.and_then(|directory| self.workspace_of(directory)) else {
            return Rc::clone(&self.settings);
        };
        let read = |root: &PathBuf| {
            let settings = self.config_in(Some(root)).with(self.flags()).settings();
            settings.map_or_else(|_| Rc::clone(&self.settings), Rc::new)
        };
        Rc::clone(
            self.local_settings
                .borrow_mut()
                .entry(root)
                .or_insert_with_key(read),
        )
    }

    /// The nearest workspace that the user has initialised.
    fn workspace_of(&self, directory: &Path) -> Option<PathBuf> {
        let known = self
            .known_workspaces
            .get_or_init(|| self.machine.workspaces().unwrap_or_default());
        if known.is_empty() {
            // The list may have been lost with the store, and a project's higher lines must still
            // hold.
            let is_lost = self.machine.fault().is_some_and(|fault| !fault.has_history);
            return is_lost.then(|| Workspace::locate(directory)).flatten();
        }
        let directory = Workspace::in_main_checkout(directory);
        known
            .iter()
            .find(|root| directory.starts_with(root))
            .cloned()
    }

    /// Reads from the store. If one of its rows is damaged, the answer comes from the recent logs
    /// instead.
    fn read_store<T>(&self, read: impl Fn() -> Result<T>) -> Result<T> {
        let mut is_first_try = true;
        self.machine.persevere(|| {
            if !is_first_try {
                self.meter.refresh(&RefreshScope::Urgent)?;
            }
            is_first_try = false;
            read()
        })
    }

    fn store(&self) -> WatchdogStore<'_> {
        WatchdogStore(self.machine)
    }
}
