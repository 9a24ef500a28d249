//! The morning after: what each task did, and what it cost.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::branch::Branch;
use crate::ids::PlanId;
use crate::meter::{Meter, Spend};
use crate::queue::{Attempt, Outcome, Queue, Status, TaskId};
use crate::text::join;

#[derive(Serialize)]
#[serde(tag = "type", rename = "review")]
pub struct Review {
    pub id: TaskId,
    pub plan: PlanId,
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
        let last = if task.attempts > 0 {
            queue.attempts(task.id)?.pop()
        } else {
            None
        };
        let field =
            |get: fn(&Attempt) -> &Option<String>| last.as_ref().and_then(|last| get(last).clone());
        reviews.push(Review {
            outcome: last.as_ref().and_then(|last| last.outcome),
            verified: last.as_ref().is_some_and(|last| last.verified),
            check_output: field(|last| &last.check_output),
            commit: field(|last| &last.commit),
            branch: field(|last| &last.branch),
            changes: Changes::default(),
            spend: spends.get(&task.id).copied().unwrap_or_default(),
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
        reviews
            .iter()
            .filter_map(|review| review.commit.as_ref())
            .filter(|commit| is_hash(commit)),
        "\n",
    );
    let Some(Branch { git, .. }) =
        Branch::of(queue, meter.machine)?.filter(|_| !commits.is_empty())
    else {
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
            String::from_utf8_lossy(&git.feed([&log, format].concat(), commits.as_bytes())?)
                .into_owned(),
        )
    };
    let statistics = show(&["--format=%x00%H", "--numstat"])?;
    let changes: HashMap<_, _> = statistics
        .split('\0')
        .filter_map(|entry| entry.split_once('\n'))
        .map(|(commit, files)| (commit, sum(files)))
        .collect();
    for review in &mut reviews {
        review.changes = review
            .commit
            .as_deref()
            .and_then(|commit| changes.get(commit))
            .copied()
            .unwrap_or_default();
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
