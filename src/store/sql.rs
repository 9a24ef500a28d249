//! The few ways in which the modules talk to SQLite.

use anyhow::Result;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior};
use serde::{Serialize, de::DeserializeOwned};

/// Cached statements, and transactions that nest.
pub trait Sql {
    /// Returns how many rows changed.
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;
    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>>;
    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>>;
    /// Does `work` wholly or not at all. The lock is taken first: an upgrade from reading would
    /// fail, not wait.
    fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T>;
    /// Does `work` on one consistent view.
    fn snapshot<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T>;

    fn values<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    /// The first column of the first row, unless there is none or it is null.
    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.row(sql, params, |row| row.get(0))?.flatten())
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .prepare_cached(sql)?
            .query_map(params, map)?
            .collect::<Result<_, _>>()?)
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self
            .prepare_cached(sql)?
            .query_row(params, map)
            .optional()?)
    }

    fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        transact(self, TransactionBehavior::Immediate, work)
    }

    fn snapshot<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        transact(self, TransactionBehavior::Deferred, work)
    }
}

fn transact<T>(
    db: &Connection,
    behavior: TransactionBehavior,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if !db.is_autocommit() {
        return work();
    }
    let transaction = Transaction::new_unchecked(db, behavior)?;
    let result = work()?;
    transaction.commit()?;
    Ok(result)
}

/// Differs once any connection has written to the store.
#[derive(Clone, Copy, PartialEq)]
pub struct StoreVersion {
    others_writes: Option<i64>,
    own_writes: u64,
}

impl StoreVersion {
    pub(super) fn of(db: &Connection) -> Result<Self> {
        Ok(Self {
            others_writes: db.value("PRAGMA data_version", [])?,
            own_writes: db.total_changes(),
        })
    }
}

/// A column that holds JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        target.assign_transient_text(
            text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?,
        )
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_slice(value.as_bytes()?)
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

/// Declares an enum whose variants have one name each, in flags, records and the stores alike.
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        $vis:vis enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+ }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(clap::ValueEnum, serde::Serialize, serde::Deserialize)]
        $vis enum $name {
            $($(#[$variant_meta])* #[value(name = $text)] #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl rusqlite::ToSql for $name {
            fn to_sql(&self, target: rusqlite::types::Assign) -> rusqlite::Result<()> {
                target.assign_transient_text(self.name())
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(
                value: rusqlite::types::ValueRef<'_>,
            ) -> rusqlite::types::FromSqlResult<Self> {
                match value.as_str()? {
                    $($text => Ok(Self::$variant),)+
                    _ => Err(rusqlite::types::FromSqlError::InvalidType),
                }
            }
        }
    };
}
pub(crate) use named_enum;
