//! Tying spend to what cuer had done: which task, on which account.
//!
//! A *binding* gives a job the requests that a session, with its sub-agents, made during an
//! interval. The intervals of one session never overlap, so a session that is continued is charged
//! to whoever ran it at the time. A binding whose job is still running lasts until `Time::MAX`.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, Params, Row};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::ids::{JobId, Revision, ThreadId};
use super::threads;
use crate::ids::{AgentId, PlanId, SessionKey, TaskId};
use crate::meter::Meter;
use crate::random;
use crate::store::{Sql, Statement};
use crate::units::Time;

/// A file's birth, and a timestamp in whole seconds, can lie this long before the job that caused
/// them.
const CLOCK_SLACK: Duration = Duration::from_secs(1);
/// Jobs are counted from 1. One that begins on a copy of the store has a number above this.
const LAST_COUNTED_JOB: i64 = 1_000_000_000;

impl JobId {
    /// The key of the session that holds the job's spend which no log has.
    pub fn own_session(self) -> SessionKey {
        SessionKey::new(AgentId::OWN, self.0)
    }

    /// The time and three random digits. Counting on a copy of the store would not do, since
    /// another process may be giving out the same next number on a copy of its own.
    fn uncounted(now: Time) -> Self {
        let (_, random_bits, ..) = random::uuid().as_fields();
        Self(now.0 * 1000 + i64::from(random_bits % 1000))
    }
}

/// What a job is for, and which account pays.
#[derive(Clone, Copy)]
pub struct JobInfo<'a> {
    pub project: &'a Path,
    pub plan: Option<&'a PlanId>,
    pub task: Option<TaskId>,
    pub account: &'a str,
    pub account_id: &'a str,
}

/// When a job began, by the clock and in the order of the store's writes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct JobStart {
    at: Time,
    revision: Revision,
    /// The newest thread in the store by then.
    last_thread: ThreadId,
}

/// A session's tie to a running job.
pub struct Binding<'a> {
    pub session: &'a SessionKey,
    pub job: JobId,
    /// Its requests from before this are somebody else's.
    pub since: Time,
    /// The job is known to have started it. Otherwise they only share a directory.
    pub is_proof: bool,
}

/// A session that has been at work since a job began, and is not proven to be any running job's.
pub struct Unclaimed {
    pub key: SessionKey,
    pub last_active: Time,
    /// It began during the job, and no earlier job had it.
    pub is_new: bool,
    pub had_earlier_job: bool,
    /// The running job that its directory has placed it with.
    pub placed_with: Option<JobId>,
}

impl Unclaimed {
    /// What would make it the job's.
    pub fn binding(&self, job: JobId, start: JobStart, is_proof: bool) -> Binding<'_> {
        let since = if self.is_new { Time::MIN } else { start.at };
        Binding {
            session: &self.key,
            job,
            since,
            is_proof,
        }
    }
}

/// The jobs whose spend is asked for.
pub enum Charged<'a> {
    Job(JobId),
    Task {
        plan: &'a PlanId,
        task: TaskId,
    },
    Plan(&'a PlanId),
    /// `since` is the start of a day, or of time.
    Account {
        id: &'a str,
        since: Time,
    },
}

