//! The plan's branch, and the worktrees that cuer keeps beside the user's checkout.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::error::Failure;
use crate::git::Git;
use crate::platform::output_of;
use crate::queue::{Queue, Trigger};
use crate::store::Machine;
use crate::store::files::{self, Lease, Lock};
use crate::text::warn;

pub struct Branch {
    /// In the user's checkout.
    pub git: Git,
    pub name: String,
    /// Where the workspace lies within a checkout.
    pub prefix: PathBuf,
    /// Outside the project, so that no tool there finds them.
    pub worktrees: PathBuf,
    locks: PathBuf,
}

impl Branch {
    /// None outside git.
    pub fn of(queue: &Queue, machine: &Machine) -> Result<Option<Self>> {
        let workspace = queue.workspace;
        let Some(mut git) = Git::around(&workspace.root)? else {
            return Ok(None);
        };
        if git
            .ask([
                "-c",
                "user.useConfigOnly=true",
                "var",
                "GIT_COMMITTER_IDENT",
            ])?
            .is_none()
        {
            git = git.with(["-c", "user.name=cuer", "-c", "user.email=cuer@localhost"]);
        }
        let id = workspace
            .id()?
            .replace(|c: char| !c.is_ascii_hexdigit(), "");
        Ok(Some(Self {
            prefix: workspace
                .root
                .strip_prefix(&git.directory)
                .context("the workspace is outside its git checkout")?
                .to_owned(),
            git: git.with([
                "-c",
                "commit.gpgSign=false",
                "-c",
                "rerere.enabled=false",
                "-c",
                "checkout.workers=0",
            ]),
            name: queue.branch(),
            worktrees: machine
                .dir
                .canonicalize()?
                .join(format!("worktrees/{id:.12}")),
            locks: workspace.locks(),
        }))
    }

    pub fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// Held from reading the tip to moving it.
    pub fn lock(&self) -> Result<Lock> {
        Lock::wait(&self.locks.join(self.name.replace('/', "-")))
    }

    pub fn tip(&self) -> Result<String> {
        let missing = || {
            Failure::new(format!("there is no branch {}", self.name)).hint("`cuer run` makes it")
        };
        Ok(self.git.commit_of(&self.reference())?.ok_or_else(missing)?)
    }

    /// Starts the branch at the user's HEAD, or brings it up to there if it has nothing that HEAD lacks.
    pub fn prepare(&self, queue: &Queue) -> Result<()> {
        let unborn = || {
            Failure::new("this repository has no commit to start from")
                .hint("make one, or run with --in-place")
        };
        let (head, lock) = (
            self.git.commit_of("HEAD")?.ok_or_else(unborn)?,
            self.lock()?,
        );
        match self.git.commit_of(&self.reference())? {
            None => self.advance(&lock, "", &head),
            Some(tip) if tip != head && self.git.is_ancestor(&tip, &head)? => {
                self.advance(&lock, &tip, &head)
            }
            Some(_) => self.require_unused(),
        }?;
        for artifact in queue
            .latest_artifacts()?
            .into_iter()
            .filter(|artifact| artifact.source == Trigger::Commit)
        {
            if !self
                .git
                .is_ancestor(&artifact.commit.unwrap_or_default(), &self.reference())?
            {
                warn(format_args!(
                    "{} lacks your commit for {}, so agents will not see it; `cuer review --accept` joins the two",
                    self.name, artifact.task
                ));
            }
        }
        Ok(())
    }

    /// Git keeps the lock until it is done, so whoever takes over from a killed cuer sees the outcome.
    pub fn advance(&self, lock: &Lock, from: &str, to: &str) -> Result<()> {
        self.require_unused()?;
        output_of(
            self.git
                .hookless(["update-ref", "-m", "cuer", &self.reference(), to, from])
                .stdin(lock.share()?),
        )
        .map(drop)
    }

    /// Moving a branch under a checkout would make that checkout look changed.
    fn require_unused(&self) -> Result<()> {
        let _listing = self.lock_worktrees()?;
        let checkout = self.git.text([
            "for-each-ref",
            "--format=%(worktreepath)",
            &self.reference(),
        ])?;
        if !checkout.is_empty() {
            bail!(
                Failure::new(format!("{} is checked out in {checkout}", self.name))
                    .hint("switch to another branch there, or use `git switch --detach`")
            );
        }
        Ok(())
    }

    /// Git fails if it lists worktrees while one is being added.
    pub fn lock_worktrees(&self) -> Result<Lock> {
        Lock::wait(&self.locks.join("worktrees"))
    }

    pub fn add_worktree(&self, path: &Path, commit: &str) -> Result<()> {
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
        output_of(add.arg(path).arg(commit).stdin(lock.share()?)).map(drop)
    }

    fn remove_worktree(&self, path: &Path) -> Result<()> {
        // Some tools, such as Go, leave directories read-only.
        if fs::remove_dir_all(path).is_err() && path.exists() {
            output_of(
                std::process::Command::new("chmod")
                    .args(["-R", "u+rwX"])
                    .arg(path),
            )?;
            fs::remove_dir_all(path)?;
        }
        let lock = self.lock_worktrees()?;
        self.git
            .hookless(["worktree", "remove", "--force", "--force"])
            .arg(path)
            .stdin(lock.share()?)
            .output()?;
        Ok(())
    }

    /// One that cannot be removed now is no reason to fail: it is tried again when the next run begins or ends.
    pub fn discard(&self, path: &Path) {
        if let Err(error) = self.remove_worktree(path) {
            warn(format_args!("cannot remove {}: {error:#}", path.display()));
        }
    }

    /// Removes those whose run has ended. Each is named `<lease>-<number>`.
    pub fn clear_worktrees(&self) -> Result<()> {
        let listing = self
            .lock_worktrees()
            .and_then(|_listing| self.git.text(["worktree", "list", "--porcelain"]))?;
        let known = listing
            .lines()
            .filter_map(|line| line.strip_prefix("worktree "))
            .map(PathBuf::from);
        let present = fs::read_dir(&self.worktrees)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        for path in present.chain(known.filter(|path| path.parent() == Some(&self.worktrees))) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if !Lease::is_held(&self.locks, name.split('-').next().unwrap_or_default()) {
                self.discard(&path);
            }
        }
        Ok(())
    }
}
