//! A private copy of `meter.db`, in memory, on which a guard works while it cannot write the file.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rusqlite::Connection;

use super::database::MACHINE;

/// After this long the file is tried again.
const LIFETIME: Duration = Duration::from_secs(5);
/// The small tables that no log can refill.
const IRREPLACEABLE: [&str; 8] = [
    "machine",
    "workspace",
    "memory",
    "ack",
    "host",
    "job",
    "binding",
    "ward",
];

/// The copy. What is read from the logs into it is lost with it, and read again.
pub struct StoreCopy {
    pub db: Rc<Connection>,
    /// Why the file is not used.
    pub cause: Rc<anyhow::Error>,
    /// False if the file could not be read either, so that only the recent logs say what was spent.
    pub has_history: bool,
    /// The size of the backlog when it was last run here.
    pub replayed: u64,
    made: Instant,
    original: Stamp,
}

impl StoreCopy {
    /// Of all that the file holds, or else `without_history`.
    pub fn whole(directory: &Path, cause: anyhow::Error) -> Result<Self> {
        let original = Stamp::of(directory);
        match MACHINE.load(directory) {
            Ok(db) => Ok(Self::new(db, cause, true, original)),
            // A store that could never be made has no history to lose.
            Err(_) if !directory.join(MACHINE.file).exists() => {
                Ok(Self::new(MACHINE.empty()?, cause, true, original))
            }
            Err(_) => Self::without_history(directory, cause),
        }
    }

    /// An empty store, with whatever can still be read of the small tables.
    pub fn without_history(directory: &Path, cause: anyhow::Error) -> Result<Self> {
        let original = Stamp::of(directory);
        let db = MACHINE.empty()?;
        MACHINE.salvage(directory, &IRREPLACEABLE, &db);
        Ok(Self::new(db, cause, false, original))
    }

    fn new(db: Connection, cause: anyhow::Error, has_history: bool, original: Stamp) -> Self {
        Self {
            db: Rc::new(db),
            cause: Rc::new(cause),
            has_history,
            replayed: 0,
            made: Instant::now(),
            original,
        }
    }

    /// Whether the file is due another try, or somebody has written to it, perhaps an ack.
    pub fn is_outdated(&self, directory: &Path) -> bool {
        self.made.elapsed() >= LIFETIME || Stamp::of(directory) != self.original
    }
}

/// Changes whenever the store or its write-ahead log is written.
#[derive(PartialEq)]
struct Stamp([Option<[i64; 4]>; 2]);

impl Stamp {
    fn of(directory: &Path) -> Self {
        let marks = |suffix| {
            let stat = directory
                .join(format!("{}{suffix}", MACHINE.file))
                .metadata()
                .ok()?;
            let marks = [
                stat.ino().cast_signed(),
                stat.len().cast_signed(),
                stat.mtime(),
                stat.mtime_nsec(),
            ];
            (stat.len() > 0).then_some(marks)
        };
        Self(["", "-wal"].map(marks))
    }
}
