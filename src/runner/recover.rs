//! Taking over from a `cuer run` that was killed.
//!
//! A run marks each task that it claims with its lease, a file lock that ends with the process
//! however that ends. A task whose lease nobody holds has been abandoned, and any run may settle
//! it. The dead run's agents are ended first, so that two never work on one task. Then the branch
//! tells what became of the attempt: `attempt::land` says why it can be trusted to.

use anyhow::Result;

use super::branch::Branch;
use crate::ids::CommitId;
use crate::queue::{Queue, Task};
use crate::store::files::Lease;
use crate::watchdog::Watchdog;

/// Settles each abandoned task: as done if its work reached the branch, and otherwise as ready.
pub fn recover(queue: &Queue, watchdog: &Watchdog) -> Result<Vec<Task>> {
    let abandoned = abandoned_tasks(queue)?;
    if abandoned.is_empty() {
        return Ok(Vec::new());
    }
    queue.workspace.require_trust(watchdog.machine)?;
    watchdog.keep_jobs()?;

    let branch = Branch::of(queue, watchdog.machine)?;
    let _lock = branch.as_ref().map(Branch::lock).transpose()?;
    let has_landed = |commit: &CommitId| match &branch {
        Some(branch) => branch.contains(commit),
        None => Ok(false),
    };
    let mut settled = Vec::new();
    for task in abandoned {
        if let Some(task) = queue.settle_abandoned(&task, has_landed)? {
            settled.push(task);
        }
    }
    Ok(settled)
}

fn abandoned_tasks(queue: &Queue) -> Result<Vec<Task>> {
    let locks = queue.workspace.locks();
    let mut abandoned = Vec::new();
    for task in queue.tasks_with_runner()? {
        if let Some(lease) = &task.runner
            && !Lease::is_held(&locks, lease)
        {
            abandoned.push(task);
        }
    }
    Ok(abandoned)
}
