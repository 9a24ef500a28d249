//! Knowing a process that cuer started, and its descendants, by their environment.

use serde::{Deserialize, Serialize};

use super::Process;
use super::os::{self, Kin};
use crate::random;

/// A random value in the environment of a process that cuer starts. Descendants inherit it, so they can be
/// found after their parents, or cuer itself, have died.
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
            since: os::kin(std::process::id()).map_or(0, |own| own.started),
        }
    }

    pub fn is_on(&self, process: &Process) -> bool {
        process.variable(Self::VARIABLE) == Some(&self.value)
    }

    /// Rules out most processes without reading their environment.
    pub(super) fn may_be_on(&self, kin: &Kin) -> bool {
        kin.started >= self.since
    }
}
