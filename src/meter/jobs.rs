//! Tying spend to what cuer had done: which task, on which account.
//!
//! A *binding* gives a job the requests that a session, with its sub-agents, made during an interval. The intervals
//! of one session never overlap, so a session that is continued is charged to whoever ran it at the time.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rusqlite::Params;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Meter, Spend};
use crate::ids::{AgentId, PlanId, SessionKey, TaskId};
use crate::store::{Sql, Statement};
use crate::units::Time;

/// Each job with its bindings, and each of those with the threads of its session.
pub(super) const BOUND_THREADS: &str = "job JOIN binding ON binding.job = job.id
    JOIN thread session ON session.key = binding.session
    JOIN thread ON thread.id = session.id OR thread.parent = session.id";
/// Of those, the threads that lie wholly within their binding, so that their sums can stand for their requests.
pub(super) const WHOLLY_BOUND: &str = "(since = 0 AND until >= thread.active)";

/// A file's birth, and a timestamp in whole seconds, can lie this long before the job that caused them.
const CLOCK_SLACK: Duration = Duration::from_secs(1);
/// Jobs are numbered from 1, except that one begun on a copy of the store takes the time, which is above this.
const LAST_COUNTED_JOB: i64 = 1_000_000_000;

/// A job's number on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JobId(pub i64);

impl JobId {
    /// The key of the session that holds the job's spend which no log has.
    pub fn own_session(self) -> SessionKey {
        SessionKey::new(AgentId::OWN, self.0)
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
    revision: i64,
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

/// A session's tie to a running job.
pub struct Binding<'a> {
    pub session: &'a SessionKey,
    pub job: JobId,
    /// Its requests from before this are somebody else's.
    pub since: Time,
    /// The job is known to have started it. Otherwise they only share a directory.
    pub is_proof: bool,
}

impl Unclaimed {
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
        let JobInfo {
            project,
            plan,
            task,
            account,
            account_id,
        } = info;
        let project = project.to_string_lossy();
        let task = task.map(|task| task.to_string());
        let at = Time::now();
        let insert = "INSERT INTO job (id, project, plan, task, account, account_id, started)";
        let mut id = self.machine.persevere(|| {
            let db = self.machine.db();
            let next = "(SELECT coalesce(max(id), 0) + 1 FROM job WHERE id <= ?)";
            let values = (
                LAST_COUNTED_JOB,
                &project,
                plan,
                &task,
                account,
                account_id,
                at,
            );
            db.run(
                &format!("{insert} VALUES ({next}, ?, ?, ?, ?, ?, ?)"),
                values,
            )?;
            Ok(db.last_insert_rowid())
        })?;
        if self.machine.is_on_copy() {
            // Another process may be giving out the same next number on a copy of its own.
            id = at.0 * 1000 + i64::from(crate::random::uuid().as_fields().1 % 1000);
            let values = [
                json!(id),
                json!(project),
                json!(plan),
                json!(task),
                json!(account),
                json!(account_id),
                json!(at.0),
            ];
            let sql = format!("{insert} VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING");
            self.machine.save(&[Statement::new(&sql, values)])?;
        }
        let revision = self.revision()?;
        Ok((JobId(id), JobStart { at, revision }))
    }

