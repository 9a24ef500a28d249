//! The environment, read once.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Access, access};

use crate::platform::Process;
use crate::warnings::Warnings;

/// What a piece of work starts from: the process's variables, and the way back for its warnings.
#[derive(Clone)]
pub struct Env {
    variables: Arc<HashMap<OsString, OsString>>,
    pub warnings: Warnings,
}

impl Env {
    /// A variable that is empty counts as unset.
    pub fn read(warnings: Warnings) -> Self {
        let variables = std::env::vars_os().filter(|(_, value)| !value.is_empty());
        Self {
            variables: Arc::new(variables.collect()),
            warnings,
        }
    }

    /// The variables that another process was started with.
    pub fn of_process(&self, process: &Process) -> Self {
        let variables = process.environment().filter(|(_, value)| !value.is_empty());
        let variables = variables.map(|(name, value)| (name.into(), value.into()));
        Self {
            variables: Arc::new(variables.collect()),
            ..self.clone()
        }
    }

    pub fn with_variable(&self, name: &str, value: &Path) -> Self {
        let mut env = self.clone();
        Arc::make_mut(&mut env.variables).insert(name.into(), value.into());
        env
    }

    pub fn with_warnings(&self, warnings: Warnings) -> Self {
        Self {
            warnings,
            ..self.clone()
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str()
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.expand(Path::new(self.variables.get(OsStr::new(name))?))
    }

    /// The path in the variable `name`, or else `default` under the home directory.
    pub fn path_or_home(&self, name: &str, default: &str) -> Option<PathBuf> {
        self.path(name).or_else(|| Some(self.home()?.join(default)))
    }

    pub fn home(&self) -> Option<&Path> {
        self.variables.get(OsStr::new("HOME")).map(Path::new)
    }

    /// Makes a path absolute, reading a leading `~` as the home directory.
    pub fn expand(&self, path: &Path) -> Option<PathBuf> {
        match path.strip_prefix("~") {
            Ok(rest) => Some(self.home()?.join(rest)),
            Err(_) => std::path::absolute(path).ok(),
        }
    }

    pub fn has_program(&self, name: &str) -> bool {
        let directories = self
            .variables
            .get(OsStr::new("PATH"))
            .into_iter()
            .flat_map(std::env::split_paths);
        directories
            .map(|dir| dir.join(name))
            .any(|path| is_program(&path))
    }
}

/// Whether it is a file that can be run.
pub fn is_program(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}