impl Meter<'_> {
    pub fn begin_job(&self, info: JobInfo) -> Result<(JobId, JobStart)> {
        let at = Time::now();
        let project = info.project.to_string_lossy();
        let task = info.task.map(|task| task.to_string());
        let mut id = self.machine.persevere(|| {
            let db = self.machine.db();
            let sql = "INSERT INTO job (id, project, plan, task, account, account_id, started)
                       SELECT coalesce(max(id), 0) + 1, ?, ?, ?, ?, ?, ? FROM job WHERE id <= ?";
            let values = (
                &project,
                info.plan,
                &task,
                info.account,
                info.account_id,
                at,
                LAST_COUNTED_JOB,
            );
            db.run(sql, values)?;
            Ok(JobId(db.last_insert_rowid()))
        })?;
        if self.machine.is_on_copy() {
            id = JobId::uncounted(at);
            let sql = "INSERT INTO job (id, project, plan, task, account, account_id, started)
                       VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
            let values = [
                json!(id),
                json!(project),
                json!(info.plan),
                json!(task),
                json!(info.account),
                json!(info.account_id),
                json!(at.0),
            ];
            self.machine.save(&[Statement::new(sql, values)])?;
        }
        let db = self.machine.db();
        let last_thread = db.value("SELECT max(id) FROM thread", [])?;
        let start = JobStart {
            at,
            revision: threads::revision(&db)?,
            last_thread: last_thread.unwrap_or_default(),
        };
        Ok((id, start))
    }

    /// Ends its bindings too, except that of its own session. Each takes in all that its session
    /// has logged, however a wrong clock dated that.
    pub fn end_job(&self, job: JobId) -> Result<()> {
        let now = Time::now().0;
        let sql = "UPDATE job SET ended = ? WHERE id = ? AND ended IS NULL";
        let end_job = Statement::new(sql, [json!(now), json!(job)]);

        // By the time that a backlog is run, the session may have gone on for somebody else.
        let heeds_logs = !self.machine.is_on_copy();
        let sql = "UPDATE binding SET until = max(?, coalesce((
                       SELECT max(thread.active) FROM thread session
                       JOIN thread ON thread.id = session.id OR thread.parent = session.id
                       WHERE session.key = binding.session AND ?), 0))
                   WHERE job = ? AND until = ? AND session != ?";
        let values = [
            json!(now),
            json!(heeds_logs),
            json!(job),
            json!(Time::MAX.0),
            json!(job.own_session()),
        ];
        self.machine.save(&[end_job, Statement::new(sql, values)])
    }

    pub fn has_ended(&self, job: JobId) -> Result<bool> {
        let db = self.machine.db();
        let ended: Option<Time> = db.value("SELECT ended FROM job WHERE id = ?", [job])?;
        Ok(ended.is_some())
    }

    /// Makes a session the job's until the job ends, whether or not its log has been read yet.
    pub fn bind(&self, binding: &Binding) -> Result<()> {
        let Binding {
            session,
            job,
            since,
            is_proof,
        } = *binding;
        let sql = "UPDATE binding SET until = min(until, ? - 1) WHERE session = ? AND job != ?";
        let end_others = Statement::new(sql, [json!(since.0), json!(session), json!(job)]);

        let sql = "REPLACE INTO binding (session, job, since, until, is_proof)
                   VALUES (?, ?, ?, ?, ?)";
        let values = [
            json!(session),
            json!(job),
            json!(since.0),
            json!(Time::MAX.0),
            json!(is_proof),
        ];
        self.machine
            .save(&[end_others, Statement::new(sql, values)])
    }

    /// Takes back a session that turned out to be somebody else's.
    pub fn unbind(&self, session: &SessionKey, job: JobId) -> Result<()> {
        let sql = "DELETE FROM binding WHERE session = ? AND job = ?";
        let unbind = Statement::new(sql, [json!(session), json!(job)]);
        self.machine.save(&[unbind])
    }

    /// The sessions that a job which began then may have started.
    pub fn unclaimed_since(&self, start: JobStart) -> Result<Vec<Unclaimed>> {
        let sql = "WITH touched AS (
                SELECT coalesce(parent, id) AS id, active FROM thread WHERE active >= ?1
                UNION ALL SELECT coalesce(parent, id), active FROM thread WHERE revision > ?2)
            SELECT key, max(touched.active),
                max(coalesce(began, 0), coalesce(born, 0)) >= iif(thread.id > ?4, ?1, ?5),
                (SELECT max(until) FROM binding WHERE session = key AND until < ?3),
                (SELECT job FROM binding WHERE session = key AND until = ?3)
            FROM touched JOIN thread USING (id) LEFT JOIN log ON log.id = thread.log
            WHERE NOT EXISTS (SELECT 1 FROM binding WHERE session = key AND until = ?3 AND is_proof)
            GROUP BY key";
        // A session that was stored before the job began gets no benefit of the doubt.
        let earliest = start.at - CLOCK_SLACK;
        let values = (
            earliest,
            start.revision,
            Time::MAX,
            start.last_thread,
            start.at,
        );
        let sessions = self.machine.db().rows(sql, values, |row| {
            let last_active = row.get(1)?;
            let began_since: bool = row.get(2)?;
            let released: Option<Time> = row.get(3)?;
            let session = Unclaimed {
                key: row.get(0)?,
                last_active,
                is_new: began_since && released.is_none(),
                had_earlier_job: released.is_some(),
                placed_with: row.get(4)?,
            };
            let has_gone_on = last_active >= start.at && Some(last_active) > released;
            Ok((session.is_new || has_gone_on).then_some(session))
        })?;
        Ok(sessions.into_iter().flatten().collect())
    }

    /// The key of the job's latest session.
    pub fn session_of(&self, job: JobId) -> Result<Option<SessionKey>> {
        let sql = "SELECT session FROM binding LEFT JOIN thread ON key = session
                   WHERE binding.job = ? ORDER BY is_proof DESC, active DESC LIMIT 1";
        self.machine.db().value(sql, [job])
    }
}

