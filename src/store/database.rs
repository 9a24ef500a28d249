//! Opening a store: recognising whose it is, then migrating it.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::Sql;
use crate::error::Failure;

pub struct Schema {
    pub file: &'static str,
    /// SQLite's `application_id`.
    application: i32,
    /// `user_version` counts those applied.
    migrations: &'static [&'static str],
    pragmas: &'static str,
    /// How many bytes may stay in the write-ahead log when the store is closed. The next to open it reads them all.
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
    pragmas: "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -6000; PRAGMA wal_autocheckpoint = 500",
    unfolded: 256 << 10,
};

pub const WORKSPACE: Schema = Schema {
    file: "cuer.db",
    application: i32::from_be_bytes(*b"cuW "),
    migrations: &[include_str!("migrations/workspace/001_initial.sql")],
    pragmas: "PRAGMA synchronous = FULL",
    unfolded: 0,
};

const BUSY_POLL: Duration = Duration::from_micros(500);
const BUSY_POLLS: i32 = 120_000;

impl Schema {
    pub fn open(&self, directory: &Path) -> Result<Connection> {
        let path = directory.join(self.file);
        self.connect(directory, &path).with_context(|| format!("cannot open {}", path.display()))
    }

    fn connect(&self, directory: &Path, path: &Path) -> Result<Connection> {
        let mut db = Connection::open(path)?;
        // SQLite's own handler backs off to 100 ms, and so misses the gaps between another writer's batches.
        db.busy_handler(Some(|polls| {
            std::thread::sleep(BUSY_POLL);
            polls < BUSY_POLLS
        }))?;
        db.set_prepared_statement_cache_capacity(64);
        // Otherwise some statements are planned again for each value that is bound to them.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // Until the file is known to be ours, closing it must not write to it.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version = self.version(&db)?;
        // Folding the write-ahead log into the store takes more syncs than a short command takes time, so it waits.
        let log = path.with_extension("db-wal").metadata().map_or(0, |log| log.len());
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, log < self.unfolded)?;
        db.execute_batch(self.pragmas)?;
        if version < self.migrations.len() {
            // Switching to WAL fails at once, without waiting, when another process does the same.
            let turn = File::open(directory)?;
            turn.lock()?;
            db.pragma_update(None, "journal_mode", "WAL")?;
            db.write(|| self.migrate(&db))?;
        }
        Ok(db)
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
            let application: i32 = db.pragma_query_value(None, "application_id", |row| row.get(0))?;
            let version: usize = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if application != self.application {
                refuse_unless_empty(db)?;
            }
            let known = self.migrations.len();
            if version > known {
                let message =
                    format!("a newer release of cuer wrote it (format {version}; this one knows {known})");
                bail!(Failure::new(message).hint("upgrade cuer; the store was left untouched"));
            }
            Ok(version)
        })
    }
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
