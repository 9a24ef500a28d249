//! Telling whether a directory has changed, without git.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

/// Differs once a file has been written.
pub type Stamp = [i64; 4];

pub fn stamp(path: &Path) -> Option<Stamp> {
    let stat = path.symlink_metadata().ok()?;
    Some([
        stat.len().cast_signed(),
        stat.ino().cast_signed(),
        stat.ctime(),
        stat.ctime_nsec(),
    ])
}

/// Every file that a `.gitignore` does not exclude.
pub fn snapshot(root: &Path) -> BTreeMap<PathBuf, Option<Stamp>> {
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false)
        .ignore(false)
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != ".cuer");
    let files = walk
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files
        .map(|file| (file.path().to_owned(), stamp(file.path())))
        .collect()
}
