//! Taking over from a `cuer run` that was killed.

use anyhow::Result;

use super::branch::Branch;
use crate::queue::{Outcome, Queue, Task};
use crate::store::Sql;
use crate::store::files::Lease;
use crate::watchdog::Watchdog;

/// Ends its agents, then settles each of its tasks: done if the work reached the branch, and otherwise ready.
pub fn recover(queue: &Queue, watchdog: &Watchdog) -> Result<Vec<Task>> {
    let mut abandoned = queue.owned()?;
    abandoned.retain(|task| {
        task.runner
            .as_ref()
            .is_some_and(|lease| !Lease::is_held(&queue.workspace.locks(), lease))
    });
    if abandoned.is_empty() {
        return Ok(abandoned);
    }
    queue.workspace.require_trust(watchdog.machine)?;
    watchdog.keep_jobs()?;
    let branch = Branch::of(queue, watchdog.machine)?;
    let _landing = branch.as_ref().map(Branch::lock).transpose()?;
    let settle = |task: &Task| {
        let Some(mut attempt) = queue
            .attempts(task.id)?
            .pop()
            .filter(|attempt| attempt.ended.is_none() && attempt.number == task.attempts)
        else {
            return Ok(None);
        };
        let landed = branch
            .as_ref()
            .zip(attempt.commit.as_ref())
            .map(|(branch, commit)| branch.git.is_ancestor(commit, &branch.reference()));
        match landed.transpose()? {
            Some(true) => attempt.succeed(),
            _ => attempt.fail(Outcome::Interrupted, "the cuer that ran it died".into()),
        }
        queue.settle(attempt, None, u32::MAX).map(Some)
    };
    abandoned
        .iter()
        .filter_map(|task| queue.workspace.db.write(|| settle(task)).transpose())
        .collect()
}
