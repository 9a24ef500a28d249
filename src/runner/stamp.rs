//! Telling whether files have been written, without git and without reading them.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

/// What is known of a file from outside. It differs once the file has been written.
#[derive(PartialEq)]
pub struct FileStamp {
    size: u64,
    inode: u64,
    pub changed: ChangeTime,
}

/// When a file last changed, by its file system's clock. No program can set this back.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct ChangeTime {
    seconds: i64,
    nanoseconds: i64,
}

impl ChangeTime {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            seconds: metadata.ctime(),
            nanoseconds: metadata.ctime_nsec(),
        }
    }
}

/// `None` if there is no such file. A link is not followed.
pub fn of_file(path: &Path) -> Option<FileStamp> {
    let metadata = path.symlink_metadata().ok()?;
    Some(FileStamp {
        size: metadata.len(),
        inode: metadata.ino(),
        changed: ChangeTime::of(&metadata),
    })
}

/// The stamp of every file of the project that a `.gitignore` does not exclude.
pub fn of_tree(root: &Path) -> BTreeMap<PathBuf, Option<FileStamp>> {
    WalkBuilder::new(root)
        .hidden(false)
        .ignore(false)
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != ".cuer")
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        .map(|file| (file.path().to_owned(), of_file(file.path())))
        .collect()
}
