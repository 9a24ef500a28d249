//! Sessions as they stand now: the current turn, and whether the agent is still at it.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::{JobId, Meter, Spend};
use crate::ids::SessionKey;
use crate::store::Sql;
use crate::units::Time;

/// An open turn with no row for this long is over: a killed agent never closes its turn.
const SILENCE: Duration = Duration::from_mins(15);

/// The threads of the session `?1`.
pub(super) const THREADS: &str =
    "thread IN (SELECT ?1 UNION ALL SELECT id FROM thread WHERE parent = ?1)";

#[derive(Clone)]
pub struct Session {
    id: i64,
    pub key: SessionKey,
    pub cwd: Option<PathBuf>,
    pub log: Option<PathBuf>,
    /// Why its log cannot be metered.
    pub blind: Option<String>,
    /// Set if it is proven to be the session of a job that is still running.
    pub job: Option<JobId>,
    /// Whether a person typed its latest prompt, if its log says.
    pub typed: Option<bool>,
    pub last_active: Time,
    /// Its turn is open, and has recent rows.
    pub working: bool,
    pub turn_start: Time,
    pub last_request: Time,
    pub turn: Spend,
}

/// A log whose spend cannot be seen.
pub struct BlindLog {
    pub agent: String,
    pub path: PathBuf,
    pub modified: Time,
    pub reason: String,
}

impl BlindLog {
    pub fn is_live(&self) -> bool {
        Time::now().since(self.modified) < SILENCE
    }
}

pub(super) fn path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

