//! Finding out which of a worktree's files have changed, whatever the agent did with git.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;

use super::Worktree;

/// In `git status --porcelain=v2`, a tracked file's entry has this many fields, the path last.
const TRACKED_FIELDS: usize = 9;

/// A file that differs from a worktree's base.
#[derive(Clone)]
pub struct ChangedFile {
    /// From the top of the worktree.
    pub path: PathBuf,
    pub is_new: bool,
}

impl ChangedFile {
    /// Git does not look into a repository inside the worktree, and lists it as `name/`.
    pub(super) fn is_repository(&self) -> bool {
        self.path.as_os_str().as_bytes().ends_with(b"/")
    }

    /// `None` for a header.
    fn parse(entry: &[u8]) -> Option<Self> {
        let path = match entry {
            [b'?', b' ', path @ ..] => path,
            [b'1', ..] => entry.splitn(TRACKED_FIELDS, |byte| *byte == b' ').last()?,
            _ => return None,
        };
        Some(Self {
            path: OsStr::from_bytes(path).into(),
            is_new: entry.starts_with(b"?"),
        })
    }
}

impl Worktree<'_> {
    /// What the agent has changed. A file that the setup added is not its work, even once edited.
    pub fn changed_files(&self) -> Result<Vec<ChangedFile>> {
        let mut files = self.differences()?;
        if let Some(setup_output) = &self.setup_output {
            files.retain(|file| !setup_output.owns(&file.path));
        }
        Ok(files)
    }

    /// Every file that differs from the base. It leaves HEAD at the base, and nothing staged.
    pub(super) fn differences(&self) -> Result<Vec<ChangedFile>> {
        // Nothing runs here any more, but an agent may have been stopped inside a git command.
        if let Some(git_dir) = &self.git_dir {
            let _ = fs::remove_file(git_dir.join("index.lock"));
        }
        let mut listing = self.status()?;
        let at_base = format!("# branch.oid {}\0# branch.head (detached)\0", self.base()?);
        if !listing.starts_with(at_base.as_bytes()) || entries(&listing).any(is_staged) {
            self.unstage()?;
            listing = self.status()?;
        }
        Ok(entries(&listing).filter_map(ChangedFile::parse).collect())
    }

    fn status(&self) -> Result<Vec<u8>> {
        self.git().bytes([
            "--no-optional-locks",
            "status",
            "--porcelain=v2",
            "--branch",
            "-z",
            "-uall",
            "--no-renames",
            "--ignore-submodules=dirty",
        ])
    }

    /// Undoes commits, staging and any switch of branch, and keeps the files.
    fn unstage(&self) -> Result<()> {
        let git = self.git();
        git.run(["update-ref", "--no-deref", "HEAD", self.base()?.as_str()])?;
        git.run(["reset", "--quiet"])
    }
}

fn entries(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0)
}

/// True of all but a header, an untracked file, and a file whose state in the index is `.`.
fn is_staged(entry: &[u8]) -> bool {
    !matches!(entry, [] | [b'#' | b'?', ..] | [b'1', b' ', b'.', ..])
}
