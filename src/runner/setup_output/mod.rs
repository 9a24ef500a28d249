//! What the setup wrote into a worktree. It may be a secret, so none of it is ever committed.

mod separate;
mod traces;

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::in_place::{Stamp, stamp};
use super::worktree::Change;
use crate::git::Git;
use separate::separate;
use traces::Traces;

/// Of the files that the setup adds, so many are remembered, those nearest the top first. The rest are dependencies.
const MOST_ADDED_FILES: usize = 500;
const LARGEST_ADDED_FILE: u64 = 256 << 10;
/// An ignored folder with more entries than this is a cache, and is not looked into.
const LARGEST_IGNORED_FOLDER: usize = 50;

/// The state of a worktree between its setup and its agent. Paths are from the top of the worktree.
pub struct SetupOutput {
    git: Git,
    base: String,
    /// The untracked files and the ignored ones.
    added: HashSet<PathBuf>,
    ignored_folders: Vec<PathBuf>,
    /// The tracked files that it changed or deleted, and how it left them.
    changed: BTreeMap<PathBuf, Option<Stamp>>,
    written: BTreeMap<PathBuf, Written>,
    /// When it ended, by the file system's clock.
    ended: (i64, i64),
}

/// One file that the setup wrote.
struct Written {
    /// None if the file is not tracked.
    committed: Option<Vec<u8>>,
    set_up: Vec<u8>,
    traces: Traces,
}

/// What to commit for a file that the agent changed.
pub enum Share {
    /// The file as it is.
    Whole,
    /// This content, which is the file less the setup's edit.
    Part(Vec<u8>),
    Nothing,
    /// It has something that the setup wrote into that file, which cannot be taken out.
    MixedWith(PathBuf),
}

impl SetupOutput {
    /// `differences` are those between the worktree and `base`, now that the setup has run.
    pub fn read(git: Git, base: &str, differences: Vec<Change>) -> Result<Self> {
        let mut added = HashSet::new();
        let mut changed = BTreeMap::new();
        let mut written = BTreeMap::new();
        for Change { path, is_new } in differences {
            if is_new {
                added.insert(path);
                continue;
            }
            let file = git.directory.join(&path);
            // A submodule has no content.
            if let Some(set_up) = content(&file) {
                written.insert(
                    path.clone(),
                    Written::new(Some(committed(&git, base, &path)?), set_up),
                );
            }
            changed.insert(path, stamp(&file));
        }

        let listing = git.bytes([
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ])?;
        let mut ignored_folders = Vec::new();
        for entry in listing
            .split(|byte| *byte == 0)
            .filter(|entry| !entry.is_empty())
        {
            let path = PathBuf::from(OsStr::from_bytes(entry));
            if entry.ends_with(b"/") {
                added.extend(files_of_small_folder(&git.directory, &path));
                ignored_folders.push(path);
            } else {
                added.insert(path);
            }
        }

        let mut nearest_first: Vec<_> = added.iter().collect();
        nearest_first.sort_by_key(|path| (path.components().count(), *path));
        for path in nearest_first.into_iter().take(MOST_ADDED_FILES) {
            // Through a link too, as after `ln -s $CUER_ROOT/.env`.
            let file = git.directory.join(path);
            let is_small = file
                .metadata()
                .is_ok_and(|stat| stat.is_file() && stat.len() <= LARGEST_ADDED_FILE);
            if is_small && let Ok(set_up) = fs::read(&file) {
                written.insert(path.clone(), Written::new(None, set_up));
            }
        }

        let now = tempfile::tempfile_in(&git.directory)?.metadata()?;
        let ended = (now.ctime(), now.ctime_nsec());
        Ok(Self {
            git,
            base: base.to_owned(),
            added,
            ignored_folders,
            changed,
            written,
            ended,
        })
    }

    /// Whether a file that differs from the base is the setup's alone. One that it added is, even if edited since.
    pub fn owns(&self, path: &Path) -> bool {
        let file = self.git.directory.join(path);
        if let Some(left) = self.changed.get(path) {
            return *left == stamp(&file);
        }
        // The agent may have changed what is ignored.
        let was_ignored = self
            .ignored_folders
            .iter()
            .any(|folder| path.starts_with(folder));
        let is_old = || {
            file.symlink_metadata()
                .is_ok_and(|stat| (stat.ctime(), stat.ctime_nsec()) < self.ended)
        };
        self.added.contains(path) || was_ignored && is_old()
    }

    /// The agent's share of a file that it changed.
    pub fn agents_share(&self, change: &Change) -> Result<Share> {
        let Some(edited) = content(&self.git.directory.join(&change.path)) else {
            return Ok(Share::Whole);
        };
        let mut own = edited.clone();
        if let Some((source, written)) = self.origin(change, &edited) {
            let Some(separated) = written.take_out_of(&edited) else {
                return Ok(Share::MixedWith(source.clone()));
            };
            if !change.is_new && written.committed.as_ref() == Some(&separated) {
                return Ok(Share::Nothing);
            }
            own = separated;
        }
        Ok(match self.source_of_traces_in(&own)? {
            Some(source) => Share::MixedWith(source.clone()),
            None if own == edited => Share::Whole,
            None => Share::Part(own),
        })
    }

