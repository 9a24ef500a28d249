//! Telling which process is a session's own. A shared directory is never proof.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::platform::{Process, ProcessTable};
use crate::store::named_enum;

/// How to tell one agent's processes.
pub struct Presence {
    /// Whether one of its processes hosts sessions for others, and so must never be signalled.
    pub is_server: fn(&Process) -> bool,
    /// Whether the process is a server that the agent starts once for all of the user's sessions.
    /// It is spared, with all below it, even when whatever happened to start it is stopped.
    pub is_shared_service: fn(&Process) -> bool,
    /// Finds a session's own process.
    pub link: for<'a> fn(&ProcessSearch<'a, '_>) -> Option<Link<'a>>,
    /// Whether a session that the user starts plainly has no link but the one from the hook.
    pub needs_hook: bool,
    /// Ends one turn that a server hosts.
    pub interrupt: Option<Interrupt>,
}

/// Asks a server to end one turn.
pub type Interrupt = fn(root: &Path, session: &str, turn: &str) -> anyhow::Result<()>;

named_enum! {
    /// The kind of proof that a process is a session's own.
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

/// A process, and why it is known to be a session's own.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub process: &'a Process,
    pub evidence: Evidence,
    /// The agent itself says that it is waiting for its human.
    pub is_idle: bool,
}

impl<'a> Link<'a> {
    pub fn new(process: &'a Process, evidence: Evidence) -> Self {
        Self {
            process,
            evidence,
            is_idle: false,
        }
    }
}

/// The search for one session's process.
pub struct ProcessSearch<'a, 's> {
    pub table: &'a ProcessTable,
    pub pid_files: &'s PidFiles,
    /// Those that run this agent's program.
    pub candidates: &'s [&'a Process],
    /// The agent's own id for the session.
    pub session: &'s str,
    pub log: Option<&'s Path>,
    /// The agent's directory that holds the log.
    pub root: Option<&'s Path>,
}

impl<'a> ProcessSearch<'a, '_> {
    /// The one process that passes the test. With two, nothing is proven.
    pub(super) fn only(
        &self,
        evidence: Evidence,
        test: impl Fn(&Process) -> bool,
    ) -> Option<Link<'a>> {
        let mut passing = self.candidates.iter().filter(|process| test(process));
        let first = passing.next()?;
        match passing.next() {
            None => Some(Link::new(first, evidence)),
            Some(_) => None,
        }
    }

    /// For agents with a file per session.
    pub(super) fn by_open_log(&self) -> Option<Link<'a>> {
        let log = self.log?.metadata().ok()?;
        self.only(Evidence::OpenLog, |process| {
            process.write_position(&log).is_some()
        })
    }

    /// For agents that give their tools the session's id in a variable. A process that has the
    /// variable itself only inherited it, so its children prove nothing.
    pub(super) fn by_tool_child(&self, variable: &str) -> Option<Link<'a>> {
        let names_session = |process: &Process| process.variable(variable) == Some(self.session);
        let parents: Vec<_> = self
            .table
            .all()
            .filter(|child| names_session(child))
            .filter_map(|child| child.parent)
            .collect();
        self.only(Evidence::ToolChild, |process| {
            parents.contains(&process.pid) && !names_session(process)
        })
    }
}

/// The JSON files of each directory that has been asked for, so that a search for many sessions
/// reads them once.
#[derive(Default)]
pub struct PidFiles(RefCell<HashMap<PathBuf, Rc<[String]>>>);

impl PidFiles {
    pub(super) fn texts_in(&self, directory: PathBuf) -> Rc<[String]> {
        let mut known = self.0.borrow_mut();
        let texts = known
            .entry(directory)
            .or_insert_with_key(|directory| json_texts(directory));
        Rc::clone(texts)
    }
}

/// Other files there may be private, as Claude Code's `.key` files are.
fn json_texts(directory: &Path) -> Rc<[String]> {
    let Ok(entries) = fs::read_dir(directory) else {
        return Rc::default();
    };
    entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension() == Some("json".as_ref()))
        .filter_map(|path| fs::read_to_string(path).ok())
        .collect()
}

/// Where in the file the process writes next, if it has it open for writing.
pub(super) fn write_position(process: &Process, file: &Path) -> Option<u64> {
    process.write_position(&file.metadata().ok()?)
}
