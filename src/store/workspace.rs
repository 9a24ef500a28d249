//! A project's `.cuer/`: finding it, creating it, and knowing whether the user trusts it.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::Connection;
use serde_json::{Value, json};

use super::patience::Patience;
use super::sql::StoreVersion;
use super::{Machine, Sql, database, files};
use crate::error::Failure;

const DIRECTORY: &str = ".cuer";

/// One project's directory of plans and accounts, and a connection to its store.
pub struct Workspace {
    pub root: PathBuf,
    pub dir: PathBuf,
    db: Rc<Connection>,
}

impl Workspace {
    /// The root of the workspace that `start` belongs to.
    pub fn locate(start: &Path) -> Option<PathBuf> {
        Self::in_main_checkout(start)
            .ancestors()
            .find(|dir| exists_at(dir))
            .map(Path::to_owned)
    }

    pub fn find(start: &Path) -> Result<Option<Self>> {
        Self::locate(start)
            .map(|root| Self::open(&root))
            .transpose()
    }

    pub fn require(start: &Path) -> Result<Self> {
        let missing = || format!("there is no workspace in or above {}", start.display());
        Ok(Self::find(start)?
            .ok_or_else(|| Failure::new(missing()).hint("create one: cuer init"))?)
    }

    pub fn open(root: &Path) -> Result<Self> {
        let dir = root.join(DIRECTORY);
        Ok(Self {
            root: root.to_owned(),
            db: database::WORKSPACE.open(&dir, Patience::Long)?.into(),
            dir,
        })
    }

    /// Creates or adopts the workspace at `root`, and trusts it.
    pub fn init(root: &Path, machine: &Machine) -> Result<Self> {
        let workspace = Self::create(root, machine)?;
        workspace.remember(machine)?;
        Ok(workspace)
    }

    /// The nearest workspace, or a new one at `start`. Files that were already there are not
    /// trusted by this.
    pub fn find_or_create(start: &Path, machine: &Machine) -> Result<Self> {
        let _creating = files::Lock::wait(&machine.lock_file("create"))?;
        match Self::find(start)? {
            Some(workspace) => Ok(workspace),
            None if Self::in_main_checkout(start).join(DIRECTORY).exists() => {
                Self::create(start, machine)
            }
            None => Self::init(start, machine),
        }
    }

    fn create(root: &Path, machine: &Machine) -> Result<Self> {
        let root = Self::in_main_checkout(
            &root
                .canonicalize()
                .with_context(|| format!("cannot use {}", root.display()))?,
        );
        let dir = root.join(DIRECTORY);
        if dir.canonicalize().ok() == machine.dir.canonicalize().ok() {
            let message = format!(
                "{} holds this machine's meter and cannot be a workspace",
                dir.display()
            );
            bail!(Failure::usage(message).hint(
                "run this in a project's directory; \
                 accounts and settings for every project take --global"
            ));
        }
        files::create_private_dir(&dir)?;
        let workspace = Self::open(&root)?;
        fs::set_permissions(&dir, Permissions::from_mode(0o700))?;
        files::create_private_dir(&dir.join("skills"))?;
        for (name, contents) in [(".gitignore", "*\n"), ("config.json", "{}\n")] {
            if dir.join(name).symlink_metadata().is_err() {
                files::replace(&dir.join(name), contents)?;
            }
        }
        Ok(workspace)
    }

    /// Only for the module that owns a table.
    pub fn db(&self) -> &Rc<Connection> {
        &self.db
    }

    pub fn version(&self) -> Result<StoreVersion> {
        StoreVersion::of(&self.db)
    }

    /// Random, so that a store from elsewhere cannot pass for one that the user initialised.
    pub fn id(&self) -> Result<String> {
        self.db
            .value("SELECT id FROM workspace", [])?
            .context("the store has no workspace id")
    }

    /// Whether the user initialised this workspace, here or before moving it.
    pub fn is_trusted(&self, machine: &Machine) -> Result<bool> {
        let roots: Vec<String> = machine
            .db()
            .values("SELECT root FROM workspace WHERE id = ?", [self.id()?])?;
        if !roots.is_empty() && !roots.iter().any(|root| self.root == *root) {
            self.remember(machine)?;
        }
        Ok(!roots.is_empty())
    }

    pub fn require_trust(&self, machine: &Machine) -> Result<()> {
        if self.is_trusted(machine)? {
            return Ok(());
        }
        let message = format!(
            "{} was not set up by you, so its commands and accounts are not used",
            self.dir.display()
        );
        bail!(
            Failure::refused(message)
                .hint("look at `cuer config` and `cuer accounts`, then trust it: cuer init")
        )
    }

    fn remember(&self, machine: &Machine) -> Result<()> {
        machine.db().run(
            "REPLACE INTO workspace (root, id) VALUES (?, ?)",
            (self.root.to_string_lossy(), self.id()?),
        )?;
        Ok(())
    }

    pub fn config_file(root: &Path) -> PathBuf {
        root.join(DIRECTORY).join("config.json")
    }

    /// Maps a path in a linked git worktree to the same place in the main checkout.
    pub fn in_main_checkout(path: &Path) -> PathBuf {
        let mapped = || {
            let top = path.ancestors().find(|dir| dir.join(".git").exists())?;
            let link = fs::read_to_string(top.join(".git")).ok()?;
            let private = top.join(link.strip_prefix("gitdir:")?.trim());
            let common = private
                .join(fs::read_to_string(private.join("commondir")).ok()?.trim())
                .canonicalize()
                .ok()?;
            let main = common.parent().filter(|_| common.ends_with(".git"))?;
            Some(main.iter().chain(path.strip_prefix(top).ok()?).collect())
        };
        mapped().unwrap_or_else(|| path.to_owned())
    }

    /// The path of a file in `.cuer/`, with its directory made. A link that leads elsewhere may be
    /// a stranger's.
    pub fn file(&self, relative: &str) -> Result<PathBuf> {
        let path = self.dir.join(relative);
        let nearest = path
            .ancestors()
            .find(|path| path.symlink_metadata().is_ok())
            .unwrap_or(&self.dir);
        let is_inside = nearest
            .canonicalize()
            .is_ok_and(|real| real.starts_with(self.dir.canonicalize().unwrap_or_default()));
        ensure!(
            is_inside && !relative.contains(".."),
            "{} leads out of the workspace",
            path.display()
        );
        files::create_private_dir(path.parent().unwrap_or(&self.dir))?;
        Ok(path)
    }

    pub fn locks(&self) -> PathBuf {
        self.dir.join("locks")
    }

    pub fn name(root: &Path) -> Cow<'_, str> {
        root.file_name()
            .map_or("project".into(), OsStr::to_string_lossy)
    }

    pub fn record(root: &Path) -> Value {
        json!({ "type": "workspace", "root": root.to_string_lossy(), "name": Self::name(root) })
    }
}

pub(super) fn exists_at(root: &Path) -> bool {
    root.join(DIRECTORY)
        .join(database::WORKSPACE.file)
        .is_file()
}
