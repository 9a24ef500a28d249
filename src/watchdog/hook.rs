//! Answering an agent that asks, before a tool call or a prompt, whether it may go on.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::RunningJob;
use super::Watchdog;
use super::faults::Fault;
use super::restart::Startup;
use super::stop::StopOrder;

use crate::agents::{self, Agent, Evidence, Hook};
use crate::events::{Event, EventKind};
use crate::ids::SessionKey;
use crate::meter::{Binding, RefreshScope, Session, session_paths};
use crate::platform::{self, Process};
use crate::settings::Mode;
use crate::units::Time;

/// Begins the reason that a halted agent shows.
const HALTED: &str = "Halted by cuer";

/// What an agent asks.
pub struct HookCall {
    agent: &'static Agent,
    hook: &'static Hook,
    input: HookInput,
}

#[derive(Deserialize)]
struct HookInput {
    #[serde(default)]
    hook_event_name: String,
    session_id: String,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    /// An extension gives these, since it runs inside the agent.
    pid: Option<u32>,
    is_attended: Option<bool>,
}

impl HookCall {
    /// Given this as its input, the hook says it back, to show that it can be run.
    pub const PROBE: &str = r#"{"cuer":"probe"}"#;

    /// A hook that does not name its agent is known by the name of its event.
    pub fn parse(input: &[u8], agent: Option<&'static Agent>) -> Result<Self> {
        // serde's message could quote the tool's input.
        let input: HookInput = serde_json::from_slice(input)
            .ok()
            .context("stdin is not the JSON of an agent's hook")?;
        let candidates = agents::ALL
            .into_iter()
            .filter(|candidate| agent.is_none_or(|agent| agent.id == candidate.id));
        let mut hooks = candidates.filter_map(|agent| Some((agent, agent.hook.as_ref()?)));
        let found = hooks.find(|(_, hook)| hook.events().contains(&input.hook_event_name.as_str()));
        let (agent, hook) = found.context("this hook is for before a tool call or a prompt")?;
        Ok(Self { agent, hook, input })
    }

    fn key(&self) -> SessionKey {
        SessionKey::new(self.agent.id, &self.input.session_id)
    }

    fn is_for_tool(&self) -> bool {
        self.input.hook_event_name == self.hook.tool_event
    }

    fn halt(&self, reason: &str) -> Value {
        if self.is_for_tool() {
            (self.hook.halt)(reason)
        } else {
            agents::refuse_prompt(reason)
        }
    }
}

