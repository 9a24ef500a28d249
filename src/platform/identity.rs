//! A name for a process that no later process can take over.

use serde::{Deserialize, Serialize};

use super::{Process, os};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub pid: u32,
    pub started: u64,
    boot: String,
    namespace: String,
}

impl Identity {
    /// None if no live process has that pid.
    pub fn of(pid: u32) -> Option<Self> {
        os::kin(pid).as_ref().map(Self::of_kin)
    }

    pub(super) fn of_kin(kin: &os::Kin) -> Self {
        let (boot, namespace) = os::epoch().clone();
        Self {
            pid: kin.pid,
            started: kin.started,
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
