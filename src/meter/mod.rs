//! What every agent on the machine has spent, read from its logs into `meter.db`.

mod bundle;
mod directory;
mod discover;
mod follow;
mod index;
mod jobs;
mod lines;
mod prices;
mod read;
mod refresh;
mod report;
mod reported;
mod rollup;
mod sessions;
mod spend;
mod tail;
mod tally;

use anyhow::Result;

pub use discover::{Reach, Source};
pub use follow::Follower;
pub use jobs::{Charged, Job, JobId};
pub use report::{Group, Query, Usage};
pub use sessions::Session;
pub use spend::Spend;
pub use tail::{Landed, Tail};

use crate::store::Machine;
use crate::store::config::Settings;

pub struct Meter<'a> {
    pub machine: &'a Machine,
    pub sources: Vec<Source>,
    prices: prices::Prices,
}

impl<'a> Meter<'a> {
    pub fn new(machine: &'a Machine, settings: &Settings) -> Result<Self> {
        let sources = discover::sources(&machine.env, settings)?;
        Ok(Self { machine, sources, prices: prices::Prices::new(&settings.prices) })
    }

    /// With the user's configuration.
    pub fn open(machine: &'a Machine) -> Result<Self> {
        Self::new(machine, &machine.config()?.settings()?)
    }
}
