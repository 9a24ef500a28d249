//! Sessions as they stand now: the current turn, and whether the agent is still at it.

use std::path::PathBuf;

use anyhow::Result;
use rusqlite::{Params, Row};

use crate::agents::Position;
use crate::ids::SessionKey;
use crate::meter::Meter;
use crate::meter::prices::Spend;
use crate::meter::store::activity::{LatestRow, SessionActivity};
use crate::meter::store::logs::{self, BlindLog};
use crate::meter::store::{JobId, Revision, SumsOf, ThreadId, threads};
use crate::store::Sql;
use crate::units::Time;

/// One conversation with an agent, together with its sub-agents, as its logs show it now.
#[derive(Clone)]
pub struct Session {
    id: ThreadId,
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
    /// Its turn is open, and has recent rows. `store/activity.rs` has the rule.
    pub working: bool,
    /// About when its current turn began. No two of its turns have the same.
    pub turn_start: Time,
    /// The time of the current turn's latest request.
    pub last_request: Time,
    /// What the current turn has spent.
    pub turn: Spend,
}

impl Session {
    const SELECT: &str = "SELECT key, cwd, log.path, log.blind, typed,
            (SELECT job.id FROM binding JOIN job ON job.id = binding.job
             WHERE binding.session = key AND is_proof AND ended IS NULL),
            (SELECT max(position) FROM turn WHERE thread = ?1),
            active, open, session.log,
            (SELECT max(active) FROM thread WHERE parent = ?1),
            (SELECT max(active) FROM thread WHERE parent = ?1 AND open),
            (SELECT max(until) FROM binding JOIN job ON job.id = binding.job
             WHERE binding.session = key AND is_proof AND ended IS NOT NULL)

        FROM thread session LEFT JOIN log ON log.id = session.log
        WHERE session.id = ?1";

    /// All but its current turn's requests.
    fn read(id: ThreadId, row: &Row) -> rusqlite::Result<Self> {
        let turn_start: Option<Position> = row.get(6)?;
        let activity = SessionActivity {
            own: LatestRow {
                at: row.get(7)?,
                is_open: row.get(8)?,
                log: row.get(9)?,
            },
            last_of_sub_agents: row.get(10)?,
            last_of_open_sub_agents: row.get(11)?,
            job_ended: row.get(12)?,
        };
        Ok(Self {
            id,
            key: row.get(0)?,
            cwd: row.get::<_, Option<String>>(1)?.map(PathBuf::from),
            log: row.get::<_, Option<_>>(2)?.map(logs::path_of),
            blind: row.get(3)?,
            typed: row.get(4)?,
            job: row.get(5)?,
            last_active: activity.last_active(),
            working: activity.is_working(Time::now()),
            turn_start: turn_start.unwrap_or(Position::MIN).time(),
            last_request: Time::MIN,
            turn: Spend::default(),
        })
    }
}

impl Meter<'_> {
    /// Those with a row since then, oldest first.
    pub fn sessions(&self, since: Time) -> Result<Vec<Session>> {
        // A thread that has had no row is active at zero.
        let sql = "SELECT coalesce(parent, id) FROM thread WHERE active >= max(?, 1)
                   GROUP BY 1 ORDER BY max(active)";
        self.select_sessions(sql, [since])
    }

    /// Of those, the ones that have changed after a revision.
    pub fn sessions_changed(&self, since: Time, revision: Revision) -> Result<Vec<Session>> {
        // The `+` keeps SQLite to the index of revisions.
        let sql = "SELECT coalesce(parent, id) FROM thread
                   WHERE revision > ? AND +active >= max(?, 1) GROUP BY 1 ORDER BY max(active)";
        self.select_sessions(sql, (revision, since))
    }

    /// The session with this key, or that a sub-agent with this key belongs to.
    pub fn session(&self, key: &SessionKey) -> Result<Option<Session>> {
        let sql = "SELECT coalesce(parent, id) FROM thread WHERE key = ?";
        Ok(self.select_sessions(sql, [key])?.pop())
    }

    /// The sessions whose ids the SQL selects.
    fn select_sessions(&self, sql: &str, params: impl Params) -> Result<Vec<Session>> {
        let db = self.machine.db();
        db.snapshot(|| {
            let mut sessions = Vec::new();
            for id in db.values(sql, params)? {
                let read = |row: &Row| Session::read(id, row);
                if let Some(mut session) = db.row(Session::SELECT, [id], read)? {
                    self.add_up_turn(&mut session)?;
                    sessions.push(session);
                }
            }
            Ok(sessions)
        })
    }

    fn add_up_turn(&self, session: &mut Session) -> Result<()> {
        self.requests_from(session.id, Position::at(session.turn_start), |stored| {
            session.turn += self.prices.of_request(&stored.request);
            session.last_request = session.last_request.max(stored.request.at);
        })
    }

    /// Rises with each write of what the logs say.
    pub fn revision(&self) -> Result<Revision> {
        threads::revision(&self.machine.db())
    }

    /// The keys that begin so, with or without their agent, in any letter case. A whole key matches
    /// only itself.
    pub fn keys_starting(&self, prefix: &str) -> Result<Vec<SessionKey>> {
        let sql = "SELECT key FROM thread WHERE parent IS NULL
                   AND 1 IN (instr(lower(key), lower(?1)),
                             instr(lower(substr(key, instr(key, ':') + 1)), lower(?1)))";
        let keys: Vec<SessionKey> = self.machine.db().values(sql, [prefix])?;
        let whole = keys.iter().find(|key| key.as_str() == prefix).cloned();
        Ok(whole.map_or(keys, |key| vec![key]))
    }

    /// Each open thread of the session, with the agent's own id for its turn, if it gives one.
    pub fn open_turns(&self, session: &Session) -> Result<Vec<(SessionKey, String)>> {
        let sql = "SELECT key, coalesce(turn_id, '') FROM thread
                   WHERE (id = ?1 OR parent = ?1) AND open ORDER BY parent";
        let db = self.machine.db();
        db.rows(sql, [session.id], |row| row.try_into())
    }

    /// What it has spent in all its turns.
    pub fn session_spend(&self, session: &Session) -> Result<Spend> {
        self.total_of(SumsOf::Session(session.id))
    }

    /// The logs written since then whose spend cannot be seen, and that still exist.
    pub fn blind_logs(&self, since: Time) -> Result<Vec<BlindLog>> {
        let mut blind = logs::blind_since(&self.machine.db(), since)?;
        blind.retain(|log| log.path.exists());
        Ok(blind)
    }
}
