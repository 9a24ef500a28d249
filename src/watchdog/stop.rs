//! Stopping a session: by its proven process, or by interrupting its turn in a server. Never by a
//! guess.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::thread;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::evidence::Processes;

use super::assessment::DAY;
use super::restart::Startup;
use super::store::{Subject, remember, set_verdict};
use super::thresholds::Excess;
use super::{Verdict, Watchdog};
use crate::agents::{self, Evidence, Interrupt, Link, is_shared_service};
use crate::events::{Event, EventKind};
use crate::ids::SessionKey;
use crate::meter::Session;
use crate::platform::{Process, Stopped, Target};

use crate::text::join;
use crate::units::Time;

/// A session that is to be stopped, and why.
pub struct StopOrder<'a> {
    pub session: &'a Session,
    /// None if the user asked.
    pub excess: Option<Excess>,
}

impl StopOrder<'_> {
    pub fn event(&self, kind: EventKind, outcome: &str) -> Event {
        let Session { key, cwd, turn, .. } = self.session;
        let cwd = cwd.as_ref().map(|cwd| cwd.to_string_lossy());
        let place = cwd
            .as_ref()
            .map(|cwd| format!(" in {cwd}"))
            .unwrap_or_default();
        let reason = self.excess.map_or("you asked for a stop".into(), |excess| {
            excess.breach.to_string()
        });
        let facts = json!({
            "cwd": cwd,
            "turn_tokens": turn.tokens.fresh(),
            "turn_usd": turn.guarded_cost(),
        });
        Event::new(kind, format!("{key}{place}: {reason}{outcome}"))
            .about(key)
            .with(facts)
            .with(self.excess)
    }
}

/// What the ledger says of how a session is stopped.
#[derive(Clone, Copy, Serialize)]
struct Proof {
    pid: u32,
    evidence: Evidence,
    method: &'static str,
}

/// A stop that has been found safe.
struct SafeStop {
    proof: Proof,
    method: Method,
    startup: Option<Startup>,
}

enum Method {
    Signal(Target),
    Interrupt(Turns),
}

/// The turns of one session that a server is running, each with its thread.
struct Turns {
    interrupt: Interrupt,
    root: PathBuf,
    open: Vec<(SessionKey, String)>,
}

impl Turns {
    /// It is enough that one of them was still running.
    fn interrupt(&self) -> Result<()> {
        let outcomes: Vec<_> = self
            .open
            .iter()
            .map(|(thread, turn)| (self.interrupt)(&self.root, thread.id(), turn))
            .collect();
        outcomes.into_iter().reduce(Result::or).unwrap_or(Ok(()))
    }
}

/// The processes of the sessions that a stop must not harm.
#[derive(Default)]
struct Bystanders {
    /// The keys of the working sessions that each process hosts.
    working: HashMap<u32, Vec<SessionKey>>,
    acked: HashSet<u32>,
}

