//! Knowing when a live view is out of date.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::meter::{Follower, Meter};
use crate::store::{Sql, Workspace};

/// How often the stores are asked whether another process has written to them.
const POLL: Duration = Duration::from_millis(250);
/// Many busy agents cost no more looks than one.
const SHORTEST_BEAT: Duration = Duration::from_millis(400);
/// How often logs are looked for that file events have missed.
const SCAN: Duration = Duration::from_secs(10);
/// Time alone ends an ack or a day, and an agent that exits writes nothing.
const STALE: Duration = Duration::from_secs(15);

pub struct ChangeWatcher {
    follower: Follower,
    versions: Vec<(Option<i64>, u64)>,
    last_beat: Instant,
}

impl ChangeWatcher {
    pub fn new() -> Self {
        Self {
            follower: Follower::new(SCAN),
            versions: Vec::new(),
            last_beat: Instant::now(),
        }
    }

    /// Ends a wait from another thread.
    pub fn waker(&self) -> impl Fn() + Send + Sync + use<> {
        self.follower.waker()
    }

    /// Waits briefly, reads what the logs have gained, and tells whether to look again. The first call says yes.
    pub fn beat(&mut self, meter: &Meter, workspace: Option<&Workspace>) -> Result<bool> {
        let rest = SHORTEST_BEAT.checked_sub(self.last_beat.elapsed());
        self.follower.follow(meter, rest.unwrap_or(POLL))?;
        if self.last_beat.elapsed() < SHORTEST_BEAT && !self.versions.is_empty() {
            return Ok(false);
        }
        let stores = std::iter::once(meter.machine.db())
            .chain(workspace.map(|workspace| workspace.db.clone()));
        let versions = stores
            .map(|db| Ok((db.value("PRAGMA data_version", [])?, db.total_changes())))
            .collect::<Result<_>>()?;
        let is_due = self.versions != versions || self.last_beat.elapsed() >= STALE;
        if is_due {
            (self.versions, self.last_beat) = (versions, Instant::now());
        }
        Ok(is_due)
    }
}
