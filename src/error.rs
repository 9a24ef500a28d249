//! Errors that say what to do next, and the exit codes that scripts rely on.

use std::fmt::{self, Display};
use std::io::ErrorKind as Io;

use rusqlite::ErrorCode as Sqlite;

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
        let advice = |cause: &(dyn std::error::Error + 'static)| {
            let code = cause
                .downcast_ref::<rusqlite::Error>()
                .and_then(rusqlite::Error::sqlite_error_code);
            Some(
                match (
                    code,
                    cause
                        .downcast_ref::<std::io::Error>()
                        .map(std::io::Error::kind),
                ) {
                    (Some(Sqlite::DiskFull | Sqlite::SystemIoFailure), _)
                    | (_, Some(Io::StorageFull | Io::QuotaExceeded)) => {
                        "free some disk space and try again; what was stored before is intact"
                    }
                    (Some(Sqlite::ReadOnly | Sqlite::CannotOpen), _)
                    | (_, Some(Io::PermissionDenied | Io::ReadOnlyFilesystem)) => {
                        "check the owner and permissions of that path, and that its disk is writable and has room"
                    }
                    (Some(Sqlite::DatabaseCorrupt | Sqlite::NotADatabase), _) => {
                        "the store is damaged and was left as it is: restore it from a backup of its whole directory, or salvage it with `sqlite3 FILE .recover`"
                    }
                    (Some(Sqlite::DatabaseBusy), _) => {
                        "another process has held the store for a minute; resume or end it"
                    }
                    _ => return None,
                },
            )
        };
        error
            .downcast_ref::<Self>()
            .and_then(|failure| failure.hint.clone())
            .or_else(|| error.chain().find_map(advice).map(String::from))
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
