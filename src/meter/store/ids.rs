//! The numbers by which the meter's rows refer to each other.

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

/// Declares a type that is stored as an integer.
macro_rules! stored_number {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub i64);

        impl ToSql for $name {
            fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
                target.assign_int(self.0)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    };
}

stored_number! {
    /// A conversation: a session's own, or a sub-agent's. A session goes by that of its own.
    ThreadId
}

stored_number! {
    /// A log file, until it is rewritten.
    LogId
}

stored_number! {
    /// A row of packed requests.
    BundleId
}

stored_number! {
    /// A job's number on this machine.
    JobId
}

stored_number! {
    /// Counts the writes of what the logs say, so that a reader can ask what is new since one.
    Revision
}
