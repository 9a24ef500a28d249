//! The order in which tasks are started.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::{Queue, Status};
use crate::ids::TaskId;
use crate::store::Sql;

/// The index `task_status` has this order too, so the first ready task is found without a sort.
const BY_PRIORITY: &str = "ORDER BY priority, id";

/// Which of several ready tasks starts first.
///
/// Tasks go by priority, and then by id. When several can run at once, the task with the longest
/// chain of others waiting for it comes before all that, since that chain decides when the plan
/// can end. The default is the order for one task at a time.
#[derive(Default)]
pub struct TaskOrder {
    /// Empty where chains do not count.
    chains: BTreeMap<TaskId, usize>,
}

impl TaskOrder {
    /// The order for a run with that many agents at once.
    pub fn for_jobs(queue: &Queue, jobs: usize) -> Result<Self> {
        if jobs <= 1 {
            return Ok(Self::default());
        }
        Ok(Self {
            chains: queue.graph()?.chains(),
        })
    }

    /// Every task of the plan, whatever its status, in this order.
    pub fn all(&self, queue: &Queue) -> Result<Vec<TaskId>> {
        let sql = format!("SELECT id FROM task WHERE plan = ? {BY_PRIORITY}");
        let mut ids = queue.db.values(&sql, [queue.number])?;
        ids.sort_by_cached_key(|id| self.rank(*id));
        Ok(ids)
    }

    /// The first task that can be claimed now.
    pub(super) fn first_ready(&self, queue: &Queue) -> Result<Option<TaskId>> {
        let limit = self.chains.is_empty().then_some(1);
        let ready = queue.ids_in(Status::Ready, limit)?;
        Ok(ready.into_iter().min_by_key(|id| self.rank(*id)))
    }

    /// Lower goes first. Tasks of the same rank stay in the order of their priorities.
    fn rank(&self, id: TaskId) -> Reverse<Option<usize>> {
        Reverse(self.chains.get(&id).copied())
    }
}

impl Queue<'_> {
    /// The tasks with that status, by priority. One that was put back while its runner is still
    /// stopping the agent does not yet count as ready.
    pub fn ids_in(&self, status: Status, limit: Option<u32>) -> Result<Vec<TaskId>> {
        let sql = format!(
            "SELECT id FROM task
             WHERE plan = ? AND status = ? AND (status != 'ready' OR runner IS NULL)
             {BY_PRIORITY} LIMIT coalesce(?, -1)"
        );
        self.db.values(&sql, (self.number, status, limit))
    }
}