impl Watchdog<'_> {
    /// The answer that halts the agent, if it must halt. There is no grace: the conversation stays
    /// open.
    pub fn answer_hook(&self, call: &HookCall) -> Result<Option<Value>> {
        let answer = self.read_store(|| self.judge_call(call));
        self.note_full_disks(
            self.meter
                .roots
                .iter()
                .filter(|source| source.agent.id == call.agent.id),
        );
        self.announce(&self.report_faults());
        answer
    }

    fn judge_call(&self, call: &HookCall) -> Result<Option<Value>> {
        let session = if call.is_for_tool() {
            self.read_session(call)?
        } else {
            None
        };
        let key = session
            .as_ref()
            .map_or_else(|| call.key(), |session| session.key.clone());
        let caller = self.caller(call.agent, call.input.pid);
        if let Some(caller) = caller.as_ref().filter(|_| call.is_for_tool()) {
            self.note_host(caller, &key)?;
        }
        let lineage = LazyCell::new(|| lineage_of(caller.as_ref()));
        if let Some(running) = self.job_of_caller(&key, session.as_ref(), || &lineage)? {
            let reason = self.reason_to_halt(&running)?;
            return Ok(reason.map(|reason| call.halt(&format!("{HALTED}: {reason}."))));
        }
        if self.settings.mode != Mode::Enforce {
            return Ok(None);
        }

        let is_typed = session
            .as_ref()
            .is_some_and(|session| session.typed == Some(true));
        let startup = || {
            Startup::of(call.agent, lineage.iter(), call.input.is_attended).filter(|_| !is_typed)
        };
        let directory = session
            .as_ref()
            .and_then(|session| session.cwd.as_deref())
            .or(call.input.cwd.as_deref());
        if let Some(directory) = directory
            && !self.halts(call.agent, directory)?.is_empty()
            && let Some(startup) = startup()
            && let Some(answer) = self.end_restart(call, directory, &startup)?
        {
            return Ok(Some(answer));
        }

        let Some(session) = &session else {
            return Ok(None);
        };
        let (assessment, notes) = self.assess(session, self.hour()?)?;
        let Some(excess) = assessment.offence(Time::now()) else {
            return Ok(None);
        };
        let advice =
            format!("To let it go on, run `cuer ack {key} --extend 30m`, then send a message.");
        let reason = format!("{HALTED}: {}. {advice}", excess.breach);
        if notes.stopped.is_none() {
            let startup = startup();
            // Run without a terminal's screen, an agent prints nothing of why it was halted.
            if let Some(startup) = &startup {
                platform::tell(startup.agent().pid, &reason);
            }
            let order = StopOrder {
                session,
                excess: Some(excess),
            };
            let details = json!({ "method": "hook", "evidence": Evidence::Hook });
            self.announce(&[self.note_stop(&order, startup, details)?]);
        }
        Ok(Some(call.halt(&reason)))
    }

    /// Reads as little as will show how the caller's session stands.
    fn read_session(&self, call: &HookCall) -> Result<Option<Session>> {
        let log = call.input.transcript_path.as_ref();
        let scope = match log {
            Some(log) if self.settings.kill_hourly_usd.value().is_none() => {
                RefreshScope::Paths(session_paths(log.clone(), &call.input.session_id))
            }
            _ => RefreshScope::Urgent,
        };
        self.meter.refresh(&scope)?;
        let mut session = self.meter.session(&call.key())?;
        if session.is_none() && self.settings.mode == Mode::Enforce {
            self.meter.refresh(&RefreshScope::Urgent)?;
            session = self.meter.session(&call.key())?;
        }
        if session
            .as_ref()
            .is_none_or(|session| session.blind.is_some())
        {
            self.announce(&self.warn_of_blindness()?);
        }
        if let Some(log) = log.filter(|_| session.is_none()) {
            self.note_stray_log(call.agent, log);
        }
        Ok(session)
    }

    fn note_stray_log(&self, agent: &Agent, log: &Path) {
        let Ok(real) = log.canonicalize() else { return };
        let is_within = |root: &Path| {
            log.starts_with(root) || root.canonicalize().is_ok_and(|root| real.starts_with(root))
        };
        let mut folders = self.meter.roots.iter().flat_map(|source| &source.folders);
        if !folders.any(|folder| is_within(&folder.path)) {
            let message = format!(
                "{} is logging in {}, where cuer does not look, so that is not guarded; \
                 see `cuer config set --root`",
                agent.title,
                log.parent().unwrap_or(log).display()
            );
            self.note_fault(Fault::new(format_args!("{} logs", agent.id), message));
        }
    }

    /// The job that started the caller, to which its session is then bound.
    fn job_of_caller<'p>(
        &self,
        key: &SessionKey,
        session: Option<&Session>,
        lineage: impl Fn() -> &'p Vec<Process>,
    ) -> Result<Option<RunningJob>> {
        if let Some(job) = session.and_then(|session| session.job) {
            return self.running_job(job);
        }
        let mut jobs = self.running_jobs()?.into_iter();
        let Some(running) = jobs.find(|running| running.started(lineage())) else {
            return Ok(None);
        };
        if self.meter.session(key)?.is_none() {
            self.meter.bind(&Binding {
                session: key,
                job: running.job,
                since: Time::MIN,
                is_proof: true,
            })?;
        }
        if let Some(unclaimed) = self
            .meter
            .unclaimed_since(running.start)?
            .iter()
            .find(|unclaimed| unclaimed.key == *key)
        {
            self.meter
                .bind(&unclaimed.binding(running.job, running.start, true))?;
        }
        Ok(Some(running))
    }

    /// A halted agent exits 0, so a loop would go round for ever. A restart is therefore ended with
    /// a signal too.
    fn end_restart(
        &self,
        call: &HookCall,
        directory: &Path,
        startup: &Startup,
    ) -> Result<Option<Value>> {
        let key = call.key();
        let Some((halt, excess)) = self.inherit(call.agent, directory, startup)? else {
            return Ok(None);
        };
        if self.acked_until(&key)?.is_some() {
            return Ok(None);
        }
        let advice = format!("To let the loop go on, run `cuer ack {}`.", halt.session);
        if halt.is_first_retry() {
            let message = format!(
                "{key} in {}: {}; it was stopped. {advice}",
                directory.display(),
                excess.breach
            );
            let details = json!({
                "cwd": directory.to_string_lossy(),
                "came_back": true,
                "pid": startup.agent().pid,
                "method": "signal",
                "evidence": Evidence::Hook,
            });
            let event = Event::new(EventKind::SessionStopped, message)
                .about(&key)
                .with(excess)
                .with(details);
            self.announce(&[self.record(event)?]);
            // The agent may take its hook with it.
            self.finish_deliveries();
        }
        let reason = format!("{HALTED}: {}. {advice}", excess.breach);
        platform::tell(startup.agent().pid, &reason);
        // If it cannot be signalled, the answer still halts it.
        let _ = platform::terminate_caller(startup.agent());
        Ok(Some(call.halt(&reason)))
    }
}

/// The caller, its parent, and so on.
fn lineage_of(caller: Option<&Process>) -> Vec<Process> {
    let Some(caller) = caller else {
        return Vec::new();
    };
    Process::own_ancestors()
        .skip_while(|process| process.pid != caller.pid)
        .collect()
}
