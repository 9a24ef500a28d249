//! What every agent on the machine has spent, read from its logs into `meter.db`.
//!
//! - [`ingest`] finds the logs, and has each agent's reader read what is new in them.
//! - [`store`] keeps what was found, and counts each request once.
//! - [`report`] answers questions from the store: usage, sessions, and what jobs have spent.
//! - [`prices`] turns tokens into money, at the moment when a question is asked.
//!
//! `ingest` and `report` use `store` and `prices`, and not each other.

mod ingest;
mod prices;
mod report;
mod roots;
mod store;

use anyhow::Result;

pub use ingest::{Follower, RefreshScope, WriterState, session_paths};
pub use prices::Spend;
pub use report::{Filter, GroupBy, Query, RequestFeed, RequestRecord, Session, UsageRecord};
pub use roots::LogRoot;
pub use store::logs::BlindLog;
pub use store::{Binding, Charged, JobId, JobInfo, JobStart, Revision, Unclaimed};

use crate::settings::{Config, Settings};
use crate::store::{Machine, Sql};

/// The machine's record of spend, with the places that feed it and the prices in force.
///
/// It answers from the store alone. Call [`Meter::refresh`] first to take in what is new.
pub struct Meter<'a> {
    pub machine: &'a Machine,
    pub roots: Vec<LogRoot>,
    prices: prices::Prices,
}

impl<'a> Meter<'a> {
    pub fn new(machine: &'a Machine, settings: &Settings) -> Result<Self> {
        Ok(Self {
            machine,
            roots: roots::all(&machine.env, settings)?,
            prices: prices::Prices::new(&settings.prices),
        })
    }

    /// With the user's configuration.
    pub fn open(machine: &'a Machine) -> Result<Self> {
        Self::new(machine, &Config::of_user(machine)?.settings()?)
    }

    /// Answers all the questions that `work` asks from one view of the store.
    pub fn snapshot<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.machine.db().snapshot(work)
    }
}
