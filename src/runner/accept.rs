//! Taking a plan's work into the user's branch.

use anyhow::{Result, bail};

use super::branch::Branch;
use super::worktree::Worktree;
use crate::error::Failure;
use crate::events::{Event, EventKind, EventRecord, Journal};
use crate::platform::output_of;
use crate::queue::Queue;
use crate::store::Machine;
use crate::store::files::Lease;

/// The merge is made aside, so a conflict leaves the user's checkout alone.
pub fn accept(queue: &Queue, machine: &Machine) -> Result<EventRecord> {
    let Some(branch) = Branch::of(queue, machine)? else {
        bail!("this workspace is not in git, so its work is already in place")
    };
    let (git, name, tip) = (&branch.git, &branch.name, branch.tip()?);
    let (head, current) = (
        git.text(["rev-parse", "HEAD"])?,
        git.text(["rev-parse", "--abbrev-ref", "HEAD"])?,
    );
    let merged = if git.is_ancestor(&tip, &head)? {
        head
    } else if git.is_ancestor(&head, &tip)? {
        tip
    } else {
        let lease = Lease::take(&queue.workspace.locks())?;
        let mut worktree = Worktree::new(&branch, &lease, 0);
        worktree.reset(&head)?;
        let merged = worktree.combine(&[
            "merge",
            "--no-ff",
            "--no-verify",
            "-m",
            &format!("Merge branch '{name}'"),
            &tip,
        ])?;
        merged.map_err(|files| {
            Failure::new(format!(
                "{name} conflicts with {current} in {files}; nothing was changed"
            ))
            .hint(format!("resolve it with: git merge {name}"))
        })?
    };
    let forward = output_of(&mut git.command([
        "merge",
        "--quiet",
        "--ff-only",
        "--no-autostash",
        "--no-overwrite-ignore",
        &merged,
    ]));
    forward.map_err(|error| {
        Failure::new(format!("nothing was changed: {error}"))
            .hint("commit or stash your uncommitted work, and try again")
    })?;
    let event = Event::new(
        EventKind::PlanAccepted,
        format!("{name} is merged into {current}"),
    );
    let event = event.with(serde_json::json!({ "plan": queue.id, "commit": merged }));
    Journal::append(queue.workspace, &event)?;
    Ok(event.into_record(&machine.id()?))
}
