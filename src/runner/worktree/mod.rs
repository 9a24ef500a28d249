//! A checkout of cuer's own, in which an agent works while the user's is left alone.

mod combine;
mod commit;
mod registry;
mod setup_output;
mod status;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use combine::Combined;
pub use commit::CommitOutcome;
pub use status::ChangedFile;

use super::branch::Branch;
use super::stamp::{self, FileStamp};
use crate::git::Git;
use crate::ids::CommitId;
use crate::store::files::Lease;
use setup_output::SetupOutput;

/// A linked git worktree. The first `reset` makes it, and dropping it removes it. In between it
/// serves one attempt after another, and keeps its ignored files, such as build caches.
pub struct Worktree<'a> {
    pub branch: &'a Branch,
    path: PathBuf,
    /// Git's own directory for it, once it exists.
    git_dir: Option<PathBuf>,
    /// The commit of the last reset.
    base: Option<CommitId>,
    /// `None` unless a setup has run since the last reset.
    setup_output: Option<SetupOutput>,
}

impl<'a> Worktree<'a> {
    /// `number` tells it from the others under the same lease.
    pub fn new(branch: &'a Branch, lease: &Lease, number: usize) -> Self {
        Self {
            branch,
            path: branch.worktree_path(lease, number),
            git_dir: None,
            base: None,
            setup_output: None,
        }
    }

    /// Where the task is done: the place that the workspace has in the user's checkout.
    pub fn directory(&self) -> PathBuf {
        self.path.iter().chain(&self.branch.prefix).collect()
    }

    /// The commit that it was last reset to.
    pub fn base(&self) -> Result<&CommitId> {
        self.base.as_ref().context("the worktree has no commit yet")
    }

    /// Makes it that commit, plus ignored files. One that an agent has broken is made anew.
    pub fn reset(&mut self, commit: &CommitId) -> Result<()> {
        if self.git_dir.is_some() {
            match self.check_out(commit) {
                Ok(()) => return Ok(()),
                Err(_) => self.remove(),
            }
        }
        self.branch.add_worktree(&self.path, commit)?;
        self.git_dir = Some(Git::at(&self.path).path(["rev-parse", "--absolute-git-dir"])?);
        self.check_out(commit)
    }

    /// Call this between the setup and the agent. What is here by then is never committed.
    pub fn remember_setup_output(&mut self) -> Result<()> {
        let output = SetupOutput::read(self.git(), self.base()?, self.differences()?)?;
        self.setup_output = Some(output);
        Ok(())
    }

    /// `path` is from the top of the worktree, as in a [`ChangedFile`].
    pub fn stamp(&self, path: &Path) -> Option<FileStamp> {
        stamp::of_file(&self.path.join(path))
    }

    pub fn delete(&self, path: &Path) -> Result<()> {
        Ok(fs::remove_file(self.path.join(path))?)
    }

    /// Names both places, so that even with its `.git` gone no command reaches a repository above.
    fn git(&self) -> Git {
        let mut git = self.branch.git.clone();
        git.directory.clone_from(&self.path);
        git.with([
            Path::new("--git-dir"),
            self.git_dir.as_ref().unwrap_or(&self.path),
            Path::new("--work-tree"),
            &self.path,
        ])
    }

    fn check_out(&mut self, commit: &CommitId) -> Result<()> {
        let is_linked = self.path.join(".git").is_file();
        ensure!(is_linked, "the worktree has lost its .git");
        let git = self.git();
        git.run([
            "checkout",
            "--quiet",
            "--force",
            "--detach",
            commit.as_str(),
        ])?;
        git.run(["clean", "-ffdq"])?;
        self.base = Some(commit.clone());
        self.setup_output = None;
        Ok(fs::create_dir_all(self.directory())?)
    }

    fn remove(&mut self) {
        if self.git_dir.is_some() {
            self.branch.discard_worktree(&self.path);
            self.git_dir = None;
        }
    }
}

impl Drop for Worktree<'_> {
    fn drop(&mut self) {
        self.remove();
    }
}
