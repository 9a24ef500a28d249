//! Stopping processes with all their descendants, and nothing else.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal};
use serde::Serialize;

use super::os::{self, Handle, ProcessStat};
use super::{Identity, Mark, Process};

/// How long each signal gets to work.
const PATIENCE: Duration = Duration::from_secs(3);
/// How often the signalled processes are asked whether they have ended.
const POLL: Duration = Duration::from_millis(5);
/// How often the machine is searched for children that they have started since.
const RESCAN: Duration = Duration::from_millis(100);

/// Picks the descendants that are left running, each with all that runs below it.
pub type Spare<'a> = &'a dyn Fn(&Process) -> bool;

/// A process that was checked a moment ago and may be signalled.
pub struct Target(Identity);

/// The pids that one stop reached.
#[derive(Default, Serialize)]
pub struct Stopped {
    pub signalled: Vec<u32>,
    /// Those that outlived SIGKILL, or that this user may not signal.
    pub survivors: Vec<u32>,
    pub spared: Vec<u32>,
}

impl Target {
    /// Fails, with the reason, unless it is still the same process of the same program, and is ours
    /// to stop.
    pub fn check(identity: &Identity, exe: Option<&Path>) -> Result<Self> {
        let pid = identity.pid;
        let process = read_own(identity)?;
        ensure!(
            process.exe.as_deref() == exe,
            "process {pid} is now another program"
        );
        let is_ancestor = Process::own_ancestors().any(|ancestor| ancestor.pid == pid);
        ensure!(!is_ancestor, "process {pid} is running this cuer");
        Ok(Self(identity.clone()))
    }

    /// Stops them all at once, since one that ignores SIGTERM takes seconds. The results are in the
    /// same order.
    pub fn stop_all(targets: Vec<Self>, spare: Spare) -> Vec<Stopped> {
        let families = targets
            .into_iter()
            .map(|target| Family::of(Some(target.0)))
            .collect();
        end(families, spare)
    }
}

/// Sends SIGTERM to the agent that is running this cuer as its hook. No other ancestor is ever
/// signalled.
pub fn terminate_caller(agent: &Identity) -> Result<()> {
    read_own(agent)?;
    let is_ancestor = Process::own_ancestors().any(|ancestor| ancestor.pid == agent.pid);
    ensure!(is_ancestor, "process {} did not call this cuer", agent.pid);
    send(agent, &[Signal::TERM]);
    Ok(())
}

/// The process, if it still runs and could be one of this user's agents.
fn read_own(identity: &Identity) -> Result<Process> {
    let pid = identity.pid;
    let process = Process::read(pid).filter(|_| identity.is_alive());
    let process = process.with_context(|| format!("process {pid} has exited"))?;
    ensure!(process.is_ours, "process {pid} belongs to another user");
    ensure!(
        pid > 1 && pid != std::process::id(),
        "process {pid} is not an agent"
    );
    ensure!(!process.is_desktop_app(), "process {pid} is a desktop app");
    Ok(process)
}

impl Mark {
    /// Stops all that bears the mark, and the process that first got it.
    pub fn stop(&self, first: Option<&Identity>, spare: Spare) -> Stopped {
        self.stop_with_group(first, None, spare)
    }

    /// The group's leader must be a child of ours that is not yet reaped, so that its number cannot
    /// be reused.
    pub(super) fn stop_with_group(
        &self,
        first: Option<&Identity>,
        group: Option<u32>,
        spare: Spare,
    ) -> Stopped {
        let family = Family {
            mark: Some(self),
            group,
            ..Family::of(first.cloned())
        };
        end(vec![family], spare).pop().unwrap_or_default()
    }

    /// Whether `stop` would find anything to stop.
    pub fn is_borne(&self, first: Option<&Identity>, spare: Spare) -> bool {
        !self.family(first, spare).living.is_empty()
    }

    /// Sends one signal to all that `stop` would stop.
    pub(super) fn signal(&self, first: Option<&Identity>, spare: Spare, signal: Signal) {
        for member in self.family(first, spare).living {
            send(&member.identity, &[signal]);
        }
    }

    fn family(&self, first: Option<&Identity>, spare: Spare) -> Family<'_> {
        let mut family = Family {
            mark: Some(self),
            ..Family::of(first.cloned())
        };
        family.gather(&Tree::read(), spare);
        family
    }
}

/// The processes that end together.
#[derive(Default)]
struct Family<'a> {
    /// Processes that bear this mark, or are in this group, belong even if they have lost their
    /// parents.
    mark: Option<&'a Mark>,
    group: Option<u32>,
    living: Vec<Member>,
    ended: Vec<u32>,
    spared: Vec<u32>,
}

struct Member {
    identity: Identity,
    last_signal: Option<Signal>,
    /// The system refused the signal, so waiting for it to end is pointless.
    is_out_of_reach: bool,
}

impl Member {
    fn new(identity: Identity) -> Self {
        Self {
            identity,
            last_signal: None,
            is_out_of_reach: false,
        }
    }
}

/// SIGTERM, and then SIGKILL for whatever is left.
fn end(mut families: Vec<Family>, spare: Spare) -> Vec<Stopped> {
    if !end_by(Signal::TERM, &mut families, spare) {
        end_by(Signal::KILL, &mut families, spare);
    }
    families.into_iter().map(Family::outcome).collect()
}

