//! Sending finished work back.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::branch::Branch;
use super::worktree::{Combined, Worktree};
use crate::error::Failure;
use crate::ids::{CommitId, TaskId};
use crate::queue::{Queue, Status, Task};
use crate::store::Machine;
use crate::store::files::Lease;

/// A commit that undoes some tasks' work, and is not on the branch yet.
struct Revert {
    tip: CommitId,
    commit: CommitId,
}

/// Reverts a task, and all that was built on it, and queues them again.
pub fn reject(queue: &Queue, machine: &Machine, id: TaskId, reason: &str) -> Result<Vec<Task>> {
    let Some(branch) = Branch::of(queue, machine)? else {
        // Outside git, the work stays where it is.
        return queue.reopen(id, &tasks_to_reopen(queue, id)?, reason, || Ok(()));
    };
    let lease = Lease::take(&queue.workspace.locks())?;
    let lock = branch.lock()?;
    let tasks = tasks_to_reopen(queue, id)?;
    let message = format!("Reject {id}\n\n{reason}\n");
    let revert = revert(&branch, &lease, &queue.commits_of(&tasks)?, &message)?;
    queue.reopen(id, &tasks, reason, || match &revert {
        Some(Revert { tip, commit }) => branch.advance(&lock, Some(tip), commit),
        None => Ok(()),
    })
}

fn tasks_to_reopen(queue: &Queue, id: TaskId) -> Result<Vec<TaskId>> {
    let status = queue.task(id)?.status;
    if status != Status::Done {
        let message = format!("{id} is {status}; only a task that is done can be rejected");
        let hint = format!("to try it again: cuer update-task --task {id} --status ready");
        bail!(Failure::new(message).hint(hint));
    }
    queue.done_downstream(id)
}

/// `None` if none of the commits is on the branch.
fn revert(
    branch: &Branch,
    lease: &Lease,
    commits: &HashSet<CommitId>,
    message: &str,
) -> Result<Option<Revert>> {
    let Some(tip) = branch.find_tip()? else {
        return Ok(None);
    };
    let mut newest_first = branch.git.history(&tip)?;
    newest_first.retain(|commit| commits.contains(commit));
    if newest_first.is_empty() {
        return Ok(None);
    }
    let mut worktree = Worktree::new(branch, lease, 0);
    worktree.reset(&tip)?;
    match worktree.revert(&newest_first, message)? {
        Combined::Clean(commit) => Ok(Some(Revert { tip, commit })),
        Combined::Conflict { files } => {
            let message =
                format!("later work has changed the same lines, in {files}; nothing was changed");
            bail!(Failure::new(message).hint("reject that task first"))
        }
    }
}
