//! How each session stands against its lines.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::Watchdog;
use super::evidence::Processes;
use super::policy::{Memory, State};
use super::thresholds::{Alert, Excess};
use crate::agents::{Evidence, UNMETERED};
use crate::ids::SessionKey;
use crate::meter::{RefreshScope, Session};
use crate::platform::Table;
use crate::settings::Mode;
use crate::store::{Sql, named_enum};
use crate::units::{Count, Limit, Time, Usd};

pub(super) const HOUR: Duration = Duration::from_hours(1);

named_enum! {
    pub enum Activity {
        Working = "working",
        Idle = "idle",
    }
}

named_enum! {
    pub enum Standing {
        /// Over a line, or not metered
        Attention = "attention",
        Working = "working",
        Idle = "idle",
    }
}

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename = "session")]
pub struct SessionStatus {
    pub key: SessionKey,
    pub agent: String,
    pub cwd: Option<String>,
    pub activity: Activity,
    pub alert: Alert,
    /// Why the alert is not `ok`.
    pub reason: Option<String>,
    pub turn_tokens: u64,
    /// Tokens with no price count at the stand-in rate.
    pub turn_usd: Usd,
    pub warn_turn_tokens: Limit<Count>,
    pub kill_turn_tokens: Limit<Count>,
    pub last_active: Option<Time>,
    pub acked_until: Option<Time>,
    pub pid: Option<u32>,
    pub evidence: Option<Evidence>,
}

impl SessionStatus {
    pub fn needs_attention(&self) -> bool {
        self.alert != Alert::Ok
    }
}

