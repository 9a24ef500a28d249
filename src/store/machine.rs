//! `~/.cuer/`: what belongs to the machine rather than to a project.
//!
//! Most commands need `meter.db` and fail without it. A guard cannot afford to, so when the file is
//! locked, full or damaged, a guard's `Machine` moves to a private [`StoreCopy`] and the same code
//! runs on that. What the logs say is read again later. All else that a guard writes goes through
//! [`Machine::save`], and waits in the [`Backlog`].

use std::cell::RefCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::backlog::{Backlog, Statement};
use super::sql::StoreVersion;

use super::copy::StoreCopy;
use super::database::{self, MACHINE};
use super::patience::{self, Patience};
use super::{Env, Sql, files, lock};
use crate::error::Failure;

/// A store below this size opens quickly anyway, so it is left as one plain file, without a
/// write-ahead log.
const SMALL_STORE: u64 = 256 << 10;

/// The machine's directory, and a connection to its store.
pub struct Machine {
    pub env: Env,
    pub dir: PathBuf,
    patience: Patience,
    backing: RefCell<Backing>,
    backlog: Backlog,
    /// Statements that not even the backlog had room for.
    unsaved: RefCell<Vec<Statement>>,
}

/// What `Machine::db` is connected to.
enum Backing {
    File {
        db: Rc<Connection>,
        inode: Option<u64>,
    },
    Copy(StoreCopy),
}

/// Why a guard is working on a copy of the store.
pub struct StoreFault {
    pub message: String,
    /// Another process holds the store, which passes by itself.
    pub is_lock: bool,
    /// Whether the copy has all that was spent before.
    pub has_history: bool,
}

impl Machine {
    /// Opens the store, creating it on first use.
    pub fn open(env: &Env) -> Result<Self> {
        Self::with_patience(env, Patience::Long)
    }

    /// The same, but never waits long, and works on a copy if it must.
    pub fn open_for_guard(env: &Env) -> Result<Self> {
        Self::with_patience(env, Patience::Brief)
    }

    fn with_patience(env: &Env, patience: Patience) -> Result<Self> {
        let dir = Self::directory(env)?;
        let machine = Self {
            env: env.clone(),
            patience,
            backing: RefCell::new(Backing::open(&dir, patience)?),
            backlog: Backlog::of(&dir),
            unsaved: RefCell::default(),
            dir,
        };
        machine.catch_up()?;
        Ok(machine)
    }

    /// The store, or a guard's copy of it. Only for the module that owns a table.
    pub fn db(&self) -> Rc<Connection> {
        match &*self.backing.borrow() {
            Backing::File { db, .. } | Backing::Copy(StoreCopy { db, .. }) => Rc::clone(db),
        }
    }

