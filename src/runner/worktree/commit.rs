//! Making one commit of the agent's changes, with nothing in it that the setup wrote.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::setup_output::Share;
use super::{ChangedFile, Worktree};
use crate::ids::CommitId;

/// The one permission bit that git keeps.
const OWNER_EXECUTES: u32 = 0o100;

/// What came of committing an agent's changes.
pub enum CommitOutcome {
    Made(CommitId),
    NothingChanged,
    /// `file` has something that the setup wrote into `source`, and that cannot be taken out.
    MixedWithSetup {
        file: PathBuf,
        source: PathBuf,
    },
}

impl Worktree<'_> {
    /// Commits the agent's share of those files on the base.
    pub fn commit(&self, files: &[ChangedFile], message: &str) -> Result<CommitOutcome> {
        if let Some(nested) = files.iter().find(|file| file.is_repository()) {
            self.dissolve_repository(&nested.path)?;
            return self.commit(&self.changed_files()?, message);
        }
        let mut whole = Vec::new();
        let mut parts = Vec::new();
        for file in files {
            let share = match &self.setup_output {
                Some(setup_output) => setup_output.agents_share(file)?,
                None => Share::Whole,
            };
            match share {
                Share::Whole => whole.push(file.clone()),
                Share::Part(content) => parts.push((&file.path, content)),
                Share::Nothing => {}
                Share::MixedWith(source) => {
                    let file = file.path.clone();
                    return Ok(CommitOutcome::MixedWithSetup { file, source });
                }
            }
        }
        if whole.is_empty() && parts.is_empty() {
            return Ok(CommitOutcome::NothingChanged);
        }
        self.update_index(&["--add", "--remove", "--replace"], &whole)?;
        for (path, content) in parts {
            self.stage_content(path, &content)?;
        }
        self.commit_index(message).map(CommitOutcome::Made)
    }

    /// Makes the last commit again, without some of its new files.
    pub fn amend_without(&self, unwanted: &[ChangedFile], message: &str) -> Result<CommitId> {
        self.git().run(["reset", "--quiet"])?;
        self.update_index(&["--force-remove"], unwanted)?;
        self.commit_index(message)
    }

    /// Commits what is staged on the base, and moves HEAD there.
    pub(super) fn commit_index(&self, message: &str) -> Result<CommitId> {
        let git = self.git();
        let tree = git.text(["write-tree"])?;
        // Git refuses a message that has a NUL in it.
        let message = message.replace('\0', "");
        let arguments = ["commit-tree", "-p", self.base()?.as_str(), &tree];
        let output = git.feed(arguments, message.as_bytes())?;
        let commit: CommitId = String::from_utf8(output)?.trim().parse()?;
        git.run(["update-ref", "--no-deref", "HEAD", commit.as_str()])?;
        Ok(commit)
    }

    /// Makes plain files of a repository that the agent has created or cloned.
    fn dissolve_repository(&self, path: &Path) -> Result<()> {
        let dot_git = self.path.join(path).join(".git");
        if dot_git.is_dir() {
            fs::remove_dir_all(dot_git)?;
        } else {
            fs::remove_file(dot_git)?;
        }
        Ok(())
    }

    fn update_index(&self, options: &[&str], files: &[ChangedFile]) -> Result<()> {
        let mut paths = Vec::new();
        for file in files {
            paths.extend(file.path.as_os_str().as_bytes());
            paths.push(0);
        }
        let arguments = [&["update-index"], options, &["-z", "--stdin"]].concat();
        self.git().feed(arguments, &paths)?;
        Ok(())
    }

    /// Stages other content than the file has. The file stays, as the checks need the setup's edit.
    fn stage_content(&self, path: &Path, content: &[u8]) -> Result<()> {
        let git = self.git();
        let store = ["hash-object", "-w", "--stdin", "--path"].map(Path::new);
        let blob = String::from_utf8(git.feed(store.into_iter().chain([path]), content)?)?;
        let mode = git_mode(&self.path.join(path).symlink_metadata()?);
        let stage = [
            "update-index",
            "--add",
            "--replace",
            "--cacheinfo",
            mode,
            blob.trim(),
        ];
        git.run(stage.map(Path::new).into_iter().chain([path]))
    }
}

/// How git's index says that a file is a link, a program, or neither.
fn git_mode(metadata: &fs::Metadata) -> &'static str {
    if metadata.is_symlink() {
        "120000"
    } else if metadata.permissions().mode() & OWNER_EXECUTES != 0 {
        "100755"
    } else {
        "100644"
    }
}
