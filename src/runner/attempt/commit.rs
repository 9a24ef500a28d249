//! The third step: making one commit of the agent's work.

use std::path::Path;

use super::work::Worked;
use super::{ActiveAttempt, EarlyEnd, StepResult};
use crate::queue::{Outcome, Task};
use crate::runner::worktree::{ChangedFile, CommitOutcome, Worktree};

/// The work of an agent that finished. Its commit, if it changed anything, is the attempt's.
pub struct Committed {
    pub files: Vec<ChangedFile>,
}

impl ActiveAttempt<'_> {
    /// The commit comes before the agent is judged, so that the work of one that failed is kept.
    pub(super) fn commit(&mut self, worktree: &Worktree, worked: Worked) -> StepResult<Committed> {
        let files = worktree.changed_files()?;
        match worktree.commit(&files, &self.commit_message())? {
            CommitOutcome::Made(commit) => {
                self.attempt.commit = Some(commit);
                self.judge(worked, true)?;
            }
            CommitOutcome::NothingChanged => self.judge(worked, false)?,
            CommitOutcome::MixedWithSetup { file, source } => {
                self.judge(worked, true)?;
                return Err(mixed_with_setup(&file, &source));
            }
        }
        Ok(Committed { files })
    }

    pub(super) fn commit_message(&self) -> String {
        let Task { id, plan, spec, .. } = &self.input.claim.task;
        format!(
            "{id}: {}\n\n{}\n\nCuer-Task: {plan}/{id}\n",
            spec.title, spec.goal
        )
    }
}

fn mixed_with_setup(file: &Path, source: &Path) -> EarlyEnd {
    let place = if file == source {
        "it".to_owned()
    } else {
        source.display().to_string()
    };
    let reason = format!(
        "the change to {} cannot be told apart from what the setup wrote into {place}, which may \
         be a secret and never lands; leave the setup's lines as they are, and copy them nowhere",
        file.display()
    );
    EarlyEnd::failed(Outcome::AgentFailed, reason)
}
