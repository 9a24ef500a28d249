//! Stopping a process with all its descendants, and nothing else.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use super::os::{self, Handle, Kin};
use super::{Identity, Process};
use crate::random;

/// How long each signal gets to work.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(5);
const RESCAN: Duration = Duration::from_millis(100);

/// A process that was checked a moment ago and may be signalled. There is no other way to signal one.
pub struct Target {
    identity: Identity,
    handle: Handle,
}

#[derive(Default, Serialize)]
pub struct Stopped {
    pub signalled: Vec<u32>,
    pub survivors: Vec<u32>,
}

impl Target {
    /// Fails, with the reason, unless it is still the same process of the same program, and is ours to stop.
    pub fn check(identity: &Identity, exe: Option<&Path>) -> Result<Self> {
        let (target, process) = Self::pin(identity)?;
        let pid = identity.pid;
        ensure!(process.exe.as_deref() == exe, "process {pid} is now another program");
        ensure!(!process.is_desktop_app(), "process {pid} is a desktop app");
        ensure!(
            Process::own_ancestors().all(|ancestor| ancestor.pid != pid),
            "process {pid} is running this cuer"
        );
        Ok(target)
    }

    /// The handle comes first: whatever is checked after it is true of the process that it refers to.
    fn pin(identity: &Identity) -> Result<(Self, Process)> {
        let pid = identity.pid;
        let gone = || format!("process {pid} has exited");
        let handle =
            Pid::from_raw(pid.try_into()?).and_then(|pid| Handle::open(pid).ok()).with_context(gone)?;
        let process = Process::read(pid).filter(|_| identity.is_alive()).with_context(gone)?;
        ensure!(process.is_ours, "process {pid} belongs to another user");
        ensure!(pid > 1 && pid != std::process::id(), "process {pid} is not an agent");
        Ok((Self { identity: identity.clone(), handle }, process))
    }

    pub fn stop(self) -> Stopped {
        Family { members: vec![self], ..Family::default() }.end()
    }
}

/// A random value in the environment of a process that cuer starts. Descendants inherit it, so they can be
/// found after their parents, or cuer itself, have died.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub(super) value: String,
    /// No process that started before this can bear it.
    since: u64,
}

impl Mark {
    pub(super) const VARIABLE: &str = "CUER_MARK";

    pub fn random() -> Self {
        Self { value: random::token(), since: os::kin(std::process::id()).map_or(0, |own| own.started) }
    }

    /// Whether `stop` would find anything to stop.
    pub fn is_borne(&self, first: Option<&Identity>) -> bool {
        first.is_some_and(Identity::is_alive) || os::everyone().iter().any(|kin| self.is_on(kin))
    }

    fn is_on(&self, kin: &Kin) -> bool {
        kin.started >= self.since
            && Process::read(kin.pid)
                .is_some_and(|process| process.variable(Self::VARIABLE) == Some(&self.value))
    }

    /// Stops all that bears the mark, and the process that first got it.
    pub fn stop(&self, first: Option<&Identity>) -> Stopped {
        self.stop_with_group(first, None)
    }

    /// The group's leader must be a child of ours that is not yet reaped, so that its number cannot be reused.
    pub(super) fn stop_with_group(&self, first: Option<&Identity>, group: Option<u32>) -> Stopped {
        let members =
            first.and_then(|first| Target::pin(first).ok()).map(|(target, _)| target).into_iter().collect();
        Family { members, mark: Some(self), group }.end()
    }
}

#[derive(Default)]
struct Family<'a> {
    members: Vec<Target>,
    mark: Option<&'a Mark>,
    group: Option<u32>,
}

impl Family<'_> {
    fn end(mut self) -> Stopped {
        if !self.ends_by(Signal::TERM) {
            self.ends_by(Signal::KILL);
        }
        let signalled = self.members.iter().map(|member| member.identity.pid).collect();
        Stopped { signalled, survivors: self.living().collect() }
    }

    fn ends_by(&mut self, signal: Signal) -> bool {
        let (deadline, mut signalled) = (Instant::now() + PATIENCE, 0);
        while Instant::now() < deadline {
            // Before the signal, since orphans can no longer be traced to their parents.
            self.gather();
            if self.living().next().is_none() {
                return true;
            }
            for member in self.members[signalled..].iter().filter(|member| member.identity.is_alive()) {
                // A suspended process acts on no signal but SIGKILL until it is continued.
                let _ = member.handle.signal(signal).and_then(|()| member.handle.signal(Signal::CONT));
            }
            signalled = self.members.len();
            let rescan = Instant::now() + RESCAN;
            while Instant::now() < rescan && self.living().next().is_some() {
                sleep(POLL);
            }
        }
        false
    }

    fn living(&self) -> impl Iterator<Item = u32> {
        self.members.iter().filter(|member| member.identity.is_alive()).map(|member| member.identity.pid)
    }

    fn gather(&mut self) {
        let (everyone, known) = (os::everyone(), self.living().collect::<HashSet<_>>());
        let parents: HashMap<_, _> = everyone.iter().map(|kin| (kin.pid, kin.parent)).collect();
        // They are not all read in an instant, so a reused pid could close a loop.
        let lineage =
            |pid| std::iter::successors(Some(pid), |pid| parents.get(pid).copied()).take(parents.len());
        let ourselves: HashSet<_> = lineage(std::process::id()).collect();
        let others = || everyone.iter().filter(|kin| !ourselves.contains(&kin.pid));
        let belongs = |kin: &&Kin| {
            known.contains(&kin.pid)
                || self.group == Some(kin.group)
                || self.mark.is_some_and(|mark| mark.is_on(kin))
        };
        let roots: HashSet<_> = others().filter(belongs).map(|kin| kin.pid).collect();
        let newcomers = others()
            .filter(|kin| !known.contains(&kin.pid) && lineage(kin.pid).any(|pid| roots.contains(&pid)));
        self.members.extend(
            newcomers.filter_map(|kin| Target::pin(&Identity::of_kin(kin)).ok()).map(|(target, _)| target),
        );
    }
}
