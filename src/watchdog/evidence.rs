//! From a session to the process that is proven to be its own.

use std::path::Path;

use anyhow::Result;

use super::Watchdog;
use crate::agents::{self, Agent, Evidence, Link, Search};
use crate::meter::Session;
use crate::process::{Identity, Process, Table};
use crate::store::{Json, Sql};

impl Watchdog<'_> {
    pub(super) fn link<'t>(&self, session: &Session, table: &'t Table) -> Result<Option<Link<'t>>> {
        let reported = |identity: &Identity, evidence| {
            Some(Link::new(table.get(identity.pid).filter(|_| identity.is_alive())?, evidence))
        };
        if let Some(job) = session.job {
            return Ok(self.ward(job)?.and_then(|ward| reported(&ward.worker?, Evidence::Started)));
        }
        let Some(agent) = agents::named(session.agent()) else { return Ok(None) };
        let candidates =
            table.all().filter(|process| self.is_program(agent.name, agent.name, process)).collect();
        let search = Search {
            table,
            candidates,
            session: session.name(),
            log: session.log.as_deref(),
            root: self.root(session),
        };
        let own = (agent.presence.link)(&search);
        // Arguments go stale when the process moves on to another session.
        if own.as_ref().is_some_and(|link| link.evidence != Evidence::Arguments) {
            return Ok(own);
        }
        let hosts: Vec<Json<Identity>> =
            self.machine.db().values("SELECT process FROM host WHERE session = ?", [&session.key])?;
        let mut hosts = hosts.iter().filter_map(|Json(host)| reported(host, Evidence::Hook));
        Ok(match hosts.next() {
            Some(host) => hosts.next().is_none().then_some(host),
            None => own,
        })
    }

    /// The agent's directory that holds the session's log.
    pub(super) fn root(&self, session: &Session) -> Option<&Path> {
        let roots = self
            .meter
            .sources
            .iter()
            .filter(|source| source.agent.name == session.agent())
            .map(|source| &*source.root);
        roots
            .filter(|root| root.is_dir())
            .find(|root| session.log.as_ref().is_some_and(|log| log.starts_with(root)))
    }

    /// Whether it runs the agent's program, or one that the user's `matchers` name for that agent.
    pub(super) fn is_program(&self, agent: &str, program: &str, process: &Process) -> bool {
        process.runs(program)
            || self.settings.matchers.get(agent).into_iter().flatten().any(|name| process.runs(name))
    }

    /// Notes that the agent above this process, or the one with that pid among them, now hosts the session.
    pub(super) fn note_host(&self, agent: &Agent, session: &str, pid: Option<u32>) -> Result<()> {
        let is_host = |process: &Process| {
            pid.map_or_else(|| self.is_program(agent.name, agent.name, process), |pid| process.pid == pid)
        };
        // An agent runs its hook directly or through a shell. Further up there may be another agent.
        let Some(host) =
            Process::own_ancestors().take(3).find(is_host).and_then(|host| Identity::of(host.pid))
        else {
            return Ok(());
        };
        let (db, host) = (self.machine.db(), Json(host));
        if db.value::<String>("SELECT session FROM host WHERE process = ?", [&host])?.as_deref()
            != Some(session)
        {
            db.run("REPLACE INTO host VALUES (?, ?)", (&host, session))?;
        }
        Ok(())
    }
}
