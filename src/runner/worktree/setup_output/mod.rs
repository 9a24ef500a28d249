//! What the setup wrote into a worktree. It may be a secret, so none of it is ever committed.

mod separate;
mod traces;

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::ChangedFile;
use crate::git::Git;
use crate::ids::CommitId;
use crate::runner::stamp::{self, ChangeTime, FileStamp};
use separate::separate;
use traces::Traces;

/// How many of the files that the setup adds have their content remembered, those nearest the top
/// first. The rest are taken for dependencies.
const MOST_ADDED_FILES: usize = 500;
const LARGEST_ADDED_FILE: u64 = 256 << 10;
/// An ignored folder with more entries than this is a cache, and is not looked into.
const LARGEST_IGNORED_FOLDER: usize = 50;

/// The state of a worktree between its setup and its agent. Paths are from its top.
pub struct SetupOutput {
    git: Git,
    base: CommitId,
    /// The untracked files and the ignored ones.
    added: HashSet<PathBuf>,
    ignored_folders: Vec<PathBuf>,
    /// The tracked files that it changed or deleted, and how it left them.
    changed: BTreeMap<PathBuf, Option<FileStamp>>,
    /// The files whose content is remembered.
    written: BTreeMap<PathBuf, Written>,
    /// When it ended, by the file system's clock.
    ended: ChangeTime,
}

/// One file that the setup wrote.
struct Written {
    /// Its content in the base, or `None` if it is not tracked.
    committed: Option<Vec<u8>>,
    /// Its content after the setup.
    set_up: Vec<u8>,
    traces: Traces,
}

/// What to commit for a file that the agent changed.
pub enum Share {
    /// The file as it is.
    Whole,
    /// This content, which is the file less the setup's edit.
    Part(Vec<u8>),
    /// Without the setup's edit, the file is as it was committed.
    Nothing,
    /// It has something that the setup wrote into that file, which cannot be taken out.
    MixedWith(PathBuf),
}

impl SetupOutput {
    /// `differences` are those between the worktree and `base`, now that the setup has run.
    pub fn read(git: Git, base: &CommitId, differences: Vec<ChangedFile>) -> Result<Self> {
        let mut output = Self {
            git,
            base: base.clone(),
            added: HashSet::new(),
            ignored_folders: Vec::new(),
            changed: BTreeMap::new(),
            written: BTreeMap::new(),
            ended: ChangeTime::default(),
        };
        for ChangedFile { path, is_new } in differences {
            if is_new {
                output.added.insert(path);
            } else {
                output.read_tracked(path)?;
            }
        }
        output.list_ignored()?;
        output.read_added();
        // The file system's clock may differ from ours, so a new file tells the time.
        let new_file = tempfile::tempfile_in(&output.git.directory)?;
        output.ended = ChangeTime::of(&new_file.metadata()?);
        Ok(output)
    }

    fn read_tracked(&mut self, path: PathBuf) -> Result<()> {
        let file = self.git.directory.join(&path);
        // A submodule has no content.
        if let Some(set_up) = content(&file) {
            let committed = committed(&self.git, &self.base, &path)?;
            let written = Written::new(Some(committed), set_up);
            self.written.insert(path.clone(), written);
        }
        self.changed.insert(path, stamp::of_file(&file));
        Ok(())
    }

    fn list_ignored(&mut self) -> Result<()> {
        let listing = self.git.bytes([
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ])?;
        let entries = listing.split(|byte| *byte == 0);
        for entry in entries.filter(|entry| !entry.is_empty()) {
            let path = PathBuf::from(OsStr::from_bytes(entry));
            if entry.ends_with(b"/") {
                let files = files_of_small_folder(&self.git.directory, &path);
                self.added.extend(files);
                self.ignored_folders.push(path);
            } else {
                self.added.insert(path);
            }
        }
        Ok(())
    }

    fn read_added(&mut self) {
        let mut nearest_first: Vec<_> = self.added.iter().collect();
        nearest_first.sort_by_key(|path| (path.components().count(), *path));
        for path in nearest_first.into_iter().take(MOST_ADDED_FILES) {
            // This follows links, as the one that `ln -s $CUER_ROOT/.env` makes.
            let file = self.git.directory.join(path);
            let is_small = file
                .metadata()
                .is_ok_and(|stat| stat.is_file() && stat.len() <= LARGEST_ADDED_FILE);
            if is_small && let Ok(set_up) = fs::read(&file) {
                let written = Written::new(None, set_up);
                self.written.insert(path.clone(), written);
            }
        }
    }

    /// Whether a file that differs from the base is the setup's alone. One that the setup added
    /// is, even if it has been edited since.
    pub fn owns(&self, path: &Path) -> bool {
        let stamp = || stamp::of_file(&self.git.directory.join(path));
        if let Some(as_left) = self.changed.get(path) {
            return *as_left == stamp();
        }
        // The agent may have changed what is ignored, and so brought the setup's files to light.
        let was_ignored = self
            .ignored_folders
            .iter()
            .any(|folder| path.starts_with(folder));
        let is_old = || stamp().is_some_and(|stamp| stamp.changed < self.ended);
        self.added.contains(path) || (was_ignored && is_old())
    }

    /// The agent's share of a file that it changed.
    pub fn agents_share(&self, file: &ChangedFile) -> Result<Share> {
        let Some(edited) = content(&self.git.directory.join(&file.path)) else {
            return Ok(Share::Whole);
        };
        let mut own = edited.clone();
        if let Some((source, written)) = self.origin(file, &edited) {
            let Some(separated) = written.take_out_of(&edited) else {
                return Ok(Share::MixedWith(source.clone()));
            };
            if !file.is_new && written.committed.as_ref() == Some(&separated) {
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
    fn origin(&self, file: &ChangedFile, edited: &[u8]) -> Option<(&PathBuf, &Written)> {
        if let Some(same) = self.written.get_key_value(&file.path) {
            return Some(same);
        }
        let edited: HashSet<_> = lines(edited).collect();
        self.written.iter().find(|(_, written)| {
            written.committed.is_some()
                && written.is_mostly_in(&edited)
                && written.has_left_a_line_in(&edited)
        })
    }

    /// The file of the setup's from which the content has something that the repository lacks.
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
        let tree = self.git.text(["ls-tree", "-r", self.base.as_str()])?;
        Ok(tree.contains(id.trim()))
    }

    fn is_committed_text(&self, text: &str) -> bool {
        // On stdin, since an argument would show in the process list.
        let base = self.base.as_str();
        let grep = ["grep", "--quiet", "--fixed-strings", "-f", "-", base];
        // To git, finding nothing is a failure.
        self.git.feed(grep, text.as_bytes()).is_ok()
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

    /// Whether more than half of this file's lines are among the others.
    fn is_mostly_in(&self, others: &HashSet<&[u8]>) -> bool {
        let own: Vec<_> = lines(&self.set_up)
            .filter(|line| !line.is_empty())
            .collect();
        let shared = own.iter().filter(|line| others.contains(*line)).count();
        shared * 2 > own.len()
    }

    /// Whether any of the others is a line that the setup put in this file.
    fn has_left_a_line_in(&self, others: &HashSet<&[u8]>) -> bool {
        let known: HashSet<_> = match &self.committed {
            Some(committed) => lines(committed).collect(),
            None => HashSet::new(),
        };
        lines(&self.set_up).any(|line| !known.contains(line) && others.contains(line))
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

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|byte| *byte == b'\n')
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
fn committed(git: &Git, commit: &CommitId, path: &Path) -> Result<Vec<u8>> {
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
