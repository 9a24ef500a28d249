//! From a session to the process that is proven to be its own.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::Watchdog;
use super::store::set_host;
use crate::agents::{self, Agent, Evidence, Link, PidFiles, ProcessSearch};
use crate::ids::{AgentId, SessionKey};
use crate::meter::Session;
use crate::platform::{Identity, Process, ProcessTable};

/// The machine's processes, read when first needed and then shared by all the sessions of one look.
#[derive(Default)]
pub struct Processes {
    table: OnceCell<ProcessTable>,
    pid_files: PidFiles,
    /// The pids that run each agent's program.
    programs: RefCell<HashMap<AgentId, Rc<[u32]>>>,
}

impl Processes {
    pub fn table(&self) -> &ProcessTable {
        self.table.get_or_init(ProcessTable::read)
    }

    /// The process, if it is still the one that was named.
    fn named(&self, identity: &Identity, evidence: Evidence) -> Option<Link<'_>> {
        let process = self
            .table()
            .get(identity.pid)
            .filter(|_| identity.is_alive())?;
        Some(Link::new(process, evidence))
    }
}

impl Watchdog<'_> {
    /// The process to stop for this session: for one of a job's, whatever that job is running.
    pub(super) fn link<'p>(
        &self,
        session: &Session,
        processes: &'p Processes,
    ) -> Result<Option<Link<'p>>> {
        let Some(job) = session.job else {
            return self.own_link(session, processes);
        };
        let worker = self.running_job(job)?.and_then(|job| job.worker);
        Ok(worker.and_then(|worker| processes.named(&worker, Evidence::Started)))
    }

    /// The process that the agent's own traces, or its hook, tie to the session.
    pub(super) fn own_link<'p>(
        &self,
        session: &Session,
        processes: &'p Processes,
    ) -> Result<Option<Link<'p>>> {
        let Some(agent) = agents::named(session.key.agent()) else {
            return Ok(None);
        };
        let search = ProcessSearch {
            table: processes.table(),
            pid_files: &processes.pid_files,
            candidates: &self.processes_of(agent, processes),
            session: session.key.id(),
            log: session.log.as_deref(),
            root: self.root(session),
        };
        let own = agent.link(&search);
        // Arguments go stale when the process moves on to another session.
        if own.is_some_and(|link| link.evidence != Evidence::Arguments) {
            return Ok(own);
        }
        let hosts = self.store().hosts_of(&session.key)?;
        let hosts: Vec<_> = hosts
            .iter()
            .filter_map(|host| processes.named(host, Evidence::Hook))
            .collect();
        Ok(match hosts[..] {
            [] => own,
            [host] => Some(host),
            _ => None,
        })
    }

    /// Those that run the agent's program.
    pub(super) fn processes_of<'p>(
        &self,
        agent: &'static Agent,
        processes: &'p Processes,
    ) -> Vec<&'p Process> {
        let table = processes.table();
        let find = || {
            let own = table
                .all()
                .filter(|process| self.is_program(agent.id.0, agent.program, process));
            own.map(|process| process.pid).collect()
        };
        let pids = Rc::clone(
            processes
                .programs
                .borrow_mut()
                .entry(agent.id)
                .or_insert_with(find),
        );
        pids.iter().filter_map(|pid| table.get(*pid)).collect()
    }

    /// The agent's directory that holds the session's log.
    pub(super) fn root(&self, session: &Session) -> Option<&Path> {
        let log = session.log.as_ref()?;
        let sources = self
            .meter
            .roots
            .iter()
            .filter(|source| source.agent.id.0 == session.key.agent());
        sources
            .map(|source| &*source.root)
            .find(|root| log.starts_with(root) && root.is_dir())
    }

    /// Whether it runs the agent's program, or one that the user's `matchers` name for that agent.
    pub(super) fn is_program(&self, agent: &str, program: &str, process: &Process) -> bool {
        let is_for_agent = |key: &str| agents::named(key).map_or(key, |known| known.id.0) == agent;
        let mut matchers = self
            .settings
            .matchers
            .iter()
            .filter(|(key, _)| is_for_agent(key))
            .flat_map(|(_, names)| names);
        process.runs(program) || matchers.any(|name| process.runs(name))
    }

    /// The agent that is running this process as its hook. Its extension gives its pid.
    pub(super) fn caller(&self, agent: &Agent, pid: Option<u32>) -> Option<Process> {
        let is_caller = |process: &Process| match pid {
            Some(pid) => process.pid == pid,
            None => self.is_program(agent.id.0, agent.program, process),
        };
        // An agent runs its hook directly or through a shell. Further up there may be another
        // agent.
        Process::own_ancestors().take(3).find(is_caller)
    }

    /// Notes that the process now hosts the session.
    pub(super) fn note_host(&self, host: &Process, session: &SessionKey) -> Result<()> {
        let Some(host) = Identity::of(host.pid) else {
            return Ok(());
        };
        if self.store().hosts_of(session)?.contains(&host) {
            return Ok(());
        }
        self.machine.save(&[set_host(&host, session)])
    }
}
