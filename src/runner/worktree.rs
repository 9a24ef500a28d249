//! A checkout of cuer's own. It serves one attempt after another, keeping ignored files such as build caches.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::branch::Branch;
use super::in_place::{Stamp, stamp};
use super::setup_output::{SetupOutput, Share};
use crate::git::Git;
use crate::store::files::Lease;
use crate::text::one_line;

pub struct Worktree<'a> {
    pub branch: &'a Branch,
    path: PathBuf,
    /// Git's own directory for it, once it exists.
    private: Option<PathBuf>,
    pub base: String,
    /// None unless a setup has run since the last reset.
    setup: Option<SetupOutput>,
}

/// A file that differs from the base.
#[derive(Clone)]
pub struct Change {
    pub path: PathBuf,
    pub is_new: bool,
}

impl<'a> Worktree<'a> {
    pub fn new(branch: &'a Branch, lease: &Lease, number: usize) -> Self {
        let path = branch.worktrees.join(format!("{}-{number}", lease.name));
        Self {
            branch,
            path,
            private: None,
            base: String::new(),
            setup: None,
        }
    }

    /// Where the task is done.
    pub fn directory(&self) -> PathBuf {
        self.path.iter().chain(&self.branch.prefix).collect()
    }

    /// Both places are named, so that even with its `.git` gone no command can reach a repository above it.
    pub fn git(&self) -> Git {
        let mut git = self.branch.git.clone();
        git.directory.clone_from(&self.path);
        git.with([
            Path::new("--git-dir"),
            self.private.as_ref().unwrap_or(&self.path),
            Path::new("--work-tree"),
            &self.path,
        ])
    }

    /// Makes it that commit, plus ignored files.
    pub fn reset(&mut self, commit: &str) -> Result<()> {
        if self.private.is_some() && self.check_out(commit).is_ok() {
            return Ok(());
        }
        self.remove();
        self.branch.add_worktree(&self.path, commit)?;
        self.private = Some(Git::at(&self.path).path(["rev-parse", "--absolute-git-dir"])?);
        self.check_out(commit)
    }

    fn check_out(&mut self, commit: &str) -> Result<()> {
        anyhow::ensure!(
            self.path.join(".git").is_file(),
            "the worktree has lost its .git"
        );
        self.git()
            .bytes(["checkout", "--quiet", "--force", "--detach", commit])?;
        self.git().bytes(["clean", "-ffdq"])?;
        commit.clone_into(&mut self.base);
        self.setup = None;
        Ok(fs::create_dir_all(self.directory())?)
    }

    pub fn note_setup(&mut self) -> Result<()> {
        self.setup = Some(SetupOutput::read(
            self.git(),
            &self.base,
            self.differences()?,
        )?);
        Ok(())
    }

    pub fn stamp(&self, path: &Path) -> Option<Stamp> {
        stamp(&self.path.join(path))
    }

    pub fn delete(&self, path: &Path) -> Result<()> {
        Ok(fs::remove_file(self.path.join(path))?)
    }

