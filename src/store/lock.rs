//! Locks among processes, which end with their holders however those end.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::files::create_private_dir;
use crate::platform::LockHolder;
use crate::progress::waiting_for;

/// A wait that lasts this long is explained to the user.
pub(super) const LONG_WAIT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(1);
/// How often a waiter asks whether the holder is suspended.
const LOOK_AT_HOLDER: Duration = Duration::from_millis(50);

/// An exclusive lock on a file.
pub struct Lock(File);

/// How a wait with a limit ended.
pub enum Turn {
    Taken(#[expect(dead_code, reason = "it is only held")] Lock),
    /// The holder is still at work.
    Busy,
    /// The holder is suspended, or the lock cannot be made, so nobody else is doing the work that
    /// it covers.
    Stalled,
}

impl Lock {
    /// Waits for as long as it takes, and says what for.
    pub fn wait(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        if !try_for(&file, LONG_WAIT)? {
            explain_wait(path);
            file.lock()?;
        }
        Ok(Self(file))
    }

    /// For a lock that only keeps work from being done twice. Whatever the outcome, the caller goes
    /// on.
    pub fn wait_at_most(path: &Path, patience: Duration) -> Turn {
        let Ok(file) = Self::open(path) else {
            return Turn::Stalled;
        };
        let began = Instant::now();
        let mut has_explained = false;
        loop {
            match try_for(&file, LOOK_AT_HOLDER.min(patience)) {
                Ok(true) => return Turn::Taken(Self(file)),
                Ok(false) if !LockHolder::of(path).is_some_and(|holder| holder.is_suspended) => {}
                _ => return Turn::Stalled,
            }
            if began.elapsed() >= patience {
                return Turn::Busy;
            }
            if began.elapsed() >= 3 * LONG_WAIT && !has_explained {
                explain_wait(path);
                has_explained = true;
            }
        }
    }

    fn open(path: &Path) -> Result<File> {
        path.parent().map_or(Ok(()), create_private_dir)?;
        let file = File::options().create(true).append(true).open(path);
        file.with_context(|| format!("cannot lock {}", path.display()))
    }

    /// Given to a child as its stdin, this keeps the lock for as long as that child lives, even if
    /// we die.
    pub fn share(&self) -> Result<File> {
        Ok(self.0.try_clone()?)
    }
}

/// Returns whether the file was locked in time.
pub(super) fn try_for(file: &File, patience: Duration) -> std::io::Result<bool> {
    let deadline = Instant::now() + patience;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => std::thread::sleep(POLL),
        }
    }
}

fn explain_wait(path: &Path) {
    let held = held_by(LockHolder::of(path));
    waiting_for(format_args!("{}, which {held}", path.display()));
}

/// Such as "is held by process 12, which is suspended".
pub(super) fn held_by(holder: Option<LockHolder>) -> String {
    holder.map_or("is held by another process".into(), |holder| {
        format!("is held by {holder}")
    })
}

/// A sign of life that any process can check, from any container, and that a `kill -9` or a reboot
/// takes away.
pub struct Lease {
    pub name: String,
    path: PathBuf,
    _held: Lock,
}

impl Lease {
    pub fn take(directory: &Path) -> Result<Self> {
        let name = crate::random::id();
        let path = directory.join(&name);
        Ok(Self {
            _held: Lock::wait(&path)?,
            name,
            path,
        })
    }

    /// A lease that cannot be examined counts as held, since its holder may well be alive. The file
    /// of a lease that has ended is deleted.
    pub fn is_held(directory: &Path, name: &str) -> bool {
        let Some(name) = Path::new(name).file_name() else {
            return false;
        };
        let path = directory.join(name);
        let file = match File::open(&path) {
            Ok(file) => file,
            Err(error) => return error.kind() != ErrorKind::NotFound,
        };
        let has_ended = file.try_lock_shared().is_ok();
        if has_ended {
            let _ = fs::remove_file(&path);
        }
        !has_ended
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