/// Whether any job has ever had the session.
pub fn is_bound(db: &Connection, session: &SessionKey) -> Result<bool> {
    let job: Option<JobId> = db.value("SELECT job FROM binding WHERE session = ?", [session])?;
    Ok(job.is_some())
}

/// The tasks of a plan that have had a job.
pub fn tasks_of(db: &Connection, plan: &PlanId) -> Result<Vec<TaskId>> {
    let sql = "SELECT DISTINCT task FROM job WHERE plan = ? AND task NOT NULL";
    let names: Vec<String> = db.values(sql, [plan])?;
    let parse = |name: &String| name.parse().map_err(anyhow::Error::msg);
    names.iter().map(parse).collect()
}

/// A thread whose session is bound to a job.
pub struct BoundThread {
    pub thread: ThreadId,
    pub interval: Range<Time>,
    /// The thread lies wholly within the interval, so its sums can stand for its requests.
    pub is_whole: bool,
}

/// What a report shows of a job.
pub struct JobLabels {
    pub project: String,
    pub plan: Option<String>,
    pub task: Option<String>,
    pub account: String,
}

const BOUND_THREADS: &str = "SELECT thread.id, since, until + 1,
        since = 0 AND until >= thread.active, project, plan, task, account
    FROM job JOIN binding ON binding.job = job.id
    JOIN thread session ON session.key = binding.session
    JOIN thread ON thread.id = session.id OR thread.parent = session.id";

fn bound_thread(row: &Row) -> rusqlite::Result<BoundThread> {
    Ok(BoundThread {
        thread: row.get(0)?,
        interval: row.get(1)?..row.get(2)?,
        is_whole: row.get(3)?,
    })
}

fn bound_where(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<BoundThread>> {
    let sql = format!("{BOUND_THREADS} WHERE {condition}");
    db.rows(&sql, params, bound_thread)
}

/// The threads of these jobs.
pub fn threads_of(db: &Connection, jobs: &Charged) -> Result<Vec<BoundThread>> {
    match *jobs {
        Charged::Job(job) => bound_where(db, "job.id = ?", [job]),
        Charged::Task { plan, task } => {
            bound_where(db, "plan = ? AND task = ?", (plan, task.to_string()))
        }
        Charged::Plan(plan) => bound_where(db, "plan = ?", [plan]),
        Charged::Account { id, .. } => bound_where(db, "account_id = ?", [id]),
    }
}

/// The threads that have been both bound and active since then.
pub fn threads_active_since(db: &Connection, since: Time) -> Result<Vec<BoundThread>> {
    bound_where(db, "until >= ?1 AND thread.active >= ?1", [since])
}

/// The threads that have been bound since then, each with its job.
pub fn labelled_threads_since(
    db: &Connection,
    since: Time,
) -> Result<Vec<(BoundThread, JobLabels)>> {
    let sql = format!("{BOUND_THREADS} WHERE until >= ?");
    db.rows(&sql, [since], |row| {
        let labels = JobLabels {
            project: row.get(4)?,
            plan: row.get(5)?,
            task: row.get(6)?,
            account: row.get(7)?,
        };
        Ok((bound_thread(row)?, labels))
    })
}
