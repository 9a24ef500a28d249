//! How long a connection waits for another process to finish writing, and saying what it waits for.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rusqlite::Connection;

use super::lock::LONG_WAIT;
use crate::platform::LockHolder;
use crate::progress::waiting_for;

/// SQLite's own handler backs off to 100 ms, and so misses the gaps between another writer's
/// batches.
const POLL: Duration = Duration::from_micros(500);

// SQLite's busy handler is a plain function, so what it needs to know is kept here.
thread_local! {
    static OPENED: RefCell<BTreeSet<PathBuf>> = const { RefCell::new(BTreeSet::new()) };
    static IS_HURRIED: Cell<bool> = const { Cell::new(false) };
}

/// How long a connection waits.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// A minute, with a note that says what it waits for.
    Long,
    /// A fifth of a second, after which a guard works on a copy.
    Brief,
}

impl Patience {
    pub(super) fn limit(self) -> Duration {
        match self {
            Self::Long if !IS_HURRIED.get() => Duration::from_mins(1),
            _ => Duration::from_millis(200),
        }
    }

    pub(super) fn apply(self, db: &mut Connection, path: &Path) -> Result<()> {
        OPENED.with_borrow_mut(|paths| paths.insert(path.to_owned()));
        let handler: fn(i32) -> bool = match self {
            Self::Long => |polls| Self::Long.wait(polls),
            Self::Brief => |polls| Self::Brief.wait(polls),
        };
        Ok(db.busy_handler(Some(handler))?)
    }

    /// Returns whether to try again.
    fn wait(self, polls: i32) -> bool {
        let waited = POLL * polls.unsigned_abs();
        if waited == LONG_WAIT {
            waiting_for(describe_busy_store());
        }
        std::thread::sleep(POLL);
        waited < self.limit()
    }
}

/// Does `work` with only brief patience, on any connection.
pub fn briefly<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_HURRIED.replace(true);
    let result = work();
    IS_HURRIED.set(before);
    result
}

fn describe_busy_store() -> String {
    let describe = |path: &PathBuf| {
        Some(format!(
            "{}, which is held by {}",
            path.display(),
            writer_of(path)?
        ))
    };
    let described = OPENED.with_borrow(|paths| paths.iter().find_map(describe));
    described.unwrap_or("another process to finish writing cuer's store".into())
}

/// With a write-ahead log, the writer's lock is on the index beside the store.
pub(super) fn writer_of(store: &Path) -> Option<LockHolder> {
    LockHolder::of(&store.with_extension("db-shm")).or_else(|| LockHolder::of(store))
}
