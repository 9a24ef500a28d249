//! How each session stands, for `scan` and the views. Nothing here warns or stops.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::Watchdog;
use super::assessment::{DAY, is_working};
use super::evidence::Processes;
use super::thresholds::{Alert, Excess};
use crate::agents::{self, Evidence, UNMETERED};
use crate::ids::SessionKey;
use crate::meter::{RefreshScope, Session};
use crate::platform::{Process, ProcessTable};
use crate::store::named_enum;
use crate::units::{Count, Limit, Time, Usd};

named_enum! {
    /// Whether a session is going on by itself.
    pub enum Activity {
        Working = "working",
        Idle = "idle",
    }
}

named_enum! {
    /// Which sessions a scan shows.
    pub enum StatusFilter {
        /// Over a line, or not metered
        Attention = "attention",
        Working = "working",
        Idle = "idle",
    }
}

/// One session as `scan` prints it.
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

impl Activity {
    fn of(is_working: bool) -> Self {
        if is_working {
            Self::Working
        } else {
            Self::Idle
        }
    }
}

impl SessionStatus {
    pub fn needs_attention(&self) -> bool {
        self.alert != Alert::Ok
    }
}

impl Watchdog<'_> {
    /// Reads the logs, then gives the last day's sessions, or all, each with its process.
    pub fn scan(&self, all: bool, filter: Option<StatusFilter>) -> Result<Vec<SessionStatus>> {
        self.meter.refresh(if all {
            &RefreshScope::All
        } else {
            &RefreshScope::Recent
        })?;
        let since = if all { Time::MIN } else { Time::now() - DAY };
        let processes = Processes::default();
        let mut statuses = self.statuses(since, Some(&processes))?;
        statuses.extend(self.logless_agents(processes.table()));
        statuses.retain(|status| match filter {
            Some(StatusFilter::Attention) => status.needs_attention(),
            Some(StatusFilter::Working) => status.activity == Activity::Working,
            Some(StatusFilter::Idle) => status.activity == Activity::Idle,
            None => true,
        });
        Ok(statuses)
    }

    /// The sessions with a row since then, oldest first; then the logs that cannot be metered.
    /// Without `processes`, none is looked for.
    pub fn statuses(
        &self,
        since: Time,
        processes: Option<&Processes>,
    ) -> Result<Vec<SessionStatus>> {
        let sessions = self.read_store(|| self.meter.sessions(since))?;
        let hour = self.read_store(|| self.hour())?;
        self.note_store_fault();
        let mut statuses = Vec::new();
        for session in &sessions {
            statuses.push(self.status_of(session, hour, processes)?);
        }
        for log in self.meter.blind_logs(since)? {
            if sessions
                .iter()
                .any(|session| session.log.as_ref() == Some(&log.path))
            {
                continue;
            }
            let name = log.path.file_prefix().unwrap_or_default().to_string_lossy();
            let reason = format!("{} is not metered: {}", log.path.display(), log.reason);
            statuses.push(SessionStatus {
                activity: Activity::of(log.is_live()),
                last_active: Some(log.modified),
                ..self.unmetered(&log.agent, &name, reason)
            });
        }
        Ok(statuses)
    }

    pub fn status_of(
        &self,
        session: &Session,
        hour: Option<Excess>,
        processes: Option<&Processes>,
    ) -> Result<SessionStatus> {
        let (assessment, notes) = self.assess(session, hour)?;
        let link = match processes {
            Some(processes) if Time::now().since(session.last_active) < DAY => {
                self.link(session, processes)?
            }
            _ => None,
        };
        let is_working = is_working(session, &notes, link);
        let excess = Excess::worst([hour.filter(|_| is_working), assessment.turn]);
        let (alert, reason) = match (excess, &session.blind) {
            (Some(excess), _) => (excess.alert, Some(excess.breach.to_string())),
            (None, Some(why)) => (Alert::Blind, Some(format!("its log is not metered: {why}"))),
            (None, None) => (Alert::Ok, None),
        };
        let settings = self.settings_at(session.cwd.as_deref());
        Ok(SessionStatus {
            key: session.key.clone(),
            agent: session.key.agent().to_owned(),
            cwd: session.cwd.as_deref().map(as_text),
            activity: Activity::of(is_working),
            alert,
            reason,
            turn_tokens: session.turn.tokens.fresh(),
            turn_usd: session.turn.guarded_cost(),
            warn_turn_tokens: settings.warn_turn_tokens,
            kill_turn_tokens: settings.kill_turn_tokens,
            last_active: Some(session.last_active),
            acked_until: assessment.acked_until,
            pid: link.map(|link| link.process.pid),
            evidence: link.map(|link| link.evidence),
        })
    }

    /// The running programs that are agents, but keep no log that cuer knows.
    fn logless_agents(&self, table: &ProcessTable) -> Vec<SessionStatus> {
        let mut programs: Vec<(&str, &str)> = UNMETERED.into();
        for name in self.settings.matchers.keys() {
            if agents::named(name).is_none() {
                programs.push((name, name));
            }
        }
        let agent_of = |process: &Process| {
            let found = programs
                .iter()
                .find(|(agent, program)| self.is_program(agent, program, process));
            found.map(|(agent, _)| *agent)
        };

        let mut statuses = Vec::new();
        for process in table.all().filter(|process| process.is_ours) {
            let is_outermost = table.parent(process).and_then(agent_of).is_none();
            if let Some(agent) = agent_of(process).filter(|_| is_outermost) {
                let name = format!("pid-{}", process.pid);
                let reason = "it keeps no log that cuer can meter".to_owned();
                statuses.push(SessionStatus {
                    cwd: process.cwd.as_deref().map(as_text),
                    pid: Some(process.pid),
                    ..self.unmetered(agent, &name, reason)
                });
            }
        }
        statuses
    }

    fn unmetered(&self, agent: &str, name: &str, reason: String) -> SessionStatus {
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

fn as_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
