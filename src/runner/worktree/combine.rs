//! Combining commits in a worktree, where a conflict harms nobody.

use anyhow::{Result, bail};

use super::Worktree;
use crate::ids::CommitId;
use crate::text::{join, one_line};

/// How many conflicting files a message names.
const MOST_NAMED: usize = 20;

/// What came of a cherry-pick, a merge or a revert.
pub enum Combined {
    /// The new HEAD.
    Clean(CommitId),
    /// Nothing was changed. The files are listed as for a message.
    Conflict { files: String },
}

impl Worktree<'_> {
    pub fn cherry_pick(&self, commit: &CommitId) -> Result<Combined> {
        let options = ["--keep-redundant-commits", "--cleanup=verbatim"];
        self.combine("cherry-pick", &options, [commit])
    }

    pub fn merge(&self, commit: &CommitId, message: &str) -> Result<Combined> {
        let options = ["--no-ff", "--no-verify", "-m", message];
        self.combine("merge", &options, [commit])
    }

    /// Undoes all the commits, in the order given, with one new commit.
    pub fn revert(&self, commits: &[CommitId], message: &str) -> Result<Combined> {
        match self.combine("revert", &["--no-commit"], commits)? {
            Combined::Clean(_) => self.commit_index(message).map(Combined::Clean),
            conflict => Ok(conflict),
        }
    }

    fn combine<'c>(
        &self,
        subcommand: &str,
        options: &[&str],
        commits: impl IntoIterator<Item = &'c CommitId>,
    ) -> Result<Combined> {
        let git = self.git();
        let output = git
            .hookless([subcommand])
            .args(options)
            .args(commits.into_iter().map(CommitId::as_str))
            .output()?;
        if output.status.success() {
            return git.head().map(Combined::Clean);
        }
        let conflicts = git.text(["diff", "--name-only", "--diff-filter=U"])?;
        if conflicts.is_empty() {
            let error = one_line(&String::from_utf8_lossy(&output.stderr));
            bail!("git {subcommand} failed: {error}");
        }
        git.run(["reset", "--quiet", "--hard"])?;
        Ok(Combined::Conflict {
            files: join(conflicts.lines().take(MOST_NAMED), ", "),
        })
    }
}
