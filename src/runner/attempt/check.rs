//! The fourth step: running the checks, and keeping what they write out of the commit.
//!
//! An agent that ran a check itself has left that check's output among its new files. Such a file
//! is known by two things: the check writes it again, and the check also makes it from nothing. A
//! source file that the check only formats has the first but not the second.

use super::commit::Committed;
use super::{ActiveAttempt, StepResult};
use crate::ids::CommitId;
use crate::runner::worktree::{ChangedFile, Worktree};

/// Work that has passed all the checks that there are.
pub struct Checked {
    /// `None` for a task that did not have to change anything, and did not.
    pub commit: Option<CommitId>,
}

impl ActiveAttempt<'_> {
    pub(super) fn check(&mut self, worktree: &Worktree, work: Committed) -> StepResult<Checked> {
        let stamp = |file: &ChangedFile| worktree.stamp(&file.path);
        let stamps_before: Vec<_> = work.files.iter().map(stamp).collect();
        self.run_checks(&worktree.directory())?;

        let mut rewritten = Vec::new();
        for (file, before) in work.files.iter().zip(stamps_before) {
            let after = stamp(file);
            if file.is_new && after.is_some() && after != before {
                rewritten.push(file.clone());
            }
        }
        let output = self.output_among(worktree, rewritten);
        if !output.is_empty() {
            let has_changed = output.len() < work.files.len();
            self.attempt.commit = if has_changed {
                Some(worktree.amend_without(&output, &self.commit_message())?)
            } else {
                None
            };
            self.require_change(has_changed)?;
        }
        Ok(Checked {
            commit: self.attempt.commit.clone(),
        })
    }

    /// Deletes the files and runs the checks again. If those pass and bring all of them back, the
    /// files are the checks' output. Otherwise none is taken for that, and the first pass stands.
    fn output_among(&mut self, worktree: &Worktree, files: Vec<ChangedFile>) -> Vec<ChangedFile> {
        let mut deleted = Vec::new();
        for file in files {
            let deletion = worktree.delete(&file.path);
            if deletion.is_ok() {
                deleted.push(file);
            }
        }
        if deleted.is_empty() {
            return deleted;
        }
        let first_output = self.attempt.check_output.clone();
        let second_pass = self.run_checks(&worktree.directory());
        let is_back = |file: &ChangedFile| worktree.stamp(&file.path).is_some();
        if second_pass.is_ok() && deleted.iter().all(is_back) {
            return deleted;
        }
        self.attempt.verified = true;
        self.attempt.check_output = first_output;
        Vec::new()
    }
}