/// Returns whether all that can be signalled has ended.
fn end_by(signal: Signal, families: &mut [Family], spare: Spare) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        // Before the signal, since orphans can no longer be traced to their parents.
        let tree = Tree::read();
        for family in families.iter_mut() {
            family.gather(&tree, spare);
        }
        if families.iter().all(Family::has_ended) {
            return true;
        }
        for family in families.iter_mut() {
            family.signal(signal);
        }
        let rescan = Instant::now() + RESCAN;
        while Instant::now() < rescan && !families.iter().all(Family::has_ended) {
            sleep(POLL);
            for family in families.iter_mut() {
                family.note_exits();
            }
        }
    }
    false
}

impl Family<'_> {
    fn of(first: Option<Identity>) -> Self {
        Self {
            living: first.map(Member::new).into_iter().collect(),
            ..Self::default()
        }
    }

    fn has_ended(&self) -> bool {
        self.living.iter().all(|member| member.is_out_of_reach)
    }

    fn note_exits(&mut self) {
        for member in self
            .living
            .extract_if(.., |member| !member.identity.is_alive())
        {
            if member.last_signal.is_some() {
                self.ended.push(member.identity.pid);
            }
        }
    }

    fn signal(&mut self, signal: Signal) {
        for member in self
            .living
            .iter_mut()
            .filter(|member| member.last_signal != Some(signal))
        {
            // A suspended process acts on no signal but SIGKILL until it is continued.
            let is_sent = send(&member.identity, &[signal, Signal::CONT]);
            member.is_out_of_reach = !is_sent;
            member.last_signal = Some(signal);
        }
    }

    /// Takes in the members' descendants, and whatever else bears the mark or is in the group.
    fn gather(&mut self, tree: &Tree, spare: Spare) {
        self.note_exits();
        let known: HashSet<u32> = self
            .living
            .iter()
            .map(|member| member.identity.pid)
            .collect();
        let mut starts = known.clone();
        if let Some(mark) = self.mark {
            let belongs = |stat: &&ProcessStat| {
                self.group == Some(stat.group) || mark.may_be_on(stat) && is_marked(stat, mark)
            };
            starts.extend(tree.processes.values().filter(belongs).map(|stat| stat.pid));
        }
        // From the top down, so that nothing below a spared process is reached, whatever mark it
        // has inherited.
        let is_topmost = |pid: &u32| {
            !tree
                .lineage(*pid)
                .skip(1)
                .any(|ancestor| starts.contains(&ancestor))
        };
        let mut pending: Vec<u32> = starts.iter().copied().filter(is_topmost).collect();
        while let Some(pid) = pending.pop() {
            let Some(stat) = tree
                .processes
                .get(&pid)
                .filter(|_| !self.spared.contains(&pid))
            else {
                continue;
            };
            if !known.contains(&pid) {
                if Process::read(pid).is_some_and(|process| spare(&process)) {
                    self.spared.push(pid);
                    continue;
                }
                self.living.push(Member::new(Identity::of_stat(stat)));
            }
            pending.extend(tree.children.get(&pid).into_iter().flatten());
        }
    }

    fn outcome(mut self) -> Stopped {
        self.note_exits();
        let survivors: Vec<_> = self
            .living
            .iter()
            .map(|member| member.identity.pid)
            .collect();
        self.ended.extend(&survivors);
        Stopped {
            signalled: self.ended,
            survivors,
            spared: self.spared,
        }
    }
}

fn is_marked(stat: &ProcessStat, mark: &Mark) -> bool {
    Process::read(stat.pid).is_some_and(|process| mark.is_on(&process))
}

/// Returns false if the system refuses. The handle lasts for one signal, since a family can
/// outnumber the files that may be open.
fn send(identity: &Identity, signals: &[Signal]) -> bool {
    let pid = i32::try_from(identity.pid).ok().and_then(Pid::from_raw);
    // The handle comes first: whatever is checked after it is true of the process that it refers
    // to.
    let Some(handle) = pid.map(Handle::open) else {
        return false;
    };
    if !identity.is_alive() {
        return true;
    }
    let sent = signals.iter().try_for_each(|signal| handle.signal(*signal));
    sent.is_ok() || !identity.is_alive()
}

/// Who started whom, without this cuer and its ancestors.
struct Tree {
    processes: HashMap<u32, ProcessStat>,
    children: HashMap<u32, Vec<u32>>,
}

impl Tree {
    fn read() -> Self {
        let processes = os::all_stats()
            .into_iter()
            .map(|stat| (stat.pid, stat))
            .collect();
        let mut tree = Self {
            processes,
            children: HashMap::new(),
        };
        let ourselves: Vec<_> = tree.lineage(std::process::id()).collect();
        tree.processes
            .retain(|pid, _| *pid > 1 && !ourselves.contains(pid));
        for stat in tree.processes.values() {
            tree.children.entry(stat.parent).or_default().push(stat.pid);
        }
        tree
    }

    /// The process, its parent, and so on. They are not all read in an instant, so a reused pid
    /// could close a loop.
    fn lineage(&self, pid: u32) -> impl Iterator<Item = u32> {
        let parent = |pid: &u32| Some(self.processes.get(pid)?.parent);
        std::iter::successors(Some(pid), parent).take(self.processes.len() + 1)
    }
}