    /// Does `work` on one consistent view of the store.
    pub fn snapshot<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db().snapshot(work)
    }

    pub fn version(&self) -> Result<StoreVersion> {
        StoreVersion::of(&self.db())
    }

    pub fn is_on_copy(&self) -> bool {
        matches!(*self.backing.borrow(), Backing::Copy(_))
    }

    pub fn fault(&self) -> Option<StoreFault> {
        let Backing::Copy(copy) = &*self.backing.borrow() else {
            return None;
        };
        let is_lock = database::is_busy(&copy.cause);
        let path = self.dir.join(MACHINE.file);
        let message = if is_lock {
            format!(
                "{} {}",
                path.display(),
                lock::held_by(patience::writer_of(&path))
            )
        } else {
            format!(
                "{} cannot be used: {}",
                path.display(),
                root_cause(&copy.cause)
            )
        };
        Some(StoreFault {
            message,
            is_lock,
            has_history: copy.has_history,
        })
    }

    /// Fails on a copy that lacks what was spent before, from which any total would be too low.
    pub fn require_history(&self) -> Result<()> {
        match self.fault().filter(|fault| !fault.has_history) {
            Some(fault) => Err(Failure::new(fault.message)
                .hint("see what to do: cuer doctor")
                .into()),
            None => Ok(()),
        }
    }

    /// Whether some of what this process saved is known to no other.
    pub fn has_unsaved(&self) -> bool {
        !self.unsaved.borrow().is_empty()
    }

    /// Takes up a store that was restored or has recovered, and what guards have left in the
    /// backlog. Returns whether the connection is a new one, which may lack what was read into the
    /// last.
    pub fn renew(&self) -> Result<bool> {
        let is_outdated = match &*self.backing.borrow() {
            Backing::File { inode, .. } => *inode != inode_of(&self.dir),
            Backing::Copy(copy) => copy.is_outdated(&self.dir),
        };
        if is_outdated {
            // Closing must not fold an old write-ahead log into whichever store now has the path.
            self.db()
                .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            self.backing
                .replace(Backing::open(&self.dir, self.patience)?);
            let unsaved = self.unsaved.take();
            self.save(&unsaved)?;
        }
        self.catch_up()?;
        Ok(is_outdated)
    }

    /// Does `work`. If that fails for a guard, it is done again on a copy, and then on a copy
    /// without the history.
    pub fn persevere<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        // Two steps down, and as many again if `work` renews the connection.
        for _ in 0..4 {
            match work() {
                Ok(result) => return Ok(result),
                Err(error) => self.fall_back(error)?,
            }
        }
        work()
    }

    /// Runs the statements together: on the store or, for a guard that cannot, on its copy and
    /// later on the store.
    pub fn save(&self, statements: &[Statement]) -> Result<()> {
        if statements.is_empty() {
            return Ok(());
        }
        self.catch_up()?;
        self.persevere(|| {
            let db = self.db();
            db.write(|| {
                statements
                    .iter()
                    .try_for_each(|statement| statement.run(&db))
            })
        })?;
        if self.is_on_copy() && !self.backlog.add(statements) {
            self.unsaved.borrow_mut().extend_from_slice(statements);
        }
        Ok(())
    }

    /// Returns the error if there is nothing left to fall back on.
    fn fall_back(&self, error: anyhow::Error) -> Result<()> {
        if self.patience == Patience::Long {
            return Err(error);
        }
        let copy = match &*self.backing.borrow() {
            Backing::File { .. } => StoreCopy::whole(&self.dir, error)?,
            Backing::Copy(StoreCopy {
                has_history: true, ..
            }) => StoreCopy::without_history(&self.dir, error)?,
            Backing::Copy(_) => return Err(error),
        };
        self.backing.replace(Backing::Copy(copy));
        self.catch_up()?;
        self.unsaved
            .borrow()
            .iter()
            .try_for_each(|statement| statement.run(&self.db()))
    }

    /// Runs what is waiting in the backlog.
    fn catch_up(&self) -> Result<()> {
        let size = self.backlog.size();
        if size == 0 {
            return Ok(());
        }
        if self.is_on_copy() {
            return self.replay(size).or_else(|error| self.fall_back(error));
        }
        match patience::briefly(|| self.backlog.drain(&self.db())) {
            Err(error) if self.patience == Patience::Brief => self.fall_back(error),
            // Only guards depend on the backlog, so for other commands it can go on waiting.
            _ => Ok(()),
        }
    }

    fn replay(&self, size: u64) -> Result<()> {
        if let Backing::Copy(copy) = &mut *self.backing.borrow_mut()
            && copy.replayed != size
        {
            self.backlog.replay(&copy.db)?;
            copy.replayed = size;
        }
        Ok(())
    }

    pub fn directory(env: &Env) -> Result<PathBuf> {
        let unset = || {
            Failure::new("HOME is not set")
                .hint("set HOME, or name cuer's directory with CUER_HOME")
        };
        Ok(env.path_or_home("CUER_HOME", ".cuer").ok_or_else(unset)?)
    }

    pub fn id(&self) -> Result<String> {
        self.db()
            .value("SELECT id FROM machine ORDER BY rowid DESC", [])?
            .context("the store has no machine id")
    }

    pub fn config_file(&self) -> PathBuf {
        self.dir.join("config.json")
    }

    pub fn locks(&self) -> PathBuf {
        self.dir.join("locks")
    }

    pub fn lock_file(&self, name: &str) -> PathBuf {
        self.locks().join(name)
    }

    /// The roots of the workspaces that the user has initialised and that still exist, innermost
    /// first.
    pub fn workspaces(&self) -> Result<Vec<PathBuf>> {
        let roots: Vec<String> = self
            .db()
            .values("SELECT root FROM workspace ORDER BY length(root) DESC", [])?;
        Ok(roots
            .into_iter()
            .map(PathBuf::from)
            .filter(|root| super::workspace::exists_at(root))
            .collect())
    }
}

impl Backing {
    fn open(directory: &Path, patience: Patience) -> Result<Self> {
        let opened =
            files::create_private_dir(directory).and_then(|()| MACHINE.open(directory, patience));
        match opened {
            Ok(db) => Ok(Self::File {
                db: Rc::new(db),
                inode: inode_of(directory),
            }),
            Err(error) if patience == Patience::Brief => {
                Ok(Self::Copy(StoreCopy::whole(directory, error)?))
            }
            Err(error) => Err(error),
        }
    }
}

/// SQLite's own errors have a less helpful one as their cause.
fn root_cause(error: &anyhow::Error) -> String {
    error
        .chain()
        .filter(|cause| !cause.is::<rusqlite::ffi::Error>())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

/// Differs once the store has been deleted or restored.
fn inode_of(directory: &Path) -> Option<u64> {
    directory
        .join(MACHINE.file)
        .metadata()
        .ok()
        .map(|stat| stat.ino())
}

impl Drop for Machine {
    fn drop(&mut self) {
        if self
            .dir
            .join(MACHINE.file)
            .metadata()
            .is_ok_and(|stat| stat.len() < SMALL_STORE)
        {
            let _ = self
                .db()
                .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        }
    }
}