impl Watchdog<'_> {
    /// Stops it now, whatever the mode, its lines or its acks. The last event says how that went.
    pub fn stop(&self, session: &Session, dry_run: bool) -> Result<Vec<Event>> {
        let _turn = self.take_turn();
        let order = StopOrder {
            session,
            excess: None,
        };
        let processes = Processes::default();
        if !dry_run {
            let events = self.carry_out(&[order], &processes);
            ensure!(
                !events.is_empty(),
                "it is not known whether {} was stopped",
                session.key
            );
            return Ok(events);
        }
        let event = match self.prepare(session, &self.bystanders(&processes)?, &processes) {
            Ok(SafeStop { proof, .. }) => {
                let Proof {
                    pid,
                    evidence,
                    method,
                } = proof;
                let outcome = format!(
                    "; it would be by {method}, to process {pid}, on the evidence of {evidence}"
                );
                order
                    .event(EventKind::SessionWouldStop, &outcome)
                    .with(proof)
            }
            Err(why) => refusal(&order, &why),
        };
        Ok(vec![event.with(json!({ "dry_run": true }))])
    }

    /// Stops them all together. Trouble with one spares none of the others.
    pub(super) fn carry_out(&self, orders: &[StopOrder], processes: &Processes) -> Vec<Event> {
        let bystanders = self.isolate(
            "the other sessions",
            self.read_store(|| self.bystanders(processes)),
        );
        let mut events = Vec::new();
        let mut targets = Vec::new();
        let mut signalled = Vec::new();
        let mut interrupted = Vec::new();
        for order in orders {
            match self.announce_stop(order, &bystanders, processes) {
                Ok(Some(SafeStop {
                    proof,
                    method: Method::Signal(target),
                    startup,
                })) => {
                    targets.push(target);
                    signalled.push((order, proof, startup));
                }
                Ok(Some(SafeStop {
                    proof,
                    method: Method::Interrupt(turns),
                    ..
                })) => interrupted.push((order, proof, turns)),
                Ok(None) => {}
                Err(why) => events.extend(self.note_outcome(order, None, Err(why))),
            }
        }

        let spare = |process: &Process| {
            is_shared_service(process) || bystanders.acked.contains(&process.pid)
        };
        thread::scope(|scope| {
            let calls: Vec<_> = interrupted
                .iter()
                .map(|(.., turns)| scope.spawn(|| turns.interrupt()))
                .collect();
            for ((order, proof, startup), stopped) in
                signalled.into_iter().zip(Target::stop_all(targets, &spare))
            {
                events.extend(self.note_outcome(order, startup, describe(proof, &stopped)));
            }
            for ((order, proof, _), call) in interrupted.iter().zip(calls) {
                let answer = call
                    .join()
                    .unwrap_or_else(|_| Err(anyhow!("the interrupt failed")));
                let outcome = answer.and_then(|()| describe(*proof, &Stopped::default()));
                events.extend(self.note_outcome(order, None, outcome));
            }
        });
        events
    }

    /// Prepares the stop, and writes it to the ledger before anything is done. None if it is no
    /// longer wanted.
    fn announce_stop(
        &self,
        order: &StopOrder,
        bystanders: &Bystanders,
        processes: &Processes,
    ) -> Result<Option<SafeStop>> {
        let stop = self.prepare(order.session, bystanders, processes)?;
        // An ack may have come while this pass was under way.
        if order.excess.is_some() && self.acked_until(&order.session.key)?.is_some() {
            return Ok(None);
        }
        let verdict = order
            .session
            .job
            .map(|job| set_verdict(job, Verdict::Asked));
        self.record_with(
            order
                .event(EventKind::SessionStopping, "; stopping it")
                .with(stop.proof),
            verdict.as_slice(),
        )?;
        Ok(Some(stop))
    }

    fn bystanders(&self, processes: &Processes) -> Result<Bystanders> {
        let mut bystanders = Bystanders::default();
        // An ack lasts for a day at most.
        for session in self.meter.sessions(Time::now() - DAY)? {
            let is_acked = self.acked_until(&session.key)?.is_some();
            if session.job.is_some() || !session.working && !is_acked {
                continue;
            }
            let Some(link) = self.link(&session, processes)? else {
                continue;
            };
            if is_acked {
                bystanders.acked.insert(link.process.pid);
            }
            if session.working {
                bystanders
                    .working
                    .entry(link.process.pid)
                    .or_default()
                    .push(session.key);
            }
        }
        Ok(bystanders)
    }

    /// Fails with the reason why the session cannot be stopped safely.
    fn prepare(
        &self,
        session: &Session,
        bystanders: &Bystanders,
        processes: &Processes,
    ) -> Result<SafeStop> {
        let agent = agents::named(session.key.agent());
        let Some(Link {
            process, evidence, ..
        }) = self.link(session, processes)?
        else {
            let advice = match agent.filter(|agent| agent.hook.is_some()) {
                Some(agent) => {
                    format!(
                        "to make such sessions stoppable, run: cuer install hook {}",
                        agent.id
                    )
                }
                None => "run cuer as the same user, and in the same container, as the agent".into(),
            };
            bail!(
                "no process here is proven to be its own, so none was signalled; \
                 if it still runs, stop it yourself; {advice}"
            );
        };
        let pid = process.pid;
        // What cuer started for a job serves nobody else.
        let agent = agent.filter(|_| session.job.is_none());
        if let Some(agent) = agent.filter(|agent| agent.is_server(process)) {
            let interrupt = agent.interrupt().with_context(|| {
                format!(
                    "process {pid} is a shared server; \
                     `cuer install hook {}` halts its sessions from inside",
                    agent.id
                )
            })?;
            let root = self.root(session).context("its log has moved")?.to_owned();
            let open = self.meter.open_turns(session)?;
            ensure!(
                !open.is_empty(),
                "it has no turn under way, and process {pid} is a shared server"
            );
            let proof = Proof {
                pid,
                evidence,
                method: "interrupt",
            };
            return Ok(SafeStop {
                proof,
                method: Method::Interrupt(Turns {
                    interrupt,
                    root,
                    open,
                }),
                startup: None,
            });
        }
        if let Some(other) = bystanders
            .working
            .get(&pid)
            .into_iter()
            .flatten()
            .find(|key| **key != session.key)
        {
            bail!("process {pid} is also working on {other}");
        }
        let identity = process
            .identity()
            .with_context(|| format!("process {pid} has exited"))?;
        let target = Target::check(&identity, process.exe.as_deref())?;
        let startup = agent
            .filter(|_| session.typed != Some(true))
            .and_then(|agent| Startup::of(agent, processes.table().lineage(process), None));
        Ok(SafeStop {
            proof: Proof {
                pid,
                evidence,
                method: "signal",
            },
            method: Method::Signal(target),
            startup,
        })
    }

    /// Records a stop with its details, or a refusal that is news.
    fn note_outcome(
        &self,
        order: &StopOrder,
        startup: Option<Startup>,
        outcome: Result<Value>,
    ) -> Option<Event> {
        let noted = match outcome {
            Ok(details) => self.note_stop(order, startup, details).map(Some),
            Err(why) => self.note_refusal(order, &why),
        };
        self.isolate(order.session.key.as_str(), noted)
    }

    fn note_refusal(&self, order: &StopOrder, why: &anyhow::Error) -> Result<Option<Event>> {
        let session = order.session;
        let mut notes = self.turn_notes(session, None)?;
        if notes.refused && order.excess.is_some() {
            return Ok(None);
        }
        notes.refused = true;
        let change = remember(Subject::Session(&session.key), &notes);
        self.record_with(refusal(order, why), &[change]).map(Some)
    }

    /// Given how its process was started, a loop that starts it again gets no fresh allowance.
    pub(super) fn note_stop(
        &self,
        order: &StopOrder,
        startup: Option<Startup>,
        details: Value,
    ) -> Result<Event> {
        let session = order.session;
        let mut notes = self.turn_notes(session, None)?;
        notes.stopped = Some(Time::now());
        notes.grace_began = None;
        let mut changes = vec![remember(Subject::Session(&session.key), &notes)];
        if let Some(startup) = startup
            && let Some(Excess { breach, .. }) = order.excess
        {
            changes.extend(self.note_halt(session, breach, startup)?);
        }

        // A supervisor may resume the session, or start another in its place.
        let came_back = self.store().has_earlier_stop(session, Time::now() - DAY)?;
        let mut outcome = String::from(if came_back {
            "; it came back after an earlier stop, and was stopped again"
        } else {
            "; it was stopped"
        });
        if let Some(survivors) = details["survivors"].as_array()
            && !survivors.is_empty()
        {
            outcome += ", but these processes of its own would not end: ";
            outcome += &join(survivors, ", ");
        }
        let event = order.event(EventKind::SessionStopped, &outcome);
        let event = event.with(json!({ "came_back": came_back })).with(details);
        self.record_with(event, &changes)
    }
}

/// The details of a `session.stopped`. Fails if the session's own process is still there.
fn describe(proof: Proof, stopped: &Stopped) -> Result<Value> {
    #[derive(Serialize)]
    struct Details<'a> {
        #[serde(flatten)]
        proof: Proof,
        #[serde(flatten)]
        stopped: &'a Stopped,
    }
    ensure!(
        !stopped.survivors.contains(&proof.pid),
        "these processes outlived SIGKILL: {}",
        join(&stopped.survivors, ", ")
    );
    Ok(json!(Details { proof, stopped }))
}

fn refusal(order: &StopOrder, why: &anyhow::Error) -> Event {
    order.event(
        EventKind::SessionStopRefused,
        &format!("; it was NOT stopped: {why:#}"),
    )
}
