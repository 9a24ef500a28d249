//! The plan's branch, on which checked work lands.
//!
//! Only the holder of [`Branch::lock`] moves it, and only from the tip that it has read.
//! `attempt::land` tells how a task gets onto it, and `runner` gives the order of the locks.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::error::Failure;
use crate::git::Git;
use crate::ids::CommitId;
use crate::platform::output_of;
use crate::queue::{Attempt, Queue, Trigger};
use crate::store::Machine;
use crate::store::files::Lock;
use crate::warnings::Warnings;

/// A plan's branch in the user's repository. It need not exist yet.
pub struct Branch {
    /// At the top of the user's checkout.
    pub git: Git,
    pub name: String,
    /// Where the workspace lies within a checkout.
    pub prefix: PathBuf,
    /// The directory of cuer's worktrees. It is outside the project, so no tool there finds them.
    pub worktrees: PathBuf,
    /// The directory of the workspace's locks and leases.
    pub locks: PathBuf,
    pub warnings: Warnings,
}

/// Proof that the plan's branch is locked.
pub struct BranchLock(Lock);

impl Branch {
    /// `None` outside git.
    pub fn of(queue: &Queue, machine: &Machine) -> Result<Option<Self>> {
        let workspace = queue.workspace;
        let Some(git) = Git::around(&workspace.root)? else {
            return Ok(None);
        };
        let prefix = workspace
            .root
            .strip_prefix(&git.directory)
            .context("the workspace is outside its git checkout")?;
        // The store may be a stranger's, and its id becomes part of a path.
        let mut id = workspace.id()?;
        id.retain(|character| character.is_ascii_hexdigit());
        let machine_dir = machine.dir.canonicalize()?;
        Ok(Some(Self {
            git: for_unattended_commits(git)?,
            name: queue.branch(),
            prefix: prefix.to_owned(),
            worktrees: machine_dir.join(format!("worktrees/{id:.12}")),
            locks: workspace.locks(),
            warnings: machine.env.warnings.clone(),
        }))
    }

    /// Hold this from reading the tip to moving it.
    pub fn lock(&self) -> Result<BranchLock> {
        Lock::wait(&self.locks.join(self.name.replace('/', "-"))).map(BranchLock)
    }

    /// Git fails if it lists worktrees while one is being added, so hold this to do either.
    pub fn lock_worktrees(&self) -> Result<Lock> {
        Lock::wait(&self.locks.join("worktrees"))
    }

    /// `None` if the branch does not exist.
    pub fn find_tip(&self) -> Result<Option<CommitId>> {
        self.git.commit_of(&self.reference())
    }

    pub fn tip(&self) -> Result<CommitId> {
        let Some(tip) = self.find_tip()? else {
            let message = format!("there is no branch {}", self.name);
            bail!(Failure::new(message).hint("`cuer run` makes it"));
        };
        Ok(tip)
    }

    pub fn contains(&self, commit: &CommitId) -> Result<bool> {
        self.git.is_ancestor(commit, &self.reference())
    }

    /// Starts the branch at the user's HEAD, or brings it up to there if HEAD has all of it.
    pub fn prepare(&self, queue: &Queue) -> Result<()> {
        let Some(head) = self.git.commit_of("HEAD")? else {
            bail!(
                Failure::new("this repository has no commit to start from")
                    .hint("make one, or run with --in-place")
            );
        };
        let lock = self.lock()?;
        match self.find_tip()? {
            None => self.advance(&lock, None, &head)?,
            Some(tip) if tip != head && self.git.is_ancestor(&tip, head.as_str())? => {
                self.advance(&lock, Some(&tip), &head)?;
            }
            Some(_) => self.require_not_checked_out()?,
        }
        self.warn_of_missing_commits(queue)
    }

    /// Moves the branch if it is still at `from`, or makes it if `from` is `None`.
    pub fn advance(&self, lock: &BranchLock, from: Option<&CommitId>, to: &CommitId) -> Result<()> {
        self.require_not_checked_out()?;
        let from = from.map_or("", CommitId::as_str);
        let reference = self.reference();
        let arguments = ["update-ref", "-m", "cuer", &reference, to.as_str(), from];
        // Git shares the lock, so whoever takes over from a killed cuer waits for the outcome.
        output_of(self.git.hookless(arguments).stdin(lock.0.share()?))?;
        Ok(())
    }

    /// Gives work that did not land a branch of its own, and returns the name of that.
    pub fn keep_aside(&self, attempt: &Attempt, commit: &CommitId) -> Result<String> {
        let name = format!(
            "cuer-attempts/{}/{}-{}",
            attempt.plan, attempt.task, attempt.number
        );
        let reference = format!("refs/heads/{name}");
        self.git.run(["update-ref", &reference, commit.as_str()])?;
        Ok(name)
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// The user may have finished a task with a commit on a branch of their own.
    fn warn_of_missing_commits(&self, queue: &Queue) -> Result<()> {
        for artifact in queue.latest_artifacts()? {
            if artifact.source == Trigger::Commit
                && let Some(commit) = &artifact.commit
                && !self.contains(commit)?
            {
                self.warnings.warn(format_args!(
                    "{} lacks your commit for {}, so agents will not see it; \
                     `cuer review --accept` joins the two",
                    self.name, artifact.task
                ));
            }
        }
        Ok(())
    }

    /// Moving a branch under a checkout would make that checkout look changed.
    fn require_not_checked_out(&self) -> Result<()> {
        let _lock = self.lock_worktrees()?;
        let format = "--format=%(worktreepath)";
        let checkout = self.git.text(["for-each-ref", format, &self.reference()])?;
        if !checkout.is_empty() {
            bail!(
                Failure::new(format!("{} is checked out in {checkout}", self.name))
                    .hint("switch to another branch there, or use `git switch --detach`")
            );
        }
        Ok(())
    }
}

/// Makes git commit without the user: under some name, with no passphrase to ask for, and without
/// replaying how they once resolved a conflict. It also checks files out on every core.
fn for_unattended_commits(mut git: Git) -> Result<Git> {
    let strict = git.clone().configured(["user.useConfigOnly=true"]);
    if strict.ask(["var", "GIT_COMMITTER_IDENT"])?.is_none() {
        git = git.configured(["user.name=cuer", "user.email=cuer@localhost"]);
    }
    Ok(git.configured([
        "commit.gpgSign=false",
        "rerere.enabled=false",
        "checkout.workers=0",
    ]))
}
