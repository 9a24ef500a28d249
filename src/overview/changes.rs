//! Knowing when a live view is out of date.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::meter::{Follower, Meter};
use crate::store::{StoreVersion, Workspace};

/// How often the stores are asked whether another process has written to them.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Changes are told no more often than this, so that many busy agents cost no more than one.
const SHORTEST_GAP: Duration = Duration::from_millis(400);
/// Nor less often: time alone ends an ack or a day, and an agent that exits writes nothing.
const LONGEST_GAP: Duration = Duration::from_secs(15);
/// How often logs are looked for that file events have missed.
const SCAN_INTERVAL: Duration = Duration::from_secs(10);

/// Follows the agents' logs and the stores for the dashboard and the page.
pub struct ChangeWatcher {
    follower: Follower,
    /// Of the stores, when a change was last told. Empty before the first.
    versions: Vec<StoreVersion>,
    last_told: Instant,
}

impl ChangeWatcher {
    pub fn new() -> Self {
        Self {
            follower: Follower::new(SCAN_INTERVAL),
            versions: Vec::new(),
            last_told: Instant::now(),
        }
    }

    /// Ends a wait from another thread.
    pub fn waker(&self) -> impl Fn() + Send + Sync + use<> {
        self.follower.waker()
    }

    /// Waits briefly, reads what the logs have gained, and tells whether to look again. The first
    /// call says yes.
    pub fn poll(&mut self, meter: &Meter, workspace: Option<&Workspace>) -> Result<bool> {
        let rest_of_gap = SHORTEST_GAP.checked_sub(self.last_told.elapsed());
        self.follower
            .follow(meter, rest_of_gap.unwrap_or(POLL_INTERVAL))?;
        let is_first = self.versions.is_empty();
        if !is_first && self.last_told.elapsed() < SHORTEST_GAP {
            return Ok(false);
        }
        let mut versions = vec![meter.machine.version()?];
        if let Some(workspace) = workspace {
            versions.push(workspace.version()?);
        }
        if versions == self.versions && self.last_told.elapsed() < LONGEST_GAP {
            return Ok(false);
        }
        self.versions = versions;
        self.last_told = Instant::now();
        Ok(true)
    }
}
