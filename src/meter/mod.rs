//! What every agent on the machine has spent, read from its logs into `meter.db`.

mod blindness;
mod bundle;
mod directory;
mod discover;
mod follow;
mod index;
mod jobs;
mod lines;
mod links;
mod outdated;
mod prices;
mod query;
mod read;
mod refresh;
mod report;
mod reported;
mod rollup;
mod sessions;
mod spend;
mod stale;
mod tail;
mod tally;

use anyhow::Result;

pub use discover::{LogRoot, RefreshScope, session_paths};
pub use follow::Follower;
pub use jobs::{Binding, Charged, JobId, JobInfo, JobStart, Unclaimed};
pub use query::{Filter, Group, Query};
pub use report::UsageRecord;
pub use reported::Writer;
pub use sessions::{BlindLog, Session};
pub use spend::Spend;
pub use tail::{RequestFeed, RequestRecord};

use crate::settings::{Config, Settings};
use crate::store::Machine;

pub struct Meter<'a> {
    pub machine: &'a Machine,
    pub roots: Vec<LogRoot>,
    prices: prices::Prices,
}

impl<'a> Meter<'a> {
    pub fn new(machine: &'a Machine, settings: &Settings) -> Result<Self> {
        let roots = discover::sources(&machine.env, settings)?;
        Ok(Self {
            machine,
            roots,
            prices: prices::Prices::new(&settings.prices),
        })
    }

    /// With the user's configuration.
    pub fn open(machine: &'a Machine) -> Result<Self> {
        Self::new(machine, &Config::of_user(machine)?.settings()?)
    }

    /// Up to date with the logs of the last day or so.
    pub fn current(machine: &'a Machine) -> Result<Self> {
        let meter = Self::open(machine)?;
        meter.refresh(&RefreshScope::Recent).map(|()| meter)
    }
}
