//! Stopping a session: by its proven process, or by interrupting its turn in a server. Never by a guess.

use std::thread;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::json;

use super::lines::Excess;
use super::policy::Memory;
use super::scan::HOUR;
use super::{Event, Verdict, Watchdog};
use crate::agents::{self, Evidence};
use crate::meter::Session;
use crate::process::{Identity, Stopped, Table, Target};
use crate::store::Sql;
use crate::store::files::Lock;
use crate::units::Time;

const REFUSED: &str = "session.stop_refused";

pub struct Order<'a> {
    pub session: &'a Session,
    /// None if the user asked.
    pub excess: Option<Excess>,
}

impl Order<'_> {
    pub fn event(&self, event: &str, outcome: &str) -> Event {
        let Session { key, cwd, turn, .. } = self.session;
        let cwd = cwd.as_ref().map(|cwd| cwd.to_string_lossy());
        let place = cwd.as_ref().map(|cwd| format!(" in {cwd}")).unwrap_or_default();
        let reason = self.excess.map_or("you asked for a stop".into(), |excess| excess.breach.to_string());
        let facts =
            json!({ "cwd": cwd, "turn_tokens": turn.tokens.fresh(), "turn_usd": turn.guarded_cost() });
        Event::new(event, Some(key), format!("{key}{place}: {reason}{outcome}")).with(facts).with(self.excess)
    }
}

#[derive(Clone, Copy, Serialize)]
struct Proof {
    pid: u32,
    evidence: Evidence,
    method: &'static str,
}

type Act<'a> = Box<dyn FnOnce() -> Result<Stopped> + Send + 'a>;

