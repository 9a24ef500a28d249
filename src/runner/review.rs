//! The morning after: what each task did, and what it cost.

use std::collections::HashMap;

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

/// The size of a commit.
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
    for task in tasks {
        let last = match task.attempts {
            0 => None,
            _ => queue.last_attempt(task.id)?,
        };
        let spend = spends.get(&task.id).copied().unwrap_or_default();
        reviews.push(ReviewRecord::new(task, last.as_ref(), spend));
    }

    let commits: Vec<_> = reviews
        .iter()
        .filter_map(|review| review.commit.clone())
        .collect();
    if !commits.is_empty()
        && let Some(Branch { git, .. }) = Branch::of(queue, meter.machine)?
    {
        let stats = diff_stats(&git, &commits)?;
        for review in &mut reviews {
            let stat = review.commit.as_ref().and_then(|commit| stats.get(commit));
            review.changes = stat.copied().unwrap_or_default();
            if only.is_some() {
                review.diff = Some(show(&git, &commits, ["--format=", "--patch"])?);
            }
        }
    }
    Ok(reviews)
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
        for line in numstat.lines().filter(|line| !line.is_empty()) {
            let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
            stat.files += 1;
            stat.insertions += counts.next().unwrap_or(0);
            stat.deletions += counts.next().unwrap_or(0);
        }
        stat
    }
}

fn diff_stats(git: &Git, commits: &[CommitId]) -> Result<HashMap<CommitId, DiffStat>> {
    let listing = show(git, commits, ["--format=%x00%H", "--numstat"])?;
    let mut stats = HashMap::new();
    for entry in listing.split('\0') {
        if let Some((commit, numstat)) = entry.split_once('\n') {
            stats.insert(commit.parse()?, DiffStat::of_numstat(numstat));
        }
    }
    Ok(stats)
}

/// What one `git log` says of all the commits that the repository still has.
fn show(git: &Git, commits: &[CommitId], format: [&str; 2]) -> Result<String> {
    let log = [
        "log",
        "--no-walk",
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
