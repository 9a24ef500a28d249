//! The ledger and a workspace's events, as one stream.

use anyhow::Result;

use crate::store::{Machine, Workspace};
use crate::units::Time;
use crate::watchdog::{Event, Journal};

/// A place in both the ledger and a workspace's events.
#[derive(Default)]
pub struct Cursor([i64; 2]);

impl Cursor {
    /// Those that it has not given yet, oldest first; at most the last `limit`.
    pub fn next(
        &mut self,
        machine: &Machine,
        workspace: Option<&Workspace>,
        since: Time,
        limit: Option<u32>,
    ) -> Result<Vec<Event>> {
        let (machine_id, mut events) = (machine.id()?, Vec::new());
        for (db, after) in std::iter::once(machine.db())
            .chain(workspace.map(|workspace| workspace.db.clone()))
            .zip(&mut self.0)
        {
            events.extend(Journal(&db).read(&machine_id, since, after, limit)?);
        }
        events.sort_by_key(|event| event.at);
        Ok(events.split_off(limit.map_or(0, |limit| events.len().saturating_sub(limit as usize))))
    }
}