impl Watchdog<'_> {
    pub fn hour(&self) -> Result<Option<Excess>> {
        let since = Time::now() - HOUR;
        let db = self.machine.db();
        db.snapshot(|| {
            let all = self.meter.spend_since(since)?;
            let may_kill = self
                .settings
                .kill_hourly_usd
                .value()
                .is_some_and(|line| all.guarded_cost() >= line);
            let without_jobs = if may_kill {
                all.less(&self.meter.spend_of_jobs_since(since)?)
            } else {
                all
            };
            Ok(Excess::of_hour(&self.settings, &all, &without_jobs))
        })
    }

    pub(super) fn assess(
        &self,
        session: &Session,
        hour: Option<Excess>,
    ) -> Result<(State, Memory)> {
        let mut memory: Memory = self.recall(session.key.as_str())?;
        if memory.turn_start != session.turn_start {
            // A new prompt is a new turn, but no escape from the grace that the hourly line began.
            memory = Memory {
                turn_start: session.turn_start,
                grace_began: memory
                    .grace_began
                    .filter(|_| hour.is_some_and(|hour| hour.alert == Alert::Kill)),
                ..Memory::default()
            };
        }
        // A turn that was stopped never closes. Only a new request shows that it goes on.
        memory.stopped = memory
            .stopped
            .filter(|stopped| session.last_request <= *stopped);
        let settings = self.settings_at(session.cwd.as_deref());
        let state = State {
            turn: Excess::of_turn(&settings, &session.turn),
            hour,
            working: session.working && memory.stopped.is_none(),
            enforced: settings.mode == Mode::Enforce && session.job.is_none(),
            acked_until: self.acked_until(&session.key)?,
            grace: settings.grace.0,
        };
        Ok((state, memory))
    }

    /// Reads the logs, then gives the last day's sessions, or all, each with its process.
    pub fn survey(&self, all: bool, only: Option<Standing>) -> Result<Vec<SessionStatus>> {
        let (reach, since) = if all {
            (RefreshScope::All, Time::MIN)
        } else {
            (RefreshScope::Recent, Time::now() - 24 * HOUR)
        };
        self.meter.refresh(&reach)?;
        let mut sessions = self.scan(since, Some(&Processes::default()))?;
        sessions.retain(|session| match only {
            Some(Standing::Attention) => session.needs_attention(),
            Some(Standing::Working) => session.activity == Activity::Working,
            Some(Standing::Idle) => session.activity == Activity::Idle,
            None => true,
        });
        Ok(sessions)
    }

    /// The sessions with a row since then, oldest first; then what cannot be metered. Without `processes`,
    /// none is looked for.
    pub fn scan(&self, since: Time, processes: Option<&Processes>) -> Result<Vec<SessionStatus>> {
        let (hour, sessions) =
            self.read_store(|| Ok((self.hour()?, self.meter.sessions(since)?)))?;
        self.note_store_fault();
        let mut sightings = sessions
            .iter()
            .map(|session| self.sight(session, hour, processes))
            .collect::<Result<Vec<_>>>()?;
        for log in self.meter.blind_logs(since)? {
            if sessions
                .iter()
                .all(|session| session.log.as_ref() != Some(&log.path))
            {
                let name = log.path.file_prefix().unwrap_or_default().to_string_lossy();
                let unseen = self.unseen(
                    &log.agent,
                    &name,
                    format!("{} is not metered: {}", log.path.display(), log.reason),
                );
                let activity = if log.is_live() {
                    Activity::Working
                } else {
                    Activity::Idle
                };
                sightings.push(SessionStatus {
                    activity,
                    last_active: Some(log.modified),
                    ..unseen
                });
            }
        }
        sightings.extend(
            processes
                .into_iter()
                .flat_map(|processes| self.unmetered(processes.table())),
        );
        Ok(sightings)
    }

    pub fn sight(
        &self,
        session: &Session,
        hour: Option<Excess>,
        processes: Option<&Processes>,
    ) -> Result<SessionStatus> {
        let (mut state, _) = self.assess(session, hour)?;
        let is_recent = Time::now().since(session.last_active) < 24 * HOUR;
        let link = processes
            .filter(|_| is_recent)
            .map(|processes| self.link(session, processes))
            .transpose()?
            .flatten();
        state.working &= link.as_ref().is_none_or(|link| !link.is_idle);
        let excess = Excess::worst([hour.filter(|_| state.working), state.turn]);
        let settings = self.settings_at(session.cwd.as_deref());
        Ok(SessionStatus {
            key: session.key.clone(),
            agent: session.key.agent().to_owned(),
            cwd: session
                .cwd
                .as_ref()
                .map(|cwd| cwd.to_string_lossy().into_owned()),
            activity: if state.working {
                Activity::Working
            } else {
                Activity::Idle
            },
            alert: excess
                .map(|excess| excess.alert)
                .or(session.blind.as_ref().map(|_| Alert::Blind))
                .unwrap_or(Alert::Ok),
            reason: excess.map(|excess| excess.breach.to_string()).or(session
                .blind
                .as_ref()
                .map(|why| format!("its log is not metered: {why}"))),
            turn_tokens: session.turn.tokens.fresh(),
            turn_usd: session.turn.guarded_cost(),
            warn_turn_tokens: settings.warn_turn_tokens,
            kill_turn_tokens: settings.kill_turn_tokens,
            last_active: Some(session.last_active),
            acked_until: state.acked_until,
            pid: link.as_ref().map(|link| link.process.pid),
            evidence: link.map(|link| link.evidence),
        })
    }

    fn unmetered(&self, table: &Table) -> Vec<SessionStatus> {
        let added = self
            .settings
            .matchers
            .keys()
            .filter(|name| crate::agents::named(name).is_none())
            .map(|name| (name.as_str(), name.as_str()));
        let agents: Vec<_> = UNMETERED.into_iter().chain(added).collect();
        let agent_of = |process| {
            agents
                .iter()
                .find(|(agent, program)| self.is_program(agent, program, process))
        };
        let sight = |process: &'_ crate::platform::Process, agent| SessionStatus {
            cwd: process
                .cwd
                .as_ref()
                .map(|cwd| cwd.to_string_lossy().into_owned()),
            pid: Some(process.pid),
            ..self.unseen(
                agent,
                &format!("pid-{}", process.pid),
                "it keeps no log that cuer can meter".into(),
            )
        };
        let outermost = table.all().filter(|process| {
            process.is_ours && table.parent(process).and_then(agent_of).is_none()
        });
        outermost
            .filter_map(|process| Some(sight(process, agent_of(process)?.0)))
            .collect()
    }

    fn unseen(&self, agent: &str, name: &str, reason: String) -> SessionStatus {
        SessionStatus {
            key: SessionKey::of_unknown_agent(agent, name),
            agent: agent.to_owned(),
            cwd: None,
            activity: Activity::Working,
            alert: Alert::Blind,
            reason: Some(reason),
            turn_tokens: 0,
            turn_usd: Usd(0.0),
            warn_turn_tokens: self.settings.warn_turn_tokens,
            kill_turn_tokens: self.settings.kill_turn_tokens,
            last_active: None,
            acked_until: None,
            pid: None,
            evidence: None,
        }
    }
}