impl Meter<'_> {
    /// Those with a row since then, oldest first.
    pub fn sessions(&self, since: Time) -> Result<Vec<Session>> {
        let db = self.machine.db();
        db.snapshot(|| {
            let sql = "SELECT coalesce(parent, id) FROM thread WHERE active >= max(?, 1) GROUP BY 1 ORDER BY max(active)";
            db.values(sql, [since])?.into_iter().filter_map(|id| self.load(id).transpose()).collect()
        })
    }

    /// Of those, the ones that have changed after a revision.
    pub fn sessions_changed(&self, since: Time, revision: i64) -> Result<Vec<Session>> {
        let db = self.machine.db();
        db.snapshot(|| {
            let sql = "SELECT coalesce(parent, id) FROM thread WHERE revision > ? AND +active >= max(?, 1)
                       GROUP BY 1 ORDER BY max(active)";
            db.values(sql, (revision, since))?
                .into_iter()
                .filter_map(|id| self.load(id).transpose())
                .collect()
        })
    }

    /// Rises with each write of what the logs say.
    pub fn revision(&self) -> Result<i64> {
        Ok(self
            .machine
            .db()
            .value("SELECT max(revision) FROM thread", [])?
            .unwrap_or(0))
    }

    /// The session with this key, or that a sub-agent with this key belongs to.
    pub fn session(&self, key: &SessionKey) -> Result<Option<Session>> {
        let db = self.machine.db();
        db.snapshot(|| {
            db.value(
                "SELECT coalesce(parent, id) FROM thread WHERE key = ?",
                [key],
            )?
            .map_or(Ok(None), |id| self.load(id))
        })
    }

    /// The keys that begin so, with or without their agent, in any letter case. A whole key matches only itself.
    pub fn keys_starting(&self, prefix: &str) -> Result<Vec<SessionKey>> {
        let sql = "SELECT key FROM thread WHERE parent IS NULL
                   AND 1 IN (instr(lower(key), lower(?1)),
                             instr(lower(substr(key, instr(key, ':') + 1)), lower(?1)))";
        let keys: Vec<SessionKey> = self.machine.db().values(sql, [prefix])?;
        let whole = keys.iter().find(|key| key.as_str() == prefix).cloned();
        Ok(whole.map_or(keys, |key| vec![key]))
    }

    fn load(&self, id: i64) -> Result<Option<Session>> {
        // A sub-agent that was cut off never closes, so it counts only while it outlasts the session's own rows.
        let sql = "SELECT key, cwd, log.path, log.blind, (SELECT job.id FROM binding JOIN job ON job.id = binding.job
                        WHERE binding.session = key AND is_proof AND ended IS NULL),
                coalesce((SELECT max(active) FROM thread WHERE parent = ?1), 0),
                active,
                open OR EXISTS (SELECT 1 FROM thread WHERE parent = ?1 AND open AND active > session.active),
                coalesce((SELECT max(position) FROM turn WHERE thread = ?1), 0),
                       typed
                   FROM thread session LEFT JOIN log ON log.id = session.log
            WHERE session.id = ?1";
        let session = self.machine.db().row(sql, [id], |row| {
            let last_active = row.get::<_, Time>(5)?.max(row.get(6)?);
            Ok(Session {
                id,
                key: row.get(0)?,
                cwd: row.get::<_, Option<String>>(1)?.map(PathBuf::from),
                log: row.get::<_, Option<_>>(2)?.map(path),
                blind: row.get(3)?,
                job: row.get::<_, Option<_>>(4)?.map(JobId),
                last_request: Time::MIN,
                last_active,
                working: row.get(7)? && Time::now().since(last_active) < SILENCE,
                turn_start: row.get(8)?,
                typed: row.get(9)?,
                turn: Spend::default(),
            })
        })?;
        let Some(mut session) = session else {
            return Ok(None);
        };
        self.requests((THREADS, id), session.turn_start, |entry| {
            session.turn += self.spend_of(&entry.request);
            session.last_request = session.last_request.max(entry.request.at);
            Ok(())
        })?;
        Ok(Some(session))
    }

    /// Each thread that is at work in the session, with the agent's own id for its turn, if it gives one.
    pub fn open_turns(&self, session: &Session) -> Result<Vec<(SessionKey, String)>> {
        let sql = "SELECT key, coalesce(turn_id, '') FROM thread
                   WHERE (id = ?1 OR parent = ?1) AND open ORDER BY parent";
        self.machine
            .db()
            .rows(sql, [session.id], |row| row.try_into())
    }

    pub fn session_spend(&self, session: &Session) -> Result<Spend> {
        self.sum(THREADS, [session.id])
    }

    /// How many requests the logs show for the session with this key.
    pub fn requests_of(&self, key: &SessionKey) -> Result<usize> {
        let Some(id) = self
            .machine
            .db()
            .value::<i64>("SELECT id FROM thread WHERE key = ?", [key])?
        else {
            return Ok(0);
        };
        Ok(self.sum(THREADS, [id])?.requests.try_into()?)
    }

    /// Spend from before the first human input is a turn of its own.
    pub(super) fn turn_starts(&self, session: i64) -> Result<Vec<Time>> {
        let db = self.machine.db();
        let mut starts: Vec<Time> = db.values(
            "SELECT position FROM turn WHERE thread = ? ORDER BY 1",
            [session],
        )?;
        let sql = format!("SELECT 0 FROM bundle WHERE {THREADS} AND first < ?2 LIMIT 1");
        starts.splice(
            ..0,
            db.value(&sql, (session, starts.first().unwrap_or(&Time::MAX)))?,
        );
        Ok(starts)
    }

    /// Logs written since then whose spend cannot be seen.
    pub fn blind_logs(&self, since: Time) -> Result<Vec<BlindLog>> {
        let sql = "SELECT agent, path, modified, blind FROM log WHERE modified >= ? AND blind NOT NULL AND path NOT NULL";
        let logs = self.machine.db().rows(sql, [since], |row| {
            Ok(BlindLog {
                agent: row.get(0)?,
                path: path(row.get(1)?),
                modified: row.get(2)?,
                reason: row.get(3)?,
            })
        })?;
        Ok(logs.into_iter().filter(|log| log.path.exists()).collect())
    }
}
