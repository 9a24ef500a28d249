//! The last step: putting checked work on the plan's branch.
//!
//! One attempt lands at a time, under the branch's lock. If other work has landed since this one
//! began, its commit is first put on the new tip and checked again there, so the branch only moves
//! to a commit that has passed.
//!
//! Git and the store cannot change together, so the order of the writes makes a crash harmless:
//!
//! 1. The attempt is saved with its commit.
//! 2. A transaction begins, makes sure that the task is still this attempt's, and marks it done.
//! 3. Git moves the branch, if it is still at the tip that was read.
//! 4. The transaction commits.
//!
//! A task is therefore never done without its work. A crash between 3 and 4 leaves work on the
//! branch whose task is still running, and `recover` then finds the saved commit there and marks
//! the task done. After an earlier crash it does not find it, and the task is tried again. Git
//! inherits the branch's lock, so recovery never looks while a dead cuer's git is still at work.

use super::check::Checked;
use super::{ActiveAttempt, EarlyEnd, StepResult};
use crate::ids::CommitId;
use crate::queue::{Outcome, Task};
use crate::runner::worktree::{Combined, Worktree};

impl ActiveAttempt<'_> {
    /// Returns the task, which is settled.
    pub(super) fn land(&mut self, worktree: &mut Worktree, checked: Checked) -> StepResult<Task> {
        let Some(mut commit) = checked.commit else {
            return Ok(self.queue.settle(self.succeed())?);
        };
        let branch = worktree.branch;
        let lock = branch.lock()?;
        let tip = branch.tip()?;
        if tip != *worktree.base()? {
            commit = self.move_onto(worktree, &commit, &tip)?;
        }

        self.queue.save_attempt(&self.attempt)?;
        let advance = || branch.advance(&lock, Some(&tip), &commit);
        let task = self.queue.settle_landing(self.succeed(), advance)?;
        task.ok_or_else(|| EarlyEnd::failed(Outcome::Interrupted, "it was interrupted"))
    }

    /// Returns the same work as a commit on `tip`, once that has passed the checks.
    fn move_onto(
        &mut self,
        worktree: &mut Worktree,
        commit: &CommitId,
        tip: &CommitId,
    ) -> StepResult<CommitId> {
        worktree.reset(tip)?;
        let moved = match worktree.cherry_pick(commit)? {
            Combined::Clean(moved) => moved,
            Combined::Conflict { files } => {
                let reason = format!("it conflicted with work that landed meanwhile, in {files}");
                return Err(EarlyEnd::failed(Outcome::Conflict, reason));
            }
        };
        self.attempt.commit = Some(moved.clone());
        if !self.checks.is_empty() {
            let directory = worktree.directory();
            let explain = |end: EarlyEnd| end.happened("with work that landed meanwhile");
            self.run_setup(&directory).map_err(explain)?;
            self.run_checks(&directory).map_err(explain)?;
        }
        Ok(moved)
    }
}