impl Watchdog<'_> {
    /// Stops it now, whatever the mode, its lines or its acks. The last event says how that went.
    pub fn stop(&self, session: &Session, dry_run: bool) -> Result<Vec<Event>> {
        let _passing = Lock::wait(&self.machine.lock_file("watch"))?;
        let (order, table) = (Order { session, excess: None }, Table::read());
        if !dry_run {
            return self.carry_out(&[order], &table);
        }
        let event = match self.prepare(session, &table) {
            Ok((proof, _)) => {
                let outcome = format!(
                    "; it would be by {}, to process {}, on the evidence of {}",
                    proof.method, proof.pid, proof.evidence
                );
                order.event("session.would_stop", &outcome).with(proof)
            }
            Err(why) => refusal(&order, &why),
        };
        Ok(vec![event.with(json!({ "dry_run": true })).on(self.machine)?])
    }

    pub(super) fn carry_out(&self, orders: &[Order], table: &Table) -> Result<Vec<Event>> {
        let (mut acts, mut outcomes) = (Vec::new(), Vec::new());
        for order in orders {
            match self.prepare(order.session, table) {
                // An ack may have come while this pass was under way.
                Ok(_) if order.excess.is_some() && self.acked_until(&order.session.key)?.is_some() => {}
                Ok((proof, act)) => {
                    self.record(order.event("session.stopping", "; stopping it").with(proof))?;
                    order
                        .session
                        .job
                        .map_or(Ok(()), |job| self.pass_verdict(job, Verdict::Asked).map(drop))?;
                    acts.push((order, proof, act));
                }
                Err(why) => outcomes.push((order, Err(why))),
            }
        }
        // Together, since one that ignores SIGTERM takes seconds.
        thread::scope(|scope| {
            let running: Vec<_> =
                acts.into_iter().map(|(order, proof, act)| (order, proof, scope.spawn(act))).collect();
            for (order, proof, act) in running {
                outcomes.extend(act.join().map(|stopped| (order, stopped.map(|stopped| (proof, stopped)))));
            }
        });
        let mut events = Vec::new();
        for (order, outcome) in outcomes {
            let (_, memory) = self.assess(order.session, None)?;
            match outcome {
                Ok((proof, stopped)) => {
                    events.push(self.note_stop(order, |event| event.with(proof).with(stopped))?)
                }
                Err(_) if memory.refused && order.excess.is_some() => {}
                Err(why) => {
                    self.remember(&order.session.key, &Memory { refused: true, ..memory })?;
                    events.push(self.record(refusal(order, &why))?);
                }
            }
        }
        Ok(events)
    }

    /// Fails with the reason why the session cannot be stopped safely.
    fn prepare<'s>(&'s self, session: &Session, table: &Table) -> Result<(Proof, Act<'s>)> {
        let agent = agents::named(session.agent());
        let Some(link) = self.link(session, table)? else {
            let advice = match agent.filter(|agent| agent.hook.is_some()) {
                Some(agent) => {
                    format!("to make such sessions stoppable, run: cuer install hook {}", agent.name)
                }
                None => "run cuer as the same user, and in the same container, as the agent".into(),
            };
            bail!(
                "no process here is proven to be its own, so none was signalled; if it still runs, stop it yourself; {advice}"
            );
        };
        let (pid, evidence) = (link.process.pid, link.evidence);
        if let Some(agent) =
            agent.filter(|agent| session.job.is_none() && (agent.presence.is_server)(link.process))
        {
            let interrupt = agent.presence.interrupt.with_context(|| {
                format!(
                    "process {pid} is a shared server; `cuer install hook {}` halts its sessions from inside",
                    agent.name
                )
            })?;
            let (root, turns) =
                (self.root(session).context("its log has moved")?, self.meter.open_turns(session)?);
            ensure!(!turns.is_empty(), "it has no turn under way, and process {pid} is a shared server");
            let act = move || {
                let outcomes: Vec<_> =
                    turns.iter().map(|(thread, turn)| interrupt(root, thread, turn)).collect();
                outcomes.into_iter().reduce(Result::or).transpose().map(|_| Stopped::default())
            };
            return Ok((Proof { pid, evidence, method: "interrupt" }, Box::new(act)));
        }
        for other in self
            .meter
            .sessions(Time::now() - HOUR)?
            .iter()
            .filter(|other| other.working && other.key != session.key)
        {
            let is_shared = session.job.is_none()
                && self.link(other, table)?.is_some_and(|other| other.process.pid == pid);
            ensure!(!is_shared, "process {pid} is also working on {}", other.key);
        }
        let identity = link.process.identity().with_context(|| format!("process {pid} has exited"))?;
        let exe = link.process.exe.clone();
        Target::check(&identity, exe.as_deref())?;
        Ok((Proof { pid, evidence, method: "signal" }, Box::new(move || signal(&identity, exe.as_deref()))))
    }

    pub(super) fn note_stop(&self, order: &Order, details: impl FnOnce(Event) -> Event) -> Result<Event> {
        let Session { key, cwd, turn_start, .. } = order.session;
        // A supervisor may resume the session, or start another in its place.
        let sql = "SELECT count(*) FROM event WHERE at >= ?1 AND event = 'session.stopped'
                   AND (session = ?2 OR at <= ?3 AND details ->> 'cwd' = ?4 AND session LIKE ?5 || ':%')";
        let place = cwd.as_ref().map(|cwd| cwd.to_string_lossy());
        let earlier = self
            .machine
            .db()
            .value(sql, (Time::now() - 24 * HOUR, key, turn_start, place, order.session.agent()))?;
        let came_back = earlier > Some(0);
        let outcome = if came_back {
            "; it came back after an earlier stop, and was stopped again"
        } else {
            "; it was stopped"
        };
        self.machine.db().write(|| {
            let (_, memory) = self.assess(order.session, None)?;
            self.remember(key, &Memory { stopped: Some(Time::now()), grace_began: None, ..memory })?;
            self.record(details(
                order.event("session.stopped", outcome).with(json!({ "came_back": came_back })),
            ))
        })
    }
}

/// Checks once more: the ledger was written since.
fn signal(identity: &Identity, exe: Option<&std::path::Path>) -> Result<Stopped> {
    let stopped = Target::check(identity, exe)?.stop();
    ensure!(stopped.survivors.is_empty(), "processes {:?} outlived SIGKILL", stopped.survivors);
    Ok(stopped)
}

impl Event {
    pub fn is_refusal(&self) -> bool {
        self.event == REFUSED
    }
}

fn refusal(order: &Order, why: &anyhow::Error) -> Event {
    order.event(REFUSED, &format!("; it was NOT stopped: {why:#}"))
}
