//! The first step: a directory that holds the plan's work so far, with the setup run in it.

use std::path::PathBuf;

use super::{ActiveAttempt, StepResult};
use crate::runner::worktree::Worktree;

/// A directory in which the agent can start.
pub struct Prepared {
    pub directory: PathBuf,
}

impl ActiveAttempt<'_> {
    pub(super) fn prepare(&mut self, worktree: &mut Worktree) -> StepResult<Prepared> {
        let directory = worktree.directory();
        worktree.reset(&worktree.branch.tip()?)?;
        if !self.input.settings.setup.is_empty() {
            self.run_setup(&directory)?;
            worktree.remember_setup_output()?;
        }
        Ok(Prepared { directory })
    }

    pub(super) fn prepare_in_place(&mut self) -> StepResult<Prepared> {
        let directory = self.input.root.to_owned();
        self.run_setup(&directory)?;
        Ok(Prepared { directory })
    }
}
