//! The watchdog's tables in `meter.db`: its notes, acks, hosts and running jobs.
//!
//! A write is returned as a `Statement` for `Machine::save`, so that it can go together with its
//! event, and can wait in the backlog.

use std::fmt::{self, Display};
use std::path::Path;

use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{RunningJob, Verdict};
use crate::events::EventKind;
use crate::ids::{AgentId, SessionKey};
use crate::meter::{JobId, Session};
use crate::platform::Identity;
use crate::store::{Json, Machine, Sql, Statement};
use crate::units::Time;

/// What a note is about. Its text is the note's key in the store.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Session(&'a SessionKey),
    /// The warning about the whole machine's spend.
    Hour,
    BlindLog(&'a Path),
    /// `user`, or a workspace's root.
    Policy(&'a str),
    Fault(&'a str),
    /// An agent's stops in one directory.
    Halts(AgentId, &'a Path),
}

impl Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Session(key) => key.fmt(f),
            Self::Hour => f.write_str("machine"),
            Self::BlindLog(path) => write!(f, "log {}", path.display()),
            Self::Policy(scope) => write!(f, "policy {scope}"),
            Self::Fault(subject) => write!(f, "fault {subject}"),
            Self::Halts(agent, directory) => write!(f, "halts {agent} {}", directory.display()),
        }
    }
}

/// Reads the watchdog's tables.
pub struct WatchdogStore<'a>(pub &'a Machine);

impl WatchdogStore<'_> {
    /// The last note on a subject. One that cannot be understood is as good as none.
    pub fn recall<T: Default + DeserializeOwned>(&self, subject: Subject) -> Result<T> {
        let sql = "SELECT state FROM memory WHERE subject = ?";
        let note: Option<String> = self.0.db().value(sql, [subject.to_string()])?;
        let understood = note.and_then(|note| serde_json::from_str(&note).ok());
        Ok(understood.unwrap_or_default())
    }

    /// When the session's latest ack ends, or ended.
    pub fn ack_end(&self, key: &SessionKey) -> Result<Option<Time>> {
        let sql = "SELECT until FROM ack WHERE session = ?";
        self.0.db().value(sql, [key])
    }

    /// The processes whose latest call to the hook was for this session.
    pub fn hosts_of(&self, key: &SessionKey) -> Result<Vec<Identity>> {
        let sql = "SELECT process FROM host WHERE session = ?";
        let hosts: Vec<String> = self.0.db().values(sql, [key])?;
        let sound = hosts
            .iter()
            .filter_map(|host| serde_json::from_str(host).ok());
        Ok(sound.collect())
    }

    /// Each with its record, unless that is damaged.
    pub fn running_jobs(&self) -> Result<Vec<(JobId, Option<RunningJob>)>> {
        self.0.db().rows("SELECT job, body FROM ward", [], |row| {
            let running = row.get(1).ok().map(|Json(running)| running);
            Ok((JobId(row.get(0)?), running))
        })
    }

    pub fn verdict(&self, job: JobId) -> Result<Option<Verdict>> {
        let sql = "SELECT verdict FROM ward WHERE job = ?";
        let verdict = self.0.db().value(sql, [job.0])?;
        Ok(verdict.map(|Json(verdict)| verdict))
    }

    /// Whether there has been a stop since then of this session or, before its turn began, of the
    /// same agent in the same directory.
    pub fn has_earlier_stop(&self, session: &Session, since: Time) -> Result<bool> {
        let sql = "SELECT 1 FROM event WHERE at >= :since AND event = :stopped AND (
                       session = :key
                       OR at <= :turn AND details ->> 'cwd' = :cwd AND session LIKE :same_agent)";
        let values = rusqlite::named_params! {
            ":since": since,
            ":stopped": EventKind::SessionStopped,
            ":key": session.key,
            ":turn": session.turn_start,
            ":cwd": session.cwd.as_ref().map(|cwd| cwd.to_string_lossy()),
            ":same_agent": SessionKey::of_unknown_agent(session.key.agent(), "%"),
        };
        Ok(self.0.db().value::<i64>(sql, values)?.is_some())
    }
}

pub fn remember(subject: Subject, note: &impl Serialize) -> Statement {
    let values = [json!(subject.to_string()), as_text(note)];
    Statement::new("REPLACE INTO memory VALUES (?, ?)", values)
}

pub fn set_ack(key: &SessionKey, until: Time) -> Statement {
    Statement::new(
        "REPLACE INTO ack VALUES (?, ?)",
        [json!(key), json!(until.0)],
    )
}

pub fn set_host(host: &Identity, key: &SessionKey) -> Statement {
    Statement::new(
        "REPLACE INTO host VALUES (?, ?)",
        [as_text(host), json!(key)],
    )
}

pub fn set_running(running: &RunningJob) -> Statement {
    let sql = "INSERT INTO ward (job, body) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2";
    Statement::new(sql, [json!(running.job), as_text(running)])
}

pub fn delete_running(job: JobId) -> Statement {
    Statement::new("DELETE FROM ward WHERE job = ?", [json!(job)])
}

/// The first verdict stands.
pub fn set_verdict(job: JobId, verdict: Verdict) -> Statement {
    let sql = "UPDATE ward SET verdict = ? WHERE job = ? AND verdict IS NULL";
    Statement::new(sql, [as_text(&verdict), json!(job)])
}

/// For a column that holds JSON.
fn as_text(value: &impl Serialize) -> serde_json::Value {
    json!(value).to_string().into()
}
