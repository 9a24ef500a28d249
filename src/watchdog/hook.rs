//! Answering an agent that asks, before a tool call, whether it may go on.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Watchdog;
use super::stop::Order;
use crate::agents::{self, Evidence};
use crate::meter::{Reach, session_paths};
use crate::store::config::Mode;
use crate::units::Time;

#[derive(Deserialize)]
struct Call {
    #[serde(default)]
    hook_event_name: String,
    session_id: String,
    transcript_path: Option<PathBuf>,
    pid: Option<u32>,
}

impl Watchdog<'_> {
    /// The answer that halts the agent, if it must halt. There is no grace: the conversation stays open.
    pub fn answer_hook(&self, input: &[u8]) -> Result<Option<Value>> {
        // serde's message could quote the tool's input.
        let call: Call =
            serde_json::from_slice(input).ok().context("stdin is not the JSON of an agent's hook")?;
        let mut hooks = agents::ALL.into_iter().filter_map(|agent| Some((agent, agent.hook.as_ref()?)));
        let (agent, hook) = hooks
            .find(|(_, hook)| hook.tool_event == call.hook_event_name)
            .context("this hook is for before a tool call")?;
        let (key, enforced) =
            (format!("{}:{}", agent.name, call.session_id), self.settings.mode == Mode::Enforce);
        let reach = match call.transcript_path {
            Some(log) if self.settings.kill_hourly_usd.value().is_none() => {
                Reach::Paths(session_paths(log, &call.session_id))
            }
            _ => Reach::Urgent,
        };
        self.meter.refresh(&reach)?;
        let mut session = self.meter.session(&key)?;
        if session.is_none() && enforced {
            self.meter.refresh(&Reach::Urgent)?;
            session = self.meter.session(&key)?;
        }
        self.note_host(agent, session.as_ref().map_or(&key, |session| &session.key), call.pid)?;
        let Some(session) = session.filter(|_| enforced) else { return Ok(None) };

        let (state, memory) = self.assess(&session, self.hour()?)?;
        let Some(excess) = state.offence(Time::now()) else { return Ok(None) };
        if memory.stopped.is_none() {
            let order = Order { session: &session, excess: Some(excess) };
            let event = self.note_stop(&order, |event| {
                event.with(json!({ "method": "hook", "evidence": Evidence::Hook }))
            })?;
            self.announce(&[event]);
        }
        let advice =
            format!("To let it go on, run `cuer ack {} --extend 30m`, then send a message.", session.key);
        Ok(Some((hook.halt)(&format!("Halted by cuer: {}. {advice}", excess.breach))))
    }
}
