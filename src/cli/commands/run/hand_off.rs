//! `run --manual`: claiming tasks for a person to do.

use anyhow::{Result, bail};
use serde::Serialize;

use crate::cli::Output;
use crate::cli::output::views;
use crate::queue::{Claim, Claimant, Queue, Task, TaskOrder};
use crate::runner::Scope;

/// A task's record, with the path of the prompt that was written for it.
#[derive(Serialize)]
struct HandOffRecord {
    #[serde(flatten)]
    task: Task,
    prompt: String,
}

/// Claims the first task of the scope. There must be one.
pub fn claim_first(queue: &Queue, scope: Scope, claimant: &Claimant) -> Result<Claim> {
    if let Some(id) = scope.only() {
        return queue.claim(id, claimant);
    }
    match queue.claim_next(&TaskOrder::default(), None, claimant)? {
        Some(claim) => Ok(claim),
        None => bail!(queue.nothing_to_run()),
    }
}

/// Claims each ready task of the scope, and prints it at once.
pub fn claim_each(
    queue: &Queue,
    scope: Scope,
    claimant: &Claimant,
    out: &mut Output,
) -> Result<()> {
    print(claim_first(queue, scope, claimant)?, queue, out)?;
    if scope == Scope::All {
        while let Some(claim) = queue.claim_next(&TaskOrder::default(), None, claimant)? {
            print(claim, queue, out)?;
        }
    }
    Ok(())
}

fn print(claim: Claim, queue: &Queue, out: &mut Output) -> Result<()> {
    let prompt = queue.workspace.root.join(claim.attempt.prompt);
    let record = HandOffRecord {
        task: claim.task,
        prompt: prompt.display().to_string(),
    };
    out.emit(&record, view)?;
    out.flush()
}

fn view(HandOffRecord { task, prompt }: &HandOffRecord) -> String {
    let report = format!("cuer update-task --task {} --status done", task.id);
    format!(
        "{}\n  prompt: {prompt}\n  then:   {report}",
        views::task(task)
    )
}
