//! The morning after: what was done, and taking it or sending it back.

use std::collections::HashMap;

use anyhow::{Result, bail};
use serde::Serialize;

use super::branch::Branch;
use super::worktree::Worktree;
use crate::error::Failure;
use crate::git::output_of;
use crate::meter::{Meter, Spend};
use crate::queue::{self, Attempt, Outcome, Queue, Status, Task, TaskId, Trigger, Update};
use crate::store::files::Lease;
use crate::store::{Machine, Sql};
use crate::text::join;
use crate::watchdog::Event;

#[derive(Serialize)]
#[serde(tag = "type", rename = "review")]
pub struct Review {
    pub id: TaskId,
    pub plan: String,
    pub title: String,
    pub status: Status,
    pub attempts: u32,
    /// These are of its last attempt.
    pub outcome: Option<Outcome>,
    pub verified: bool,
    pub reason: Option<String>,
    pub check_output: Option<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    #[serde(flatten)]
    pub changes: Changes,
    #[serde(flatten)]
    pub spend: Spend,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Changes {
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
}

/// Of every task, or of one with its diff.
pub fn review(queue: &Queue, meter: &Meter, only: Option<TaskId>) -> Result<Vec<Review>> {
    let (spends, mut reviews) = (meter.spend_by_task(&queue.id)?, Vec::new());
    for task in only.map_or_else(|| queue.tasks(), |id| Ok(vec![queue.task(id)?]))? {
        let last = if task.attempts > 0 { queue.attempts(task.id)?.pop() } else { None };
        let field = |get: fn(&Attempt) -> &Option<String>| last.as_ref().and_then(|last| get(last).clone());
        reviews.push(Review {
            outcome: last.as_ref().and_then(|last| last.outcome),
            verified: last.as_ref().is_some_and(|last| last.verified),
            check_output: field(|last| &last.check_output),
            commit: field(|last| &last.commit),
            branch: field(|last| &last.branch),
            changes: Changes::default(),
            spend: spends.get(&task.id.to_string()).copied().unwrap_or_default(),
            diff: None,
            id: task.id,
            plan: task.plan,
            title: task.spec.title,
            status: task.status,
            attempts: task.attempts,
            reason: task.reason,
        });
    }
    let commits = join(
        reviews.iter().filter_map(|review| review.commit.as_ref()).filter(|commit| is_hash(commit)),
        "\n",
    );
    let Some(Branch { git, .. }) = Branch::of(queue, meter.machine)?.filter(|_| !commits.is_empty()) else {
        return Ok(reviews);
    };
    let show = |format: &[&str]| {
        let log = [
            "log",
            "--no-walk",
            "--ignore-missing",
            "--no-color",
            "--no-ext-diff",
            "--no-show-signature",
            "--stdin",
        ];
        anyhow::Ok(
            String::from_utf8_lossy(&git.feed([&log, format].concat(), commits.as_bytes())?).into_owned(),
        )
    };
    let statistics = show(&["--format=%x00%H", "--numstat"])?;
    let changes: HashMap<_, _> = statistics
        .split('\0')
        .filter_map(|entry| entry.split_once('\n'))
        .map(|(commit, files)| (commit, sum(files)))
        .collect();
    for review in &mut reviews {
        review.changes =
            review.commit.as_deref().and_then(|commit| changes.get(commit)).copied().unwrap_or_default();
        review.diff = only.map(|_| show(&["--format=", "--patch"])).transpose()?;
    }
    Ok(reviews)
}

/// A store can be a stranger's, and git would take anything else for an option.
fn is_hash(commit: &str) -> bool {
    commit.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn sum(numstat: &str) -> Changes {
    let mut changes = Changes::default();
    for line in numstat.lines().filter(|line| !line.is_empty()) {
        let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
        changes.files += 1;
        changes.insertions += counts.next().unwrap_or(0);
        changes.deletions += counts.next().unwrap_or(0);
    }
    changes
}

/// Merges the plan's branch into the user's. The merge is made aside, so a conflict leaves their checkout alone.
pub fn accept(queue: &Queue, machine: &Machine) -> Result<Event> {
    let Some(branch) = Branch::of(queue, machine)? else {
        bail!("this workspace is not in git, so its work is already in place")
    };
    let (git, name, tip) = (&branch.git, &branch.name, branch.tip()?);
    let (head, current) =
        (git.text(["rev-parse", "HEAD"])?, git.text(["rev-parse", "--abbrev-ref", "HEAD"])?);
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
            Failure::new(format!("{name} conflicts with {current} in {files}; nothing was changed"))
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
    let event = Event::new("plan.accepted", None, format!("{name} is merged into {current}"));
    let event = event.with(serde_json::json!({ "plan": queue.id, "commit": merged }));
    queue::note(queue.workspace, event.clone())?;
    Ok(Event { machine_id: machine.id()?, ..event })
}

/// Reverts a task, and all that was built on it, and queues them again.
pub fn reject(queue: &Queue, machine: &Machine, id: TaskId, reason: &str) -> Result<Vec<Task>> {
    let (branch, lease) = (Branch::of(queue, machine)?, Lease::take(&queue.workspace.locks())?);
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
            bail!(Failure::new(format!("{} is running", task.id)).hint("wait for it, or stop the run"));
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
            Failure::new(format!("{id} is {status}; only a task that is done can be rejected"))
                .hint(format!("to try it again: cuer update-task --task {id} --status ready"))
        );
    }
    let done = affected()?;
    let reverted = branch
        .as_ref()
        .map(|branch| revert(queue, branch, &lease, &done, &format!("Reject {id}\n\n{reason}\n")))
        .transpose()?;
    queue.workspace.db.write(|| {
        anyhow::ensure!(affected()? == done, "the plan changed meanwhile; try again");
        for &task in &done {
            let reason = if task == id {
                reason.to_owned()
            } else {
                format!("{id}, which it builds on, was rejected: {reason}")
            };
            queue.report(task, &Update::new(Status::Ready, Trigger::Review, Some(reason)))?;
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
    let Some(tip) = branch.git.commit_of(&branch.reference())? else { return Ok(None) };
    let mut landed = std::collections::HashSet::new();
    for &task in tasks {
        let artifacts = queue.artifacts(Some(task), u32::MAX)?.into_iter();
        landed.extend(
            artifacts
                .take_while(|artifact| artifact.source != Trigger::Review)
                .filter_map(|artifact| artifact.commit),
        );
    }
    let history = branch.git.text(["rev-list", "--topo-order", &tip])?;
    let commits: Vec<_> = history.lines().filter(|commit| landed.contains(*commit)).collect();
    if commits.is_empty() {
        return Ok(None);
    }
    let mut worktree = Worktree::new(branch, lease, 0);
    worktree.reset(&tip)?;
    let conflict = |files| {
        Failure::new(format!("later work has changed the same lines, in {files}; nothing was changed"))
            .hint("reject that task first")
    };
    worktree.combine(&[&["revert", "--no-commit"], &commits[..]].concat())?.map_err(conflict)?;
    Ok(Some((tip, worktree.commit_index(message)?)))
}
