//! Errors that say what to do next, and the exit codes that scripts rely on.

use std::fmt::{self, Display};
use std::io::ErrorKind as Io;

use rusqlite::ErrorCode as Sqlite;

/// The exit codes, apart from 0. docs/records.md says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Failed = 1,
    Usage = 2,
    NeedsAnswers = 3,
    NothingToRun = 4,
    Refused = 5,
}

/// An error with an exit code and a hint. `main` looks for it under any added context.
#[derive(Debug)]
pub struct Failure {
    message: String,
    pub hint: Option<String>,
    pub exit: Exit,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self::with(Exit::Failed, message)
    }

    pub fn usage(message: impl Display) -> Self {
        Self::with(Exit::Usage, message)
    }

    pub fn refused(message: impl Display) -> Self {
        Self::with(Exit::Refused, message)
    }

    pub fn with(exit: Exit, message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            hint: None,
            exit,
        }
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self {
            hint: Some(hint.to_string()),
            ..self
        }
    }

    /// The error with its causes, each said once.
    pub fn describe(error: &anyhow::Error) -> String {
        // SQLite's errors repeat themselves as their own cause.
        crate::text::join(
            error
                .chain()
                .filter(|cause| !cause.is::<rusqlite::ffi::Error>()),
            ": ",
        )
    }

    /// Its own hint, or the next step after a fault of the disk or of a store.
    pub fn hint_for(error: &anyhow::Error) -> Option<String> {
        let own = error
            .downcast_ref::<Self>()
            .and_then(|failure| failure.hint.clone());
        own.or_else(|| error.chain().find_map(advice_for).map(String::from))
    }
}

const FREE_SPACE: &str = "free some disk space and try again; what was stored before is intact";
const CHECK_ACCESS: &str = "check the owner and permissions of that path, \
                            and that its disk is writable and has room";
const RESTORE: &str = "the store is damaged and was left as it is: restore it from a backup of its \
                       whole directory, or salvage it with `sqlite3 FILE .recover`";
const END_HOLDER: &str = "another process has held the store for a minute; resume or end it";

fn advice_for(cause: &(dyn std::error::Error + 'static)) -> Option<&'static str> {
    if let Some(error) = cause.downcast_ref::<std::io::Error>() {
        return match error.kind() {
            Io::StorageFull | Io::QuotaExceeded => Some(FREE_SPACE),
            Io::PermissionDenied | Io::ReadOnlyFilesystem => Some(CHECK_ACCESS),
            _ => None,
        };
    }
    match cause
        .downcast_ref::<rusqlite::Error>()?
        .sqlite_error_code()?
    {
        Sqlite::DiskFull | Sqlite::SystemIoFailure => Some(FREE_SPACE),
        Sqlite::ReadOnly | Sqlite::CannotOpen => Some(CHECK_ACCESS),
        Sqlite::DatabaseCorrupt | Sqlite::NotADatabase => Some(RESTORE),
        Sqlite::DatabaseBusy => Some(END_HOLDER),
        _ => None,
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
