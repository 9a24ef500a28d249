//! Running the `git` program.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result};

use crate::platform::{self, output_of};

/// Git, in one directory.
#[derive(Clone)]
pub struct Git {
    pub directory: PathBuf,
    options: Vec<OsString>,
}

pub trait Arguments: IntoIterator<Item: AsRef<OsStr>> {}
impl<T: IntoIterator<Item: AsRef<OsStr>>> Arguments for T {}

impl Git {
    pub fn at(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            options: Vec::new(),
        }
    }

    /// Adds options that go before every subcommand.
    pub fn with(mut self, options: impl Arguments) -> Self {
        self.options
            .extend(options.into_iter().map(|option| option.as_ref().to_owned()));
        self
    }

    /// At the top of the checkout that holds `directory`, if one does.
    pub fn around(directory: &Path) -> Result<Option<Self>> {
        // Sandboxes, Codex's among them, leave empty `.git` directories behind.
        let is_checkout = directory
            .ancestors()
            .any(|dir| dir.join(".git").is_file() || dir.join(".git/HEAD").exists());
        is_checkout
            .then(|| {
                Ok(Self::at(
                    Self::at(directory).path(["rev-parse", "--show-toplevel"])?,
                ))
            })
            .transpose()
    }

    /// It has a process group of its own, so that a Ctrl-C cannot cut it short between two writes.
    pub fn command(&self, arguments: impl Arguments) -> Command {
        let mut command = Command::new("git");
        platform::work_in(&mut command, &self.directory)
            .process_group(0)
            .stdin(Stdio::null());
        command.args([
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
            "-c",
            "core.fsmonitor=false",
        ]);
        command.args(&self.options).args(arguments);
        command
    }

    /// The user's hooks are for the user's own commits and checkouts, so they do not run.
    pub fn hookless(&self, arguments: impl Arguments) -> Command {
        let mut command = self.command(["-c", "core.hooksPath=/dev/null"]);
        command.args(arguments);
        command
    }

    pub fn bytes(&self, arguments: impl Arguments) -> Result<Vec<u8>> {
        output_of(&mut self.hookless(arguments))
    }

    pub fn text(&self, arguments: impl Arguments) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?)
            .trim_end()
            .to_owned())
    }

    pub fn path(&self, arguments: impl Arguments) -> Result<PathBuf> {
        let line = self.bytes(arguments)?;
        Ok(self
            .directory
            .join(OsStr::from_bytes(line.strip_suffix(b"\n").unwrap_or(&line))))
    }

    /// For a command that says "no" by failing.
    pub fn ask(&self, arguments: impl Arguments) -> Result<Option<String>> {
        let Output { status, stdout, .. } = self
            .hookless(arguments)
            .output()
            .context("cannot run git")?;
        Ok(status
            .success()
            .then(|| String::from_utf8_lossy(&stdout).trim_end().to_owned()))
    }

    pub fn feed(&self, arguments: impl Arguments, input: &[u8]) -> Result<Vec<u8>> {
        let (reader, mut writer) = std::io::pipe()?;
        std::thread::scope(|scope| {
            scope.spawn(move || writer.write_all(input));
            output_of(self.hookless(arguments).stdin(reader))
        })
    }

    pub fn commit_of(&self, name: &str) -> Result<Option<String>> {
        self.ask([
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    }

    pub fn is_ancestor(&self, ancestor: &str, descendant: &str) -> Result<bool> {
        Ok(self
            .ask([
                "merge-base",
                "--is-ancestor",
                "--end-of-options",
                ancestor,
                descendant,
            ])?
            .is_some())
    }
}
