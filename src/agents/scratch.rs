//! Temporary files that one run of an agent needs.

use std::cell::OnceCell;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::TempDir;

/// A temporary directory that no other user can read. Most runs need none, so it is made on first
/// use.
#[derive(Default)]
pub struct Scratch(OnceCell<TempDir>);

impl Scratch {
    /// Makes a folder in it.
    pub(super) fn folder(&self, name: &str) -> Result<PathBuf> {
        let directory = match self.0.get() {
            Some(directory) => directory,
            None => {
                let private = PermissionsExt::from_mode(0o700);
                let made = tempfile::Builder::new()
                    .prefix("cuer-")
                    .permissions(private)
                    .tempdir();
                let made = made.context("cannot make a temporary directory")?;
                self.0.get_or_init(|| made)
            }
        };
        let folder = directory.path().join(name);
        fs::create_dir(&folder)?;
        Ok(folder)
    }

    /// The directory, if one was made. Dropping it deletes it.
    pub fn into_directory(self) -> Option<TempDir> {
        self.0.into_inner()
    }
}
