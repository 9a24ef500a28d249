//! Adding worktrees to the user's repository, and removing them, also after a run that died.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::ids::CommitId;
use crate::platform::output_of;
use crate::runner::branch::Branch;
use crate::store::files::{self, Lease};

impl Branch {
    /// Removes the worktrees whose run has ended.
    pub fn clear_worktrees(&self) -> Result<()> {
        for path in self.list_worktrees()? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let lease = name.split('-').next().unwrap_or_default();
            if !Lease::is_held(&self.locks, lease) {
                self.discard_worktree(&path);
            }
        }
        Ok(())
    }

    /// A worktree is named after a lease, so that anyone can tell whether it is still in use.
    pub(super) fn worktree_path(&self, lease: &Lease, number: usize) -> PathBuf {
        self.worktrees.join(format!("{}-{number}", lease.name))
    }

    /// Checks no files out, since that is slow and needs no lock.
    pub(super) fn add_worktree(&self, path: &Path, commit: &CommitId) -> Result<()> {
        files::create_private_dir(&self.worktrees)?;
        let lock = self.lock_worktrees()?;
        let mut add = self.git.hookless([
            "worktree",
            "add",
            "--quiet",
            "--force",
            "--no-checkout",
            "--detach",
        ]);
        output_of(add.arg(path).arg(commit.as_str()).stdin(lock.share()?))?;
        Ok(())
    }

    /// A failure is only a warning, since the next run tries again when it begins and when it ends.
    pub(super) fn discard_worktree(&self, path: &Path) {
        if let Err(error) = self.remove_worktree(path) {
            let message = format!("cannot remove {}: {error:#}", path.display());
            self.warnings.warn(message);
        }
    }

    fn remove_worktree(&self, path: &Path) -> Result<()> {
        let removal = fs::remove_dir_all(path);
        if removal.is_err() && path.exists() {
            // Some tools, such as Go, leave directories read-only.
            output_of(Command::new("chmod").args(["-R", "u+rwX"]).arg(path))?;
            fs::remove_dir_all(path)?;
        }
        let lock = self.lock_worktrees()?;
        // Its status is ignored, since git may never have known of this one.
        self.git
            .hookless(["worktree", "remove", "--force", "--force"])
            .arg(path)
            .stdin(lock.share()?)
            .output()?;
        Ok(())
    }

    /// Those on the disk and those that git knows of. After a crash, one may be only either.
    fn list_worktrees(&self) -> Result<Vec<PathBuf>> {
        let lock = self.lock_worktrees()?;
        let listing = self.git.text(["worktree", "list", "--porcelain"])?;
        drop(lock);

        let mut paths = Vec::new();
        if let Ok(entries) = fs::read_dir(&self.worktrees) {
            paths.extend(entries.flatten().map(|entry| entry.path()));
        }
        let known = listing
            .lines()
            .filter_map(|line| line.strip_prefix("worktree "))
            .map(PathBuf::from);
        paths.extend(known.filter(|path| path.parent() == Some(&self.worktrees)));
        Ok(paths)
    }
}
