//! Knowing a process that cuer started, and its descendants, by their environment.

use serde::{Deserialize, Serialize};

use super::Process;
use super::os::{self, ProcessStat};
use crate::random;

/// A random value in the environment of a process that cuer starts. Descendants inherit it, so they
/// can be found after their parents, or cuer itself, have died.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub(super) value: String,
    /// No process that started before this can bear it.
    since: u64,
}

impl Mark {
    pub(super) const VARIABLE: &str = "CUER_MARK";

    pub fn random() -> Self {
        Self {
            value: random::token(),
            since: os::stat_of(std::process::id()).map_or(0, |own| own.started),
        }
    }

    pub fn is_on(&self, process: &Process) -> bool {
        process.variable(Self::VARIABLE) == Some(&self.value)
    }

    /// The live processes that have it in their environment.
    pub fn bearers(&self) -> Vec<Process> {
        let candidates = os::all_stats()
            .into_iter()
            .filter(|stat| self.may_be_on(stat));
        candidates
            .filter_map(|stat| Process::read(stat.pid))
            .filter(|process| self.is_on(process))
            .collect()
    }

    /// Rules out most processes without reading their environment.
    pub(super) fn may_be_on(&self, stat: &ProcessStat) -> bool {
        stat.started >= self.since
    }
}
