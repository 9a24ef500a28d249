use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, getpgid, kill_process};

use super::{Kin, LockHolder, OpenFile};
use crate::platform::{Process, Table, output_of};

/// Its start is a time of day, which the kernel records once.
pub fn kin(pid: u32) -> Option<Kin> {
    describe(&Process::read(pid)?)
}

pub fn everyone() -> Vec<Kin> {
    Table::read()
        .all()
        .filter(|process| process.is_ours)
        .filter_map(describe)
        .collect()
}

fn describe(process: &Process) -> Option<Kin> {
    let group = getpgid(Some(Pid::from_raw(process.pid.try_into().ok()?)?))
        .ok()?
        .as_raw_pid()
        .unsigned_abs();
    Some(Kin {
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
    let script = "on run texts\ndisplay notification (item 2 of texts) with title (item 1 of texts)\nend run";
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
