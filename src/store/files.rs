//! Reading what users save, and writing so that a crash leaves the old file or the new one.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const LARGEST_INPUT_MB: u64 = 64;

/// The text of a file, or of stdin for `-`.
pub fn read_input(path: &Path) -> Result<String> {
    if path == "-" { decode(io::stdin()).context("cannot read stdin") } else { read_text(path) }
}

pub fn read_text(path: &Path) -> Result<String> {
    File::open(path)
        .map_err(Into::into)
        .and_then(decode)
        .with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    path.exists().then(|| read_text(path)).transpose()
}

fn decode(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take((LARGEST_INPUT_MB << 20) + 1).read_to_end(&mut bytes)?;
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
        if let Some(permissions) =
            mode.map(fs::Permissions::from_mode).or(target.metadata().ok().map(|old| old.permissions()))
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

/// A lock among processes, which ends with its holder however that ends.
pub struct Lock(File);

impl Lock {
    pub fn wait(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock()?;
        Ok(Self(file))
    }

    pub fn wait_at_most(path: &Path, patience: Duration) -> Result<Option<Self>> {
        let (file, deadline) = (Self::open(path)?, Instant::now() + patience);
        while file.try_lock().is_err() {
            if Instant::now() >= deadline {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Some(Self(file)))
    }

    fn open(path: &Path) -> Result<File> {
        path.parent().map_or(Ok(()), create_private_dir)?;
        File::options()
            .create(true)
            .append(true)
            .open(path)
            .with_context(|| format!("cannot lock {}", path.display()))
    }

    /// Given to a child as its stdin, this keeps the lock for as long as that child lives, even if we die.
    pub fn share(&self) -> Result<File> {
        Ok(self.0.try_clone()?)
    }
}

/// A sign of life that any process can check, from any container, and that a `kill -9` or a reboot takes away.
pub struct Lease {
    pub name: String,
    path: PathBuf,
    _held: Lock,
}

impl Lease {
    pub fn take(directory: &Path) -> Result<Self> {
        let name = crate::random::id();
        let path = directory.join(&name);
        Ok(Self { _held: Lock::wait(&path)?, name, path })
    }

    /// Clears away one that is not.
    pub fn is_held(directory: &Path, name: &str) -> bool {
        let Some(path) = Path::new(name).file_name().map(|name| directory.join(name)) else { return false };
        let Ok(file) = File::open(&path) else { return false };
        file.try_lock_shared().map(|()| fs::remove_file(&path)).is_err()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
