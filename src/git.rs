//! Running the `git` program.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::ids::CommitId;
use crate::platform::{self, output_of};

/// Keeps git from leaving processes of its own in the background.
const NO_BACKGROUND_WORK: [&str; 3] = [
    "gc.auto=0",
    "maintenance.auto=false",
    "core.fsmonitor=false",
];

/// Git, in one directory. None of its methods but `command` runs the user's hooks.
#[derive(Clone)]
pub struct Git {
    pub directory: PathBuf,
    options: Vec<OsString>,
}

/// Any list of words for a command line.
pub trait Arguments: IntoIterator<Item: AsRef<OsStr>> {}
impl<T: IntoIterator<Item: AsRef<OsStr>>> Arguments for T {}

impl Git {
    pub fn at(directory: impl Into<PathBuf>) -> Self {
        let git = Self {
            directory: directory.into(),
            options: Vec::new(),
        };
        git.configured(NO_BACKGROUND_WORK)
    }

    /// At the top of the checkout that holds `directory`, if one does.
    pub fn around(directory: &Path) -> Result<Option<Self>> {
        // Sandboxes, Codex's among them, leave empty `.git` directories behind.
        let is_top = |dir: &Path| dir.join(".git").is_file() || dir.join(".git/HEAD").exists();
        if !directory.ancestors().any(is_top) {
            return Ok(None);
        }
        let top = Self::at(directory).path(["rev-parse", "--show-toplevel"])?;
        Ok(Some(Self::at(top)))
    }

    /// Adds options that go before every subcommand.
    pub fn with(mut self, options: impl Arguments) -> Self {
        for option in options {
            self.options.push(option.as_ref().to_owned());
        }
        self
    }

    /// Overrides the user's configuration with settings of the form `name=value`.
    pub fn configured<'a>(self, settings: impl IntoIterator<Item = &'a str>) -> Self {
        self.with(settings.into_iter().flat_map(|setting| ["-c", setting]))
    }

    /// It has a process group of its own, so that a Ctrl-C cannot cut it short between two writes.
    pub fn command(&self, arguments: impl Arguments) -> Command {
        let mut command = Command::new("git");
        platform::work_in(&mut command, &self.directory)
            .process_group(0)
            .stdin(Stdio::null())
            .args(&self.options)
            .args(arguments);
        command
    }

    /// The user's hooks are for the user's own commits and checkouts, so they do not run.
    pub fn hookless(&self, arguments: impl Arguments) -> Command {
        let mut command = self.command(["-c", "core.hooksPath=/dev/null"]);
        command.args(arguments);
        command
    }

    /// Runs a command for its effect.
    pub fn run(&self, arguments: impl Arguments) -> Result<()> {
        self.bytes(arguments).map(drop)
    }

    /// Runs a command, and returns what it printed.
    pub fn bytes(&self, arguments: impl Arguments) -> Result<Vec<u8>> {
        output_of(&mut self.hookless(arguments))
    }

    /// Runs a command, and returns what it printed as text, without the last newline.
    pub fn text(&self, arguments: impl Arguments) -> Result<String> {
        Ok(trimmed_text(&self.bytes(arguments)?))
    }

    /// Runs a command that prints one path.
    pub fn path(&self, arguments: impl Arguments) -> Result<PathBuf> {
        let line = self.bytes(arguments)?;
        let path = line.strip_suffix(b"\n").unwrap_or(&line);
        Ok(self.directory.join(OsStr::from_bytes(path)))
    }

    /// Like `text`, for a command that says "no" by failing.
    pub fn ask(&self, arguments: impl Arguments) -> Result<Option<String>> {
        let mut command = self.hookless(arguments);
        let output = command.output().context("cannot run git")?;
        let is_yes = output.status.success();
        Ok(is_yes.then(|| trimmed_text(&output.stdout)))
    }

    /// Like `bytes`, with `input` on the command's stdin.
    pub fn feed(&self, arguments: impl Arguments, input: &[u8]) -> Result<Vec<u8>> {
        let (reader, mut writer) = std::io::pipe()?;
        std::thread::scope(|scope| {
            scope.spawn(move || writer.write_all(input));
            output_of(self.hookless(arguments).stdin(reader))
        })
    }

    pub fn head(&self) -> Result<CommitId> {
        self.text(["rev-parse", "HEAD"])?.parse()
    }

    /// The commit that a branch, or any other revision, names.
    pub fn commit_of(&self, revision: &str) -> Result<Option<CommitId>> {
        let hash = self.ask([
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])?;
        hash.map(|hash| hash.parse()).transpose()
    }

    /// Whether the commit is in the history of `revision`, or is that revision.
    pub fn is_ancestor(&self, commit: &CommitId, revision: &str) -> Result<bool> {
        let answer = self.ask([
            "merge-base",
            "--is-ancestor",
            "--end-of-options",
            commit.as_str(),
            revision,
        ])?;
        Ok(answer.is_some())
    }

    /// The commit and all that it builds on, each before its parents.
    pub fn history(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        let hashes = self.text(["rev-list", "--topo-order", commit.as_str()])?;
        hashes.lines().map(str::parse).collect()
    }
}

fn trimmed_text(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().to_owned()
}
