//! Reading what users save, and writing so that a crash leaves the old file or the new one.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

pub use super::lock::{Lease, Lock};

const LARGEST_INPUT_MB: u64 = 64;

/// The text of a file, or of stdin for `-`.
pub fn read_input(path: &Path) -> Result<String> {
    if path == "-" {
        decode(io::stdin()).context("cannot read stdin")
    } else {
        read_text(path)
    }
}

pub fn read_text(path: &Path) -> Result<String> {
    File::open(path)
        .map_err(Into::into)
        .and_then(decode)
        .with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    // A link that leads nowhere, or a directory that cannot be entered, is a fault and not an
    // absence.
    match path.symlink_metadata() {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        _ => read_text(path).map(Some),
    }
}

fn decode(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source
        .take((LARGEST_INPUT_MB << 20) + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= LARGEST_INPUT_MB << 20,
        "it is larger than the limit of {LARGEST_INPUT_MB} MB"
    );
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "it is not UTF-8 text; save it as UTF-8");
    Ok(text.into_owned())
}

/// Replaces a file whole. An existing one keeps its permissions, and a symlink stays a symlink.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace_with_mode(path, contents.as_ref(), None)
}

pub fn replace_with_mode(path: &Path, contents: &[u8], mode: Option<u32>) -> Result<()> {
    let write = || -> io::Result<()> {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let directory = target.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(directory)?;
        let mut draft = tempfile::NamedTempFile::new_in(directory)?;
        draft.write_all(contents)?;
        if let Some(permissions) = mode
            .map(fs::Permissions::from_mode)
            .or(target.metadata().ok().map(|old| old.permissions()))
        {
            draft.as_file().set_permissions(permissions)?;
        }
        draft.as_file().sync_data()?;
        draft.persist(&target)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn replace_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    replace(path, serde_json::to_string_pretty(value)? + "\n")
}

pub fn create_private_dir(path: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create {}", path.display()))
}

/// Notes the present time in an empty file, which takes no room on a full disk.
pub fn touch(path: &Path) -> io::Result<()> {
    File::options()
        .create(true)
        .append(true)
        .open(path)?
        .set_modified(SystemTime::now())
}

/// When the file was last touched, or written.
pub fn touched(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|stat| stat.modified()).ok()
}

/// Whether the file exists, with nothing in it.
pub fn is_empty(path: &Path) -> bool {
    path.metadata().is_ok_and(|stat| stat.len() == 0)
}