    /// Ends its bindings too. Each takes in all that its session has logged, however a wrong clock dated that.
    pub fn end_job(&self, job: JobId) -> Result<()> {
        let end_job = "UPDATE job SET ended = ?2 WHERE id = ?1 AND ended IS NULL";
        let end_bindings = "UPDATE binding SET until = max(?2, coalesce((
                SELECT max(thread.active) FROM thread session
                JOIN thread ON thread.id = session.id OR thread.parent = session.id
                WHERE session.key = binding.session AND ?4), 0))
            WHERE job = ?1 AND until = ?3 AND session != ?5";
        // By the time a backlog is run, the session may have gone on for somebody else.
        let is_current = !self.machine.is_on_copy();
        let now = Time::now().0;
        self.machine.save(&[
            Statement::new(end_job, [json!(job), json!(now)]),
            Statement::new(
                end_bindings,
                [
                    json!(job),
                    json!(now),
                    json!(Time::MAX.0),
                    json!(is_current),
                    json!(job.own_session()),
                ],
            ),
        ])
    }

    pub fn has_ended(&self, job: JobId) -> Result<bool> {
        Ok(self
            .machine
            .db()
            .value::<Time>("SELECT ended FROM job WHERE id = ?", [job.0])?
            .is_some())
    }

    /// Makes a session the job's until the job ends, whether or not its log has been read yet.
    pub fn bind(&self, binding: &Binding) -> Result<()> {
        let Binding {
            session,
            job,
            since,
            is_proof,
        } = *binding;
        let end_others =
            "UPDATE binding SET until = min(until, ?3 - 1) WHERE session = ?1 AND job != ?2";
        let begin =
            "REPLACE INTO binding (session, job, since, until, is_proof) VALUES (?, ?, ?, ?, ?)";
        self.machine.save(&[
            Statement::new(end_others, [json!(session), json!(job), json!(since.0)]),
            Statement::new(
                begin,
                [
                    json!(session),
                    json!(job),
                    json!(since.0),
                    json!(Time::MAX.0),
                    json!(is_proof),
                ],
            ),
        ])
    }

    /// Takes back a session that turned out to be somebody else's.
    pub fn unbind(&self, session: &SessionKey, job: JobId) -> Result<()> {
        let sql = "DELETE FROM binding WHERE session = ? AND job = ?";
        self.machine
            .save(&[Statement::new(sql, [json!(session), json!(job)])])
    }

    /// The sessions that a job which began then may have started.
    pub fn unclaimed_since(&self, start: JobStart) -> Result<Vec<Unclaimed>> {
        let sql = "WITH touched AS (
                SELECT coalesce(parent, id) AS id, active FROM thread WHERE active >= ?1
                UNION ALL SELECT coalesce(parent, id), active FROM thread WHERE revision > ?2)
            SELECT key, max(touched.active), max(coalesce(began, 0), coalesce(born, 0)) >= ?1,
                (SELECT max(until) FROM binding WHERE session = key AND until < ?3),
                (SELECT job FROM binding WHERE session = key AND until = ?3)
            FROM touched JOIN thread USING (id) LEFT JOIN log ON log.id = thread.log
            WHERE NOT EXISTS (SELECT 1 FROM binding WHERE session = key AND until = ?3 AND is_proof)
            GROUP BY key";
        let sessions = self.machine.db().rows(
            sql,
            (start.at - CLOCK_SLACK, start.revision, Time::MAX),
            |row| {
                let began_since: bool = row.get(2)?;
                let released: Option<Time> = row.get(3)?;
                let session = Unclaimed {
                    key: row.get(0)?,
                    last_active: row.get(1)?,
                    is_new: began_since && released.is_none(),
                    had_earlier_job: released.is_some(),
                    placed_with: row.get::<_, Option<i64>>(4)?.map(JobId),
                };
                let has_gone_on =
                    session.last_active >= start.at && Some(session.last_active) > released;
                Ok((session.is_new || has_gone_on).then_some(session))
            },
        )?;
        Ok(sessions.into_iter().flatten().collect())
    }

    /// The key of the job's latest session.
    pub fn session_of(&self, job: JobId) -> Result<Option<SessionKey>> {
        let sql =
            "SELECT session FROM binding LEFT JOIN thread ON key = session WHERE binding.job = ?
                   ORDER BY is_proof DESC, active DESC LIMIT 1";
        self.machine.db().value(sql, [job.0])
    }

    pub fn charged(&self, charged: &Charged) -> Result<Spend> {
        match *charged {
            Charged::Job(job) => self.charged_to("job.id = ?", [job.0], Time::MIN),
            Charged::Task { plan, task } => self.charged_to(
                "plan = ? AND task = ?",
                (plan, &task.to_string()),
                Time::MIN,
            ),
            Charged::Plan(plan) => self.charged_to("plan = ?", [plan], Time::MIN),
            Charged::Account { id, since } => self.charged_to("account_id = ?", [id], since),
        }
    }

    /// What the jobs that the SQL condition picks have spent since the start of a quarter hour.
    fn charged_to(&self, jobs: &str, params: impl Params + Copy, since: Time) -> Result<Spend> {
        let db = self.machine.db();
        db.snapshot(|| {
            let whole =
                format!("SELECT thread.id FROM {BOUND_THREADS} WHERE {jobs} AND {WHOLLY_BOUND}");
            let mut spend = self.sum(
                &format!("thread IN ({whole}) AND +at >= {}", since.0),
                params,
            )?;
            for (thread, interval) in
                self.intervals(&format!("{jobs} AND NOT {WHOLLY_BOUND}"), params)?
            {
                spend += self.spend_during(thread, interval.start.max(since)..interval.end)?;
            }
            Ok(spend)
        })
    }

    /// What all jobs together have spent since any moment.
    pub fn spend_of_jobs_since(&self, since: Time) -> Result<Spend> {
        let intervals = self
            .intervals("until >= ?1 AND thread.active >= ?1", [since])?
            .into_iter();
        intervals
            .map(|(thread, interval)| {
                self.spend_during(thread, interval.start.max(since)..interval.end)
            })
            .sum()
    }

    /// What each task of a plan has spent, by its id.
    pub fn spend_by_task(&self, plan: &PlanId) -> Result<HashMap<TaskId, Spend>> {
        let sql = "SELECT DISTINCT task FROM job WHERE plan = ? AND task NOT NULL";
        let with_spend = |task: String| {
            let task = task.parse().map_err(anyhow::Error::msg)?;
            let spend = self.charged(&Charged::Task { plan, task })?;
            Ok((task, spend))
        };
        let db = self.machine.db();
        db.snapshot(|| {
            db.values(sql, [plan])?
                .into_iter()
                .map(with_spend)
                .collect()
        })
    }

    /// The bound threads that the SQL condition picks, each with the interval for which it is bound.
    fn intervals(&self, condition: &str, params: impl Params) -> Result<Vec<(i64, Range<Time>)>> {
        let sql =
            format!("SELECT thread.id, since, until + 1 FROM {BOUND_THREADS} WHERE {condition}");
        self.machine.db().rows(&sql, params, |row| {
            Ok((row.get(0)?, row.get(1)?..row.get(2)?))
        })
    }

    fn spend_during(&self, thread: i64, period: Range<Time>) -> Result<Spend> {
        let mut spend = Spend::default();
        self.requests_during(("thread = ?1", thread), &period, |slice| {
            spend += slice.spend;
            Ok(())
        })?;
        Ok(spend)
    }
}
