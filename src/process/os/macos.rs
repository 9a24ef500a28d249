use std::io;

use rustix::process::{Pid, Signal, getpgid, kill_process};

use super::{Kin, OpenFile};
use crate::process::{Process, Table};

/// Its start is a time of day, which the kernel records once.
pub fn kin(pid: u32) -> Option<Kin> {
    describe(&Process::read(pid)?)
}

pub fn everyone() -> Vec<Kin> {
    Table::read().all().filter(|process| process.is_ours).filter_map(describe).collect()
}

fn describe(process: &Process) -> Option<Kin> {
    let group = getpgid(Some(Pid::from_raw(process.pid.try_into().ok()?)?)).ok()?.as_raw_pid().unsigned_abs();
    Some(Kin { pid: process.pid, parent: process.parent.unwrap_or(0), group, started: process.start_time })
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
    pub fn open(pid: Pid) -> io::Result<Self> {
        Ok(Self(pid))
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
