//! macOS. It has no `/proc`, so several of these have no answer.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, getpgid, kill_process};

use super::{LockHolder, OpenFile, ProcessStat};
use crate::platform::{Process, ProcessTable, output_of};

/// Its start is a time of day, which the kernel records once.
pub fn stat_of(pid: u32) -> Option<ProcessStat> {
    describe(&Process::read(pid)?)
}

pub fn all_stats() -> Vec<ProcessStat> {
    ProcessTable::read()
        .all()
        .filter(|process| process.is_ours)
        .filter_map(describe)
        .collect()
}

fn describe(process: &Process) -> Option<ProcessStat> {
    let group = getpgid(Some(Pid::from_raw(process.pid.try_into().ok()?)?))
        .ok()?
        .as_raw_pid()
        .unsigned_abs();
    Some(ProcessStat {
        pid: process.pid,
        parent: process.parent.unwrap_or(0),
        group,
        started: process.start_time,
    })
}

pub fn namespace() -> String {
    String::new()
}

/// Start times do not repeat from one boot to the next.
pub fn epoch() -> &'static (String, String) {
    static EPOCH: (String, String) = (String::new(), String::new());
    &EPOCH
}

/// Not known here, so an open log is no evidence.
pub fn open_files(_pid: u32) -> Vec<OpenFile> {
    Vec::new()
}

/// A process to signal. macOS has nothing firmer than its id.
pub struct Handle(Pid);

impl Handle {
    pub fn open(pid: Pid) -> Self {
        Self(pid)
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(kill_process(self.0, signal)?)
    }
}

pub fn resolve_without_plugins() {}

/// It is part of the system.
pub fn notification_service() -> anyhow::Result<()> {
    Ok(())
}

/// The texts are arguments of the script, so they are never read as code.
pub fn notify(title: &str, body: &str) -> anyhow::Result<()> {
    let script = "on run texts\n\
                  display notification (item 2 of texts) with title (item 1 of texts)\n\
                  end run";
    output_of(Command::new("/usr/bin/osascript").args(["-e", script, "--", title, body]))?;
    Ok(())
}

/// Not known here.
pub fn lock_holder(_file: &Path) -> Option<LockHolder> {
    None
}

/// Whether the path is on a network file system.
pub fn is_remote(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|disk| disk.f_flags & libc::MNT_LOCAL.cast_unsigned() == 0)
}

/// The process's controlling terminal, if it has one.
pub fn terminal_of(pid: u32) -> Option<PathBuf> {
    let name =
        output_of(Command::new("/bin/ps").args(["-o", "tty=", "-p", &pid.to_string()])).ok()?;
    let name = String::from_utf8(name).ok()?;
    name.starts_with("tty")
        .then(|| Path::new("/dev").join(name.trim()))
}

/// Another process's stderr cannot be opened here.
pub fn tell(_pid: u32, _line: &str) {}
