//! Taking a plan's work into the user's branch.

use anyhow::{Result, bail};
use serde_json::json;

use super::branch::Branch;
use super::worktree::{Combined, Worktree};
use crate::error::Failure;
use crate::events::{Event, EventKind, EventRecord, Journal};
use crate::git::Git;
use crate::ids::CommitId;
use crate::platform::output_of;
use crate::queue::Queue;
use crate::store::Machine;
use crate::store::files::Lease;

/// Merges the plan's branch into the one that is checked out. The merge is made in a worktree, and
/// the user's checkout only moves forward to it, so a conflict leaves the checkout alone.
pub fn accept(queue: &Queue, machine: &Machine) -> Result<EventRecord> {
    let Some(branch) = Branch::of(queue, machine)? else {
        bail!("this workspace is not in git, so its work is already in place")
    };
    let Branch { git, name, .. } = &branch;
    let tip = branch.tip()?;
    let head = git.head()?;
    let current = git.text(["rev-parse", "--abbrev-ref", "HEAD"])?;

    let merged = if git.is_ancestor(&tip, head.as_str())? {
        head
    } else if git.is_ancestor(&head, tip.as_str())? {
        tip
    } else {
        let lease = Lease::take(&queue.workspace.locks())?;
        let mut worktree = Worktree::new(&branch, &lease, 0);
        worktree.reset(&head)?;
        match worktree.merge(&tip, &format!("Merge branch '{name}'"))? {
            Combined::Clean(merged) => merged,
            Combined::Conflict { files } => {
                let message =
                    format!("{name} conflicts with {current} in {files}; nothing was changed");
                bail!(Failure::new(message).hint(format!("resolve it with: git merge {name}")));
            }
        }
    };
    fast_forward(git, &merged)?;

    let message = format!("{name} is merged into {current}");
    let event = Event::new(EventKind::PlanAccepted, message)
        .with(json!({ "plan": queue.id, "commit": merged }));
    Journal::append(queue.workspace, &event)?;
    Ok(event.into_record(&machine.id()?))
}

/// This changes the user's own checkout, so their hooks run.
fn fast_forward(git: &Git, commit: &CommitId) -> Result<()> {
    let mut merge = git.command([
        "merge",
        "--quiet",
        "--ff-only",
        "--no-autostash",
        "--no-overwrite-ignore",
        commit.as_str(),
    ]);
    if let Err(error) = output_of(&mut merge) {
        bail!(
            Failure::new(format!("nothing was changed: {error}"))
                .hint("commit or stash your uncommitted work, and try again")
        );
    }
    Ok(())
}
