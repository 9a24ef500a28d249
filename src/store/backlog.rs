//! Writes that a guard could not make to `meter.db`, kept until some process can.
//!
//! Grace timers, acks and the ledger must pass from one process to the next even while the store is
//! locked or its disk is full. They wait in a small file: beside the store if there is room, or
//! else in shared memory or the temporary directory. Those places are fixed, since cron, a hook and
//! a shell have different environments.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use rusqlite::types::Value as SqlValue;
use rusqlite::{Connection, params_from_iter};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::{Sql, lock};
use crate::units::Time;

/// How long to wait for another process that is adding to a file, or emptying it.
const PATIENCE: Duration = Duration::from_millis(200);

/// One SQL statement with its values. It may be run more than once, so that must do no harm.
#[derive(Clone, Serialize, Deserialize)]
pub struct Statement {
    at: Time,
    sql: String,
    values: Vec<Value>,
}

impl Statement {
    /// An object or an array among the values is bound as its JSON text.
    pub fn new<const N: usize>(sql: &str, values: [Value; N]) -> Self {
        Self {
            at: Time::now(),
            sql: sql.to_owned(),
            values: values.into(),
        }
    }

    pub(super) fn run(&self, db: &Connection) -> Result<()> {
        let bind = |value: &Value| match value {
            Value::Null => SqlValue::Null,
            Value::Bool(flag) => SqlValue::Integer((*flag).into()),
            Value::String(text) => SqlValue::Text(text.clone()),
            other => other
                .as_i64()
                .map_or_else(|| SqlValue::Text(other.to_string()), SqlValue::Integer),
        };
        db.run(&self.sql, params_from_iter(self.values.iter().map(bind)))?;
        Ok(())
    }
}

/// The files in which one store's statements may be waiting.
pub struct Backlog([PathBuf; 3]);

impl Backlog {
    pub fn of(directory: &Path) -> Self {
        let store = xxh3_64(directory.as_os_str().as_encoded_bytes());
        let name = format!("cuer-{}-{store:016x}", crate::platform::user_id());
        Self([
            directory.join("backlog"),
            Path::new("/dev/shm").join(&name),
            Path::new("/tmp").join(&name),
        ])
    }

    /// In bytes, so it changes whenever a statement is added.
    pub fn size(&self) -> u64 {
        let own = self
            .0
            .iter()
            .filter_map(|path| path.symlink_metadata().ok())
            .filter(is_private);
        own.map(|stat| stat.len()).sum()
    }

    /// Returns whether any of the places took them.
    pub fn add(&self, statements: &[Statement]) -> bool {
        // One line, so that they are kept together or not at all. The first newline ends a line
        // that was cut short.
        let Ok(line) = serde_json::to_string(statements).map(|json| format!("\n{json}\n")) else {
            return false;
        };
        self.0.iter().any(|path| append(path, &line).is_ok())
    }

    /// Runs them on a copy of the store, and leaves them waiting.
    pub fn replay(&self, db: &Connection) -> Result<()> {
        let files: Vec<_> = self
            .0
            .iter()
            .filter_map(|path| open(path, false).ok())
            .collect();
        run_all(&files, db)
    }

    /// Runs them on the store, and deletes them.
    pub fn drain(&self, db: &Connection) -> Result<()> {
        // The store's lock comes first, so that a wait for it keeps nobody from adding to the
        // files.
        let (paths, _locked) = db.write(|| {
            let found = self
                .0
                .iter()
                .filter_map(|path| Some((path, open(path, false).ok()?)));
            let (paths, files): (Vec<_>, Vec<_>) = found.unzip();
            for file in &files {
                ensure!(
                    lock::try_for(file, PATIENCE)?,
                    "another process holds the backlog"
                );
            }
            run_all(&files, db)?;
            Ok((paths, files))
        })?;
        for path in paths {
            let _ = fs::remove_file(path);
        }
        Ok(())
    }
}

/// Anybody can put a file in the shared places.
fn is_private(stat: &fs::Metadata) -> bool {
    stat.is_file() && stat.uid() == crate::platform::user_id()
}

fn open(path: &Path, create: bool) -> io::Result<File> {
    let mut options = File::options();
    options
        .read(true)
        .append(true)
        .create(create)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = options.open(path)?;
    if is_private(&file.metadata()?) {
        Ok(file)
    } else {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}

fn append(path: &Path, line: &str) -> Result<()> {
    let mut file = open(path, true)?;
    ensure!(
        lock::try_for(&file, PATIENCE)? && !is_drained(&file),
        "it is being emptied"
    );
    Ok(file.write_all(line.as_bytes())?)
}

/// Whether another process deleted the file after we had opened it.
fn is_drained(file: &File) -> bool {
    file.metadata().is_ok_and(|stat| stat.nlink() == 0)
}

fn run_all(files: &[File], db: &Connection) -> Result<()> {
    let mut statements = Vec::<Statement>::new();
    for mut file in files.iter().filter(|file| !is_drained(file)) {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let lines = bytes.split(|byte| *byte == b'\n');
        statements.extend(
            lines
                .filter_map(|line| serde_json::from_slice::<Vec<_>>(line).ok())
                .flatten(),
        );
    }
    statements.sort_by_key(|statement| statement.at);
    // One that another release wrote for other tables must not hold up the rest for ever.
    let mut valid = statements
        .iter()
        .filter(|statement| db.prepare_cached(&statement.sql).is_ok());
    db.write(|| valid.try_for_each(|statement| statement.run(db)))
}
