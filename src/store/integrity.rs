//! Whether a store is sound and can be written, for `cuer doctor`.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::Connection;

use super::{Machine, Sql, Workspace};

impl Machine {
    pub fn check_integrity(&self) -> Result<()> {
        check(&self.db(), &self.dir)
    }
}

impl Workspace {
    pub fn check_integrity(&self) -> Result<()> {
        check(self.db(), &self.dir)
    }
}

fn check(db: &Connection, directory: &Path) -> Result<()> {
    let verdict: String = db.value("PRAGMA quick_check(1)", [])?.unwrap_or_default();
    let directory = directory.display();
    ensure!(
        verdict == "ok",
        "the store in {directory} is damaged: {verdict}"
    );
    // Taking the write lock fails where a real write would.
    db.write(|| Ok(()))
}
