//! The processes on the machine, as they were at one moment.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind::Always,
};

use super::Identity;
use super::os::{self, OpenFile};

/// One process, as it was when it was read.
#[derive(Clone, Debug, Default)]
pub struct Process {
    pub pid: u32,
    pub parent: Option<u32>,
    pub name: String,
    pub exe: Option<PathBuf>,
    pub arguments: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// It runs as the same user as we do.
    pub is_ours: bool,
    pub(super) is_suspended: bool,
    /// In whole seconds of a clock that can be set: see `Identity`.
    pub start_time: u64,
    environment: Vec<OsString>,
    /// Read when first asked for.
    open_files: OnceCell<Vec<OpenFile>>,
}

impl Process {
    pub fn read(pid: u32) -> Option<Self> {
        ProcessTable::refreshed(ProcessesToUpdate::Some(&[Pid::from_u32(pid)]))
            .0
            .remove(&pid)
    }

    /// Our parent, its parent, and so on.
    pub fn own_ancestors() -> impl Iterator<Item = Self> {
        let parent = Self::read(std::os::unix::process::parent_id());
        std::iter::successors(parent, |process| {
            Self::read(process.parent.filter(|parent| *parent != process.pid)?)
        })
    }

    /// None if it has exited since it was read.
    pub fn identity(&self) -> Option<Identity> {
        // Whole seconds are rounded differently as the clock is adjusted.
        Identity::of(self.pid).filter(|_| {
            Self::read(self.pid).is_some_and(|now| now.start_time.abs_diff(self.start_time) <= 1)
        })
    }

    /// A variable, as the process got it when it started.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment
            .iter()
            .find_map(|entry| entry.to_str()?.strip_prefix(name)?.strip_prefix('='))
    }

    /// Each `NAME=value` that it was started with.
    pub fn environment(&self) -> impl Iterator<Item = (&str, &str)> {
        self.environment
            .iter()
            .filter_map(|entry| entry.to_str()?.split_once('='))
    }

    /// Where it writes next in the file, if it has that open for writing.
    pub fn write_position(&self, file: &std::fs::Metadata) -> Option<u64> {
        let files = self.open_files.get_or_init(|| os::open_files(self.pid));
        files
            .iter()
            .find(|open| open.inode == (file.dev(), file.ino()))
            .map(|open| open.position)
    }

    /// The server of tmux, screen or Zellij. Whoever needs it first starts it, and later sessions
    /// share it.
    pub fn is_multiplexer(&self) -> bool {
        // Where tmux cannot rename its server, that is the one which has left its parent.
        let is_tmux = self.name == "tmux: server" || self.name == "tmux" && self.parent == Some(1);
        let is_screen = self
            .arguments
            .first()
            .is_some_and(|program| program == "SCREEN");
        is_tmux || is_screen || self.name == "zellij" && self.has_argument(&["--server"])
    }

    /// Whether it is that program, natively or as a script that an interpreter runs.
    pub fn runs(&self, program: &str) -> bool {
        let is = |path: &Path, name: &str| path.file_stem().is_some_and(|stem| stem == name);
        let first = Path::new(self.arguments.first().map_or("", String::as_str));
        let is_interpreter = ["node", "nodejs", "bun"]
            .iter()
            .any(|interpreter| is(first, interpreter));
        let script = self
            .arguments
            .iter()
            .skip(1)
            .find(|argument| !argument.starts_with('-'));
        self.name == program
            || is(first, program)
            || self.exe.as_ref().is_some_and(|exe| is(exe, program))
            || is_interpreter && script.is_some_and(|script| is(Path::new(script), program))
    }

    pub fn has_argument(&self, wanted: &[&str]) -> bool {
        self.arguments
            .iter()
            .skip(1)
            .any(|argument| wanted.contains(&argument.as_str()))
    }

    /// Part of a macOS bundle or of an Electron app.
    pub fn is_desktop_app(&self) -> bool {
        self.exe.as_ref().is_some_and(|exe| {
            exe.parent()
                .is_some_and(|directory| directory.ends_with("Contents/MacOS"))
                || exe.with_file_name("resources.pak").exists()
        })
    }
}

/// The live processes, by pid.
pub struct ProcessTable(BTreeMap<u32, Process>);

impl ProcessTable {
    pub fn read() -> Self {
        Self::refreshed(ProcessesToUpdate::All)
    }

    fn refreshed(which: ProcessesToUpdate) -> Self {
        let Ok(mut system) = System::new() else {
            return Self(BTreeMap::new());
        };
        let facts = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cmd(Always)
            .with_exe(Always);
        system.refresh_processes_specifics(
            which,
            true,
            facts
                .with_cwd(Always)
                .with_user(Always)
                .with_environ(Always),
        );
        let user = crate::platform::user_id();
        let live = system.processes().values().filter(|process| {
            !matches!(
                process.status(),
                ProcessStatus::Zombie | ProcessStatus::Dead
            )
        });
        let describe = |process: &sysinfo::Process| Process {
            pid: process.pid().as_u32(),
            parent: process.parent().map(Pid::as_u32),
            name: process.name().to_string_lossy().into_owned(),
            exe: process.exe().map(Path::to_owned),
            arguments: process
                .cmd()
                .iter()
                .map(|argument| argument.to_string_lossy().into_owned())
                .collect(),
            cwd: process.cwd().map(Path::to_owned),
            is_ours: process.user_id().is_some_and(|owner| **owner == user),
            is_suspended: process.status() == ProcessStatus::Stop,
            start_time: process.start_time(),
            environment: process.environ().to_vec(),
            open_files: OnceCell::new(),
        };
        Self(
            live.map(describe)
                .map(|process| (process.pid, process))
                .collect(),
        )
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.0.get(&pid)
    }

    pub fn all(&self) -> impl Iterator<Item = &Process> {
        self.0.values()
    }

    /// The process, its parent, and so on.
    pub fn lineage<'a>(&'a self, process: &'a Process) -> impl Iterator<Item = &'a Process> {
        std::iter::successors(Some(process), |process| self.parent(process)).take(self.0.len())
    }

    pub fn parent(&self, process: &Process) -> Option<&Process> {
        self.get(process.parent?)
    }
}