    /// The tracked file, changed by the setup, that this one is, or is a copy or a new name of.
    fn origin(&self, change: &Change, edited: &[u8]) -> Option<(&PathBuf, &Written)> {
        if let Some(same) = self.written.get_key_value(&change.path) {
            return Some(same);
        }
        let lines: HashSet<_> = edited.split(|byte| *byte == b'\n').collect();
        let is_copied = |written: &Written| {
            let set_up: Vec<_> = written
                .set_up
                .split(|byte| *byte == b'\n')
                .filter(|line| !line.is_empty())
                .collect();
            set_up.iter().filter(|line| lines.contains(*line)).count() * 2 > set_up.len()
        };
        let mut tracked = self
            .written
            .iter()
            .filter(|(_, written)| written.committed.is_some());
        tracked.find(|(_, written)| is_copied(written) && written.has_left_a_line_in(&lines))
    }

    /// The file of the setup's from which the content has something that the repository does not have already.
    fn source_of_traces_in(&self, content: &[u8]) -> Result<Option<&PathBuf>> {
        let text = String::from_utf8_lossy(content);
        for (source, written) in &self.written {
            let is_copy = !content.trim_ascii().is_empty() && content == written.set_up;
            if is_copy && !self.is_committed_file(content)? {
                return Ok(Some(source));
            }
            for trace in written.traces.found_in(&text) {
                if !self.is_committed_text(trace) {
                    return Ok(Some(source));
                }
            }
        }
        Ok(None)
    }

    fn is_committed_file(&self, content: &[u8]) -> Result<bool> {
        let id = String::from_utf8(self.git.feed(["hash-object", "--stdin"], content)?)?;
        Ok(self
            .git
            .text(["ls-tree", "-r", &self.base])?
            .contains(id.trim()))
    }

    fn is_committed_text(&self, text: &str) -> bool {
        // On stdin, since an argument would show in the process list. Finding nothing is a failure to git.
        self.git
            .feed(
                ["grep", "--quiet", "--fixed-strings", "-f", "-", &self.base],
                text.as_bytes(),
            )
            .is_ok()
    }
}

impl Written {
    fn new(committed: Option<Vec<u8>>, set_up: Vec<u8>) -> Self {
        let before = String::from_utf8_lossy(committed.as_deref().unwrap_or_default());
        let traces = Traces::new(&before, &String::from_utf8_lossy(&set_up));
        Self {
            committed,
            set_up,
            traces,
        }
    }

    /// Whether any of the lines is one that the setup put in this file.
    fn has_left_a_line_in(&self, lines: &HashSet<&[u8]>) -> bool {
        let known: HashSet<_> = self
            .committed
            .iter()
            .flat_map(|text| text.split(|byte| *byte == b'\n'))
            .collect();
        self.set_up
            .split(|byte| *byte == b'\n')
            .any(|line| !known.contains(line) && lines.contains(line))
    }

    /// The edited file as it would be had the setup not run. None if that cannot be told.
    fn take_out_of(&self, edited: &[u8]) -> Option<Vec<u8>> {
        let committed = self.committed.as_ref()?;
        if edited == self.set_up {
            return Some(committed.clone());
        }
        if *committed == self.set_up {
            return Some(edited.to_vec());
        }
        separate(
            as_text(committed)?,
            as_text(&self.set_up)?,
            as_text(edited)?,
        )
        .map(String::into_bytes)
    }
}

fn as_text(content: &[u8]) -> Option<&str> {
    str::from_utf8(content)
        .ok()
        .filter(|text| !text.contains('\0'))
}

/// As git sees it: a link's content is the path that it leads to.
fn content(file: &Path) -> Option<Vec<u8>> {
    match fs::read_link(file) {
        Ok(target) => Some(target.as_os_str().as_bytes().to_vec()),
        Err(_) if file.is_file() => fs::read(file).ok(),
        Err(_) => None,
    }
}

/// A file of that commit, as a checkout writes it.
fn committed(git: &Git, commit: &str, path: &Path) -> Result<Vec<u8>> {
    let mut name = OsString::from(format!("{commit}:"));
    name.push(path);
    git.bytes([OsStr::new("cat-file"), OsStr::new("--filters"), &name])
}

fn files_of_small_folder(top: &Path, folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(top.join(folder))
        .standard_filters(false)
        .build();
    let entries: Vec<_> = walk.flatten().take(LARGEST_IGNORED_FOLDER + 1).collect();
    if entries.len() > LARGEST_IGNORED_FOLDER {
        return Vec::new();
    }
    let files = entries
        .iter()
        .map(|entry| entry.path())
        .filter(|path| path.is_file());
    files
        .filter_map(|file| Some(file.strip_prefix(top).ok()?.to_owned()))
        .collect()
}
