//! The morning after: what each task did, and what it cost.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::Serialize;

use super::branch::Branch;
use crate::git::Git;
use crate::ids::{CommitId, PlanId, TaskId};
use crate::meter::{Meter, Spend};
use crate::queue::{Attempt, Outcome, Queue, Status, Task};
use crate::text::join;

/// A task, what all its attempts have spent, and the result of the last one.
#[derive(Serialize)]
#[serde(tag = "type", rename = "review")]
pub struct ReviewRecord {
    pub id: TaskId,
    pub plan: PlanId,
    pub title: String,
    pub status: Status,
    pub attempts: u32,
    pub outcome: Option<Outcome>,
    pub verified: bool,
    pub reason: Option<String>,
    pub check_output: Option<String>,
    pub commit: Option<CommitId>,
    pub branch: Option<String>,
    #[serde(flatten)]
    pub changes: DiffStat,
    #[serde(flatten)]
    pub spend: Spend,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// The size of a task's changes.
#[derive(Clone, Copy, Default, Serialize)]
pub struct DiffStat {
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
}

/// Reviews every task, or only one, which then comes with its diff.
pub fn review(queue: &Queue, meter: &Meter, only: Option<TaskId>) -> Result<Vec<ReviewRecord>> {
    let spends = meter.spend_by_task(&queue.id)?;
    let tasks = match only {
        Some(id) => vec![queue.task(id)?],
        None => queue.tasks()?,
    };
    let mut reviews = Vec::new();
    let mut commits_by_review = Vec::new();
    for task in tasks {
        let last = match task.attempts {
            0 => None,
            _ => queue.last_attempt(task.id)?,
        };
        commits_by_review.push(commits_to_show(queue, last.as_ref())?);
        let spend = spends.get(&task.id).copied().unwrap_or_default();
        reviews.push(ReviewRecord::new(task, last.as_ref(), spend));
    }

    let all_commits = commits_by_review.concat();
    if !all_commits.is_empty()
        && let Some(Branch { git, .. }) = Branch::of(queue, meter.machine)?
    {
        let numstats = numstats(&git, &all_commits)?;
        for (review, commits) in reviews.iter_mut().zip(&commits_by_review) {
            let own = commits.iter().filter_map(|commit| numstats.get(commit));
            review.changes = DiffStat::of_numstat(&join(own, "\n"));
            if only.is_some() {
                review.diff = Some(show(&git, commits, ["--format=", "--patch"])?);
            }
        }
    }
    Ok(reviews)
}

/// The last attempt's commit, after any that landed before the task was reopened.
fn commits_to_show(queue: &Queue, last: Option<&Attempt>) -> Result<Vec<CommitId>> {
    let Some(last) = last else {
        return Ok(Vec::new());
    };
    let mut commits = match last.number {
        1 => Vec::new(),
        _ => queue.landed_commits(last.task)?,
    };
    commits.extend(last.commit.clone());
    commits.dedup();
    Ok(commits)
}

impl ReviewRecord {
    /// Without what only git knows.
    fn new(task: Task, last: Option<&Attempt>, spend: Spend) -> Self {
        Self {
            id: task.id,
            plan: task.plan,
            title: task.spec.title,
            status: task.status,
            attempts: task.attempts,
            outcome: last.and_then(|last| last.outcome),
            verified: last.is_some_and(|last| last.verified),
            reason: task.reason,
            check_output: last.and_then(|last| last.check_output.clone()),
            commit: last.and_then(|last| last.commit.clone()),
            branch: last.and_then(|last| last.branch.clone()),
            changes: DiffStat::default(),
            spend,
            diff: None,
        }
    }
}

impl DiffStat {
    /// Sums the lines of `git log --numstat`, where a binary file has `-` for its counts.
    fn of_numstat(numstat: &str) -> Self {
        let mut stat = Self::default();
        let mut paths = HashSet::new();
        for line in numstat.lines() {
            if let [insertions, deletions, path] = line.splitn(3, '\t').collect::<Vec<_>>()[..] {
                stat.insertions += insertions.parse().unwrap_or(0);
                stat.deletions += deletions.parse().unwrap_or(0);
                paths.insert(path);
            }
        }
        stat.files = paths.len() as u64;
        stat
    }
}

fn numstats(git: &Git, commits: &[CommitId]) -> Result<HashMap<CommitId, String>> {
    let listing = show(git, commits, ["--format=%x00%H", "--numstat"])?;
    let mut numstats = HashMap::new();
    for entry in listing.split('\0') {
        if let Some((commit, numstat)) = entry.split_once('\n') {
            numstats.insert(commit.parse()?, numstat.to_owned());
        }
    }
    Ok(numstats)
}

/// What one `git log` says of all the commits that the repository still has.
fn show(git: &Git, commits: &[CommitId], format: [&str; 2]) -> Result<String> {
    let log = [
        "log",
        "--no-walk=unsorted",
        "--ignore-missing",
        "--no-color",
        "--no-ext-diff",
        "--no-show-signature",
        "--stdin",
    ];
    let input = join(commits, "\n");
    let output = git.feed(log.into_iter().chain(format), input.as_bytes())?;
    Ok(String::from_utf8_lossy(&output).into_owned())
}
