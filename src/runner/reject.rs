//! Sending finished work back.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::branch::Branch;
use super::worktree::Worktree;
use crate::error::Failure;
use crate::queue::{Queue, Status, StatusReport, Task, TaskId, Trigger};
use crate::store::files::Lease;
use crate::store::{Machine, Sql};

/// Reverts a task, and all that was built on it, and queues them again.
pub fn reject(queue: &Queue, machine: &Machine, id: TaskId, reason: &str) -> Result<Vec<Task>> {
    let (branch, lease) = (
        Branch::of(queue, machine)?,
        Lease::take(&queue.workspace.locks())?,
    );
    let lock = branch.as_ref().map(Branch::lock).transpose()?;
    let affected = || {
        let tasks = queue
            .graph()?
            .downstream(id)
            .into_iter()
            .rev()
            .map(|id| queue.task(id))
            .collect::<Result<Vec<_>>>()?;
        if let Some(task) = tasks.iter().find(|task| task.status == Status::Running) {
            bail!(
                Failure::new(format!("{} is running", task.id))
                    .hint("wait for it, or stop the run")
            );
        }
        Ok(tasks
            .into_iter()
            .filter(|task| task.status == Status::Done)
            .map(|task| task.id)
            .collect::<Vec<_>>())
    };
    let status = queue.task(id)?.status;
    if status != Status::Done {
        bail!(
            Failure::new(format!(
                "{id} is {status}; only a task that is done can be rejected"
            ))
            .hint(format!(
                "to try it again: cuer update-task --task {id} --status ready"
            ))
        );
    }
    let done = affected()?;
    let reverted = branch
        .as_ref()
        .map(|branch| {
            revert(
                queue,
                branch,
                &lease,
                &done,
                &format!("Reject {id}\n\n{reason}\n"),
            )
        })
        .transpose()?;
    queue.workspace.db.write(|| {
        ensure!(affected()? == done, "the plan changed meanwhile; try again");
        for &task in &done {
            let reason = if task == id {
                reason.to_owned()
            } else {
                format!("{id}, which it builds on, was rejected: {reason}")
            };
            queue.report(
                task,
                &StatusReport::new(Status::Ready, Trigger::Review, Some(reason)),
            )?;
        }
        if let (Some(branch), Some(lock), Some(Some((tip, commit)))) = (&branch, &lock, &reverted) {
            branch.advance(lock, tip, commit)?;
        }
        done.iter().rev().map(|id| queue.task(*id)).collect()
    })
}

/// Returns the tip, and a commit on it that undoes the tasks' work, if any of that is on the branch.
fn revert(
    queue: &Queue,
    branch: &Branch,
    lease: &Lease,
    tasks: &[TaskId],
    message: &str,
) -> Result<Option<(String, String)>> {
    let Some(tip) = branch.git.commit_of(&branch.reference())? else {
        return Ok(None);
    };
    let mut landed = HashSet::new();
    for &task in tasks {
        let artifacts = queue.artifacts(Some(task), u32::MAX)?.into_iter();
        landed.extend(
            artifacts
                .take_while(|artifact| artifact.source != Trigger::Review)
                .filter_map(|artifact| artifact.commit),
        );
    }
    let history = branch.git.text(["rev-list", "--topo-order", &tip])?;
    let commits: Vec<_> = history
        .lines()
        .filter(|commit| landed.contains(*commit))
        .collect();
    if commits.is_empty() {
        return Ok(None);
    }
    let mut worktree = Worktree::new(branch, lease, 0);
    worktree.reset(&tip)?;
    let conflict = |files| {
        Failure::new(format!(
            "later work has changed the same lines, in {files}; nothing was changed"
        ))
        .hint("reject that task first")
    };
    worktree
        .combine(&[&["revert", "--no-commit"], &commits[..]].concat())?
        .map_err(conflict)?;
    Ok(Some((tip, worktree.commit_index(message)?)))
}
