//! `~/.cuer/`: what belongs to the machine rather than to a project.

use std::path::PathBuf;

use anyhow::{Context, Result};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::config::{Config, Layer, Origin};
use super::{Env, Sql, database, files};
use crate::error::Failure;

pub struct Machine {
    pub env: Env,
    pub dir: PathBuf,
    db: Connection,
}

impl Machine {
    /// Opens the store, creating it on first use.
    pub fn open(env: &Env) -> Result<Self> {
        let dir = Self::directory(env)?;
        files::create_private_dir(&dir)?;
        Ok(Self { env: env.clone(), db: database::MACHINE.open(&dir)?, dir })
    }

    pub fn db(&self) -> &Connection {
        &self.db
    }

    pub fn directory(env: &Env) -> Result<PathBuf> {
        let unset =
            || Failure::new("HOME is not set").hint("set HOME, or name cuer's directory with CUER_HOME");
        Ok(env.path_or_home("CUER_HOME", ".cuer").ok_or_else(unset)?)
    }

    pub fn id(&self) -> Result<String> {
        self.db.value("SELECT id FROM machine", [])?.context("the store has no machine id")
    }

    pub fn config_file(&self) -> PathBuf {
        self.dir.join("config.json")
    }

    /// The user's configuration.
    pub fn config(&self) -> Result<Config> {
        Ok(Config::default().with(Layer::read(Origin::User, &self.config_file())?))
    }

    pub fn locks(&self) -> PathBuf {
        self.dir.join("locks")
    }

    pub fn lock_file(&self, name: &str) -> PathBuf {
        self.locks().join(name)
    }

    /// The roots of the workspaces that the user has initialised and that still exist, innermost first.
    pub fn workspaces(&self) -> Result<Vec<PathBuf>> {
        let roots: Vec<String> =
            self.db.values("SELECT root FROM workspace ORDER BY length(root) DESC", [])?;
        Ok(roots.into_iter().map(PathBuf::from).filter(|root| super::workspace::exists_at(root)).collect())
    }
}

/// A small store is quick enough anyway, so it is left as one plain file.
impl Drop for Machine {
    fn drop(&mut self) {
        if self.dir.join(database::MACHINE.file).metadata().is_ok_and(|stat| stat.len() < 256 << 10) {
            let _ = self.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        }
    }
}
