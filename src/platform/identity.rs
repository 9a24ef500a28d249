//! A name for a process that no later process can take over.

use serde::{Deserialize, Serialize};

use super::{Process, os};

/// A pid with the start time, boot and PID namespace that make it unique.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub pid: u32,
    /// In the system's own units, which only say which of two processes is older.
    pub started: u64,
    boot: String,
    namespace: String,
}

impl Identity {
    /// None if no live process has that pid.
    pub fn of(pid: u32) -> Option<Self> {
        os::stat_of(pid).as_ref().map(Self::of_stat)
    }

    pub(super) fn of_stat(stat: &os::ProcessStat) -> Self {
        let (boot, namespace) = os::epoch().clone();
        Self {
            pid: stat.pid,
            started: stat.started,
            boot,
            namespace,
        }
    }

    /// As by Ctrl-Z.
    pub fn is_suspended(&self) -> bool {
        self.is_alive() && Process::read(self.pid).is_some_and(|process| process.is_suspended)
    }

    pub fn is_alive(&self) -> bool {
        Self::of(self.pid).as_ref() == Some(self)
    }
}
