//! What every command starts from. Nothing is opened until it is needed.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::stderr;
use crate::accounts::Accounts;
use crate::settings::Config;
use crate::store::{Env, Machine, Workspace};
use crate::warnings::Warnings;

/// The environment and the stores of this process, each opened at most once.
pub struct App {
    pub env: Env,
    machine: OnceCell<Machine>,
    guards_machine: OnceCell<Machine>,
    workspace: OnceCell<Workspace>,
}

impl App {
    pub fn new() -> Self {
        Self {
            env: Env::read(Warnings::to(stderr::print_warning)),
            machine: OnceCell::new(),
            guards_machine: OnceCell::new(),
            workspace: OnceCell::new(),
        }
    }

    pub fn cwd(&self) -> Result<PathBuf> {
        std::env::current_dir().context("the current directory is gone")
    }

    pub fn machine(&self) -> Result<&Machine> {
        cached(&self.machine, || Machine::open(&self.env))
    }

    /// For a guard, or a view of what guards see: it works even if the store is locked, full or
    /// damaged.
    pub fn machine_for_guard(&self) -> Result<&Machine> {
        cached(&self.guards_machine, || Machine::open_for_guard(&self.env))
    }

    pub fn workspace(&self) -> Result<&Workspace> {
        cached(&self.workspace, || Workspace::require(&self.cwd()?))
    }

    pub fn workspace_if_any(&self) -> Result<Option<&Workspace>> {
        match Workspace::locate(&self.cwd()?) {
            Some(_) => Ok(Some(self.workspace()?)),
            None => Ok(None),
        }
    }

    pub fn workspace_or_new(&self) -> Result<&Workspace> {
        cached(&self.workspace, || {
            Workspace::find_or_create(&self.cwd()?, self.machine()?)
        })
    }

    /// The user's settings, under the workspace's.
    pub fn config(&self) -> Result<Config> {
        Config::at(&self.cwd()?, self.machine_for_guard()?)
    }

    pub fn accounts(&self) -> Result<Accounts<'_>> {
        Ok(Accounts {
            machine: self.machine()?,
            workspace: self.workspace_if_any()?,
        })
    }
}

fn cached<T>(cell: &OnceCell<T>, open: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(opened) = cell.get() {
        return Ok(opened);
    }
    let opened = open()?;
    Ok(cell.get_or_init(|| opened))
}