    /// What the agent has changed. A file that the setup added is never its work, even if it edited it.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let mut changes = self.differences()?;
        if let Some(setup) = &self.setup {
            changes.retain(|change| !setup.owns(&change.path));
        }
        Ok(changes)
    }

    fn differences(&self) -> Result<Vec<Change>> {
        let git = self.git();
        let status = || {
            git.bytes([
                "--no-optional-locks",
                "status",
                "--porcelain=v2",
                "--branch",
                "-z",
                "-uall",
                "--no-renames",
                "--ignore-submodules=dirty",
            ])
        };
        let untouched = format!("# branch.oid {}\0# branch.head (detached)\0", self.base);
        let is_staged =
            |entry: &[u8]| !matches!(entry, [] | [b'#' | b'?', ..] | [b'1', b' ', b'.', ..]);
        // Nothing runs here any more, but an agent that was stopped may have been in the middle of a git command.
        self.private
            .iter()
            .for_each(|private| drop(fs::remove_file(private.join("index.lock"))));
        let mut listing = status()?;
        if !listing.starts_with(untouched.as_bytes())
            || listing.split(|byte| *byte == 0).any(is_staged)
        {
            self.unstage()?;
            listing = status()?;
        }
        let change = |entry: &[u8]| {
            let (path, is_new) = match entry {
                [b'?', b' ', path @ ..] => (path, true),
                [b'1', ..] => (entry.splitn(9, |byte| *byte == b' ').last()?, false),
                _ => return None,
            };
            Some(Change {
                path: OsStr::from_bytes(path).into(),
                is_new,
            })
        };
        Ok(listing
            .split(|byte| *byte == 0)
            .filter_map(change)
            .collect())
    }

    /// Undoes commits, staging and any switch of branch, and keeps the files.
    fn unstage(&self) -> Result<()> {
        self.git()
            .bytes(["update-ref", "--no-deref", "HEAD", &self.base])?;
        self.git().bytes(["reset", "--quiet"]).map(drop)
    }

    /// Makes one commit on the base, with nothing in it that the setup wrote. Returns the commit, which is None if
    /// there are no changes, or else the reason why the agent's work cannot be committed without the setup's.
    pub fn commit(
        &self,
        changes: &[Change],
        message: &str,
    ) -> Result<Result<Option<String>, String>> {
        // Git lists a repository inside this one as `name/`.
        if let Some(nested) = changes
            .iter()
            .find(|change| change.path.as_os_str().as_bytes().ends_with(b"/"))
        {
            fs::remove_dir_all(self.path.join(&nested.path).join(".git"))
                .or_else(|_| self.delete(&nested.path.join(".git")))?;
            return self.commit(&self.changes()?, message);
        }
        let mut whole = Vec::new();
        let mut parts = Vec::new();
        for change in changes {
            match self
                .setup
                .as_ref()
                .map_or(Ok(Share::Whole), |setup| setup.agents_share(change))?
            {
                Share::Whole => whole.push(change.clone()),
                Share::Part(content) => parts.push((&change.path, content)),
                Share::Nothing => {}
                Share::MixedWith(source) => {
                    return Ok(Err(mixed_with_setup(&change.path, &source)));
                }
            }
        }
        if whole.is_empty() && parts.is_empty() {
            return Ok(Ok(None));
        }
        self.stage(&["--add", "--remove", "--replace"], &whole)?;
        for (path, content) in parts {
            self.stage_content(path, &content)?;
        }
        Ok(Ok(Some(self.commit_index(message)?)))
    }

    /// Stages other content than the file has. The file stays as it is, since the checks need the setup's edit.
    fn stage_content(&self, path: &Path, content: &[u8]) -> Result<()> {
        let git = self.git();
        let store = ["hash-object", "-w", "--stdin", "--path"].map(Path::new);
        let id = String::from_utf8(git.feed(store.into_iter().chain([path]), content)?)?;
        let stat = self.path.join(path).symlink_metadata()?;
        let mode = match stat.permissions().mode() & 0o100 {
            _ if stat.is_symlink() => "120000",
            0 => "100644",
            _ => "100755",
        };
        let stage = [
            "update-index",
            "--add",
            "--replace",
            "--cacheinfo",
            mode,
            id.trim(),
        ]
        .map(Path::new);
        git.bytes(stage.into_iter().chain([path])).map(drop)
    }

    /// The last commit again, without some of its new files.
    pub fn amend_without(&self, unwanted: &[Change], message: &str) -> Result<String> {
        self.git().bytes(["reset", "--quiet"])?;
        self.stage(&["--force-remove"], unwanted)?;
        self.commit_index(message)
    }

    fn stage(&self, how: &[&str], changes: &[Change]) -> Result<()> {
        let paths: Vec<_> = changes
            .iter()
            .flat_map(|change| [change.path.as_os_str().as_bytes(), b"\0"])
            .collect();
        self.git()
            .feed(
                [&["update-index"], how, &["-z", "--stdin"]].concat(),
                &paths.concat(),
            )
            .map(drop)
    }

    pub fn commit_index(&self, message: &str) -> Result<String> {
        let git = self.git();
        let commit = git.feed(
            ["commit-tree", "-p", &self.base, &git.text(["write-tree"])?],
            message.replace('\0', "").as_bytes(),
        )?;
        let commit = String::from_utf8(commit)?.trim().to_owned();
        git.bytes(["update-ref", "--no-deref", "HEAD", &commit])?;
        Ok(commit)
    }

    /// Runs a cherry-pick, a revert or a merge. Returns the new HEAD, or the files that conflict.
    pub fn combine(&self, arguments: &[&str]) -> Result<Result<String, String>> {
        let git = self.git();
        let output = git.hookless(arguments).output()?;
        if output.status.success() {
            return Ok(Ok(git.text(["rev-parse", "HEAD"])?));
        }
        let conflicts = git.text(["diff", "--name-only", "--diff-filter=U"])?;
        if conflicts.is_empty() {
            bail!(
                "git {} failed: {}",
                arguments[0],
                one_line(&String::from_utf8_lossy(&output.stderr))
            );
        }
        git.bytes(["reset", "--quiet", "--hard"])?;
        Ok(Err(crate::text::join(conflicts.lines().take(20), ", ")))
    }

    fn remove(&mut self) {
        if self.private.take().is_some() {
            self.branch.discard(&self.path);
        }
    }
}

fn mixed_with_setup(file: &Path, source: &Path) -> String {
    let place = if file == source {
        "it".to_owned()
    } else {
        source.display().to_string()
    };
    format!(
        "the change to {} cannot be told apart from what the setup wrote into {place}, which may be a secret and \
         never lands; leave the setup's lines as they are, and copy them nowhere",
        file.display()
    )
}

impl Drop for Worktree<'_> {
    fn drop(&mut self) {
        self.remove();
    }
}
