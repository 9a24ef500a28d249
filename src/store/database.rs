//! Opening a store: recognising whose it is, then migrating it.

use std::fs::File;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter};

use super::patience::Patience;
use super::{Sql, lock};
use crate::error::Failure;
use crate::platform;

/// One of the two kinds of store.
pub struct Schema {
    pub file: &'static str,
    /// SQLite's `application_id`.
    application: i32,
    /// `user_version` counts those applied.
    migrations: &'static [&'static str],
    pragmas: &'static str,
    /// How many bytes may stay in the write-ahead log when the store is closed. The next to open it
    /// reads them all.
    unfolded: u64,
}

/// A power cut may lose the last rows read, which the logs still have.
pub const MACHINE: Schema = Schema {
    file: "meter.db",
    application: i32::from_be_bytes(*b"cuM "),
    migrations: &[
        include_str!("migrations/machine/001_initial.sql"),
        include_str!("migrations/machine/002_bindings.sql"),
    ],
    pragmas: "PRAGMA synchronous = NORMAL;
              PRAGMA cache_size = -6000;
              PRAGMA wal_autocheckpoint = 500",
    unfolded: 256 << 10,
};

pub const WORKSPACE: Schema = Schema {
    file: "cuer.db",
    application: i32::from_be_bytes(*b"cuW "),
    migrations: &[include_str!("migrations/workspace/001_initial.sql")],
    pragmas: "PRAGMA synchronous = FULL",
    unfolded: 0,
};

/// Whether the error is that another process holds the store.
pub fn is_busy(error: &anyhow::Error) -> bool {
    matches!(
        code_of(error),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked)
    )
}

fn cannot_make_index(error: &anyhow::Error) -> bool {
    matches!(
        code_of(error),
        Some(
            ErrorCode::SystemIoFailure
                | ErrorCode::DiskFull
                | ErrorCode::CannotOpen
                | ErrorCode::ReadOnly
        )
    )
}

fn code_of(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

impl Schema {
    pub fn open(&self, directory: &Path, patience: Patience) -> Result<Connection> {
        let path = directory.join(self.file);
        self.connect(directory, &path, patience)
            .with_context(|| format!("cannot open {}", path.display()))
    }

    fn connect(&self, directory: &Path, path: &Path, patience: Patience) -> Result<Connection> {
        let mut db = tuned(Connection::open(path)?)?;
        patience.apply(&mut db, path)?;
        // Until the file is known to be ours, closing it must not write to it.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version = self.version(&db)?;
        // Folding the write-ahead log into the store takes more syncs than a short command takes
        // time, so it waits.
        let log = path
            .with_extension("db-wal")
            .metadata()
            .map_or(0, |log| log.len());
        db.set_db_config(
            DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE,
            log < self.unfolded,
        )?;
        db.execute_batch(self.pragmas)?;
        // A write-ahead log needs shared memory, which a network file system does not keep in step.
        let journal = if platform::is_remote(directory) {
            "delete"
        } else {
            "wal"
        };
        if db.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))? != journal {
            // The switch fails at once, without waiting, when another process does the same.
            let turn = File::open(directory)?;
            let _ = lock::try_for(&turn, patience.limit());
            match db
                .pragma_update(None, "journal_mode", journal)
                .map_err(Into::into)
            {
                // It needs the store to itself, so it is left to a later command.
                Err(error) if is_busy(&error) => {}
                switched => switched?,
            }
        }
        if version < self.migrations.len() {
            db.write(|| self.migrate(&db))?;
        }
        Ok(db)
    }

    /// A store in memory with nothing in it.
    pub fn empty(&self) -> Result<Connection> {
        self.in_memory(Connection::open_in_memory()?)
    }

    /// A store in memory with all that the file holds. The file is not written.
    pub fn load(&self, directory: &Path) -> Result<Connection> {
        let mut copy = Connection::open_in_memory()?;
        let step = Backup::new(&self.reader(directory)?, &mut copy)?.step(-1)?;
        ensure!(step == StepResult::Done, "it could not be copied");
        self.in_memory(copy)
    }

    fn in_memory(&self, db: Connection) -> Result<Connection> {
        let db = tuned(db)?;
        // A full disk has no room for SQLite's temporary files either.
        db.pragma_update(None, "temp_store", "memory")?;
        db.write(|| self.migrate(&db))?;
        Ok(db)
    }

    /// Copies whichever rows of those tables can still be read from a damaged file.
    pub fn salvage(&self, directory: &Path, tables: &[&str], copy: &Connection) {
        let Ok(damaged) = self.reader(directory) else {
            return;
        };
        for table in tables {
            let _ = damaged.rows(&format!("SELECT * FROM {table}"), [], |row| {
                let columns = 0..row.as_ref().column_count();
                let values: Vec<rusqlite::types::Value> = columns
                    .map(|column| row.get(column))
                    .collect::<Result<_, _>>()?;
                let places = vec!["?"; values.len()].join(", ");
                copy.execute(
                    &format!("REPLACE INTO {table} VALUES ({places})"),
                    params_from_iter(values),
                )
            });
        }
    }

    /// A connection that only reads. If the usual kind fails, because the file is locked against
    /// readers or there is no room for the log's index, it takes no lock and keeps that index in
    /// memory.
    fn reader(&self, directory: &Path) -> Result<Connection> {
        let path = directory.join(self.file);
        let open = |system: &str, locking: &str| {
            let db = Connection::open_with_flags_and_vfs(
                &path,
                OpenFlags::SQLITE_OPEN_READ_ONLY,
                system,
            )?;
            db.busy_timeout(Duration::ZERO)?;
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            db.pragma_update(None, "locking_mode", locking)?;
            self.version(&db)?;
            anyhow::Ok(db)
        };
        match open("unix", "normal") {
            // Only then, since closing such a connection would drop any lock that this process had
            // on the file.
            Err(error) if is_busy(&error) || cannot_make_index(&error) => {
                open("unix-none", "exclusive")
            }
            opened => opened,
        }
    }

    fn migrate(&self, db: &Connection) -> Result<()> {
        for migration in &self.migrations[self.version(db)?..] {
            db.execute_batch(migration)?;
        }
        db.pragma_update(None, "application_id", self.application)?;
        Ok(db.pragma_update(None, "user_version", self.migrations.len())?)
    }

    fn version(&self, db: &Connection) -> Result<usize> {
        db.snapshot(|| {
            let application: i32 =
                db.pragma_query_value(None, "application_id", |row| row.get(0))?;
            let version: usize = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if application != self.application {
                refuse_unless_empty(db)?;
            }
            let known = self.migrations.len();
            if version > known {
                let message = format!(
                    "a newer release of cuer wrote it (format {version}; this one knows {known})"
                );
                bail!(Failure::new(message).hint("upgrade cuer; the store was left untouched"));
            }
            Ok(version)
        })
    }
}

fn tuned(db: Connection) -> Result<Connection> {
    db.set_prepared_statement_cache_capacity(64);
    // Otherwise some statements are planned again for each value that is bound to them.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(db)
}

fn refuse_unless_empty(db: &Connection) -> Result<()> {
    let tables: Vec<String> = db.values("SELECT name FROM sqlite_schema", [])?;
    let owner = match &tables[..] {
        [] => return Ok(()),
        tables if tables.iter().any(|name| name == "schema_migrations") => "the TypeScript Cuer",
        _ => "another program",
    };
    bail!(
        Failure::new(format!("it is a store of {owner}"))
            .hint("it was left untouched; move that .cuer directory aside, then run `cuer init`")
    )
}
