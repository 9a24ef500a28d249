//! Telling which process is a session's own. A shared directory is never proof.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::process::{self, Process, Table};
use crate::store::named_enum;

pub struct Presence {
    /// Whether one of its processes hosts sessions for others, and so must never be signalled.
    pub is_server: fn(&Process) -> bool,
    /// Whether the process is a server that the agent starts once for all of the user's sessions. It is spared, with
    /// all that runs below it, even when whatever happened to start it is stopped.
    pub is_shared_service: fn(&Process) -> bool,
    pub link: for<'a> fn(&Search<'a, '_>) -> Option<Link<'a>>,
    /// Whether a session that the user starts plainly has no link but the one that the hook reports.
    pub needs_hook: bool,
    /// Ends one turn that a server hosts.
    pub interrupt: Option<Interrupt>,
}

type Interrupt = fn(root: &Path, session: &str, turn: &str) -> anyhow::Result<()>;

named_enum! {
    pub enum Evidence {
        Started = "started_by_cuer",
        PidFile = "pid_file",
        OpenLog = "open_log",
        ToolChild = "tool_child",
        Hook = "hook",
        Arguments = "arguments",
        LogPosition = "log_position",
        Service = "service",
    }
}

pub struct Link<'a> {
    pub process: &'a Process,
    pub evidence: Evidence,
    /// The agent itself says that it is waiting for its human.
    pub is_idle: bool,
}

impl<'a> Link<'a> {
    pub fn new(process: &'a Process, evidence: Evidence) -> Self {
        Self { process, evidence, is_idle: false }
    }
}

pub struct Search<'a, 's> {
    pub table: &'a Table,
    /// Those that run this agent's program.
    pub candidates: Vec<&'a Process>,
    /// The agent's own id for the session.
    pub session: &'s str,
    pub log: Option<&'s Path>,
    /// The agent's directory that holds the log.
    pub root: Option<&'s Path>,
}

impl<'a> Search<'a, '_> {
    /// The one process that passes the test. With two, nothing is proven.
    pub(super) fn only(&self, evidence: Evidence, test: impl Fn(&Process) -> bool) -> Option<Link<'a>> {
        let mut passing = self.candidates.iter().filter(|process| test(process));
        passing.next().filter(|_| passing.next().is_none()).map(|process| Link::new(process, evidence))
    }

    /// For agents with a file per session.
    pub(super) fn by_open_log(&self) -> Option<Link<'a>> {
        let log = self.log?;
        self.only(Evidence::OpenLog, |process| write_position(process, log).is_some())
    }

    /// A child that has the variable only because its parent inherited it says nothing about that parent.
    pub(super) fn by_tool_child(&self, variable: &str) -> Option<Link<'a>> {
        let names_session = |process: &Process| process.variable(variable) == Some(self.session);
        self.only(Evidence::ToolChild, |process| {
            !names_session(process)
                && self.table.all().any(|child| child.parent == Some(process.pid) && names_session(child))
        })
    }
}

/// Where in the file the process writes next, if it has it open for writing.
pub(super) fn write_position(process: &Process, file: &Path) -> Option<u64> {
    let inode = |path: &Path| fs::metadata(path).ok().map(|stat| (stat.dev(), stat.ino()));
    let wanted = inode(file)?;
    process::open_files(process.pid)
        .into_iter()
        .find(|open| inode(&open.link) == Some(wanted))
        .map(|open| open.position)
}
