//! Tying spend to what cuer had done: which task, on which account.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::index::{Index, Origin};
use super::{Meter, Spend};
use crate::agents::{RequestId, Thread, Tokens};
use crate::store::Sql;
use crate::units::Time;

/// The agent of spend that no log has: what commands report, and what planning over HTTP costs.
pub(super) const OWN_AGENT: &str = "cuer";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobId(pub i64);

pub struct Job<'a> {
    pub project: &'a Path,
    pub plan: Option<&'a str>,
    pub task: Option<&'a str>,
    pub account: &'a str,
    pub account_id: &'a str,
    /// Sessions that begin in this directory while the job lasts are the job's.
    pub directory: Option<&'a Path>,
}

/// The jobs whose spend is asked for.
pub enum Charged<'a> {
    Job(JobId),
    Task { plan: &'a str, task: &'a str },
    Plan(&'a str),
    Account { id: &'a str, since: Time },
}

const THREADS_OF_JOBS: &str = "job JOIN thread session ON session.job = job.id
    JOIN thread ON thread.id = session.id OR thread.parent = session.id";

impl Meter<'_> {
    pub fn begin_job(&self, job: &Job) -> Result<JobId> {
        let Job { project, plan, task, account, account_id, directory } = job;
        self.machine.db().run(
            "INSERT INTO job (project, plan, task, account, account_id, directory, started) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (project.to_string_lossy(), plan, task, account, account_id, directory.map(Path::to_string_lossy), Time::now()),
        )?;
        Ok(JobId(self.machine.db().last_insert_rowid()))
    }

    pub fn end_job(&self, job: JobId) -> Result<()> {
        self.machine
            .db()
            .run("UPDATE job SET ended = ? WHERE id = ? AND ended IS NULL", (Time::now(), job.0))?;
        Ok(())
    }

    /// The key of the job's latest session.
    pub fn session_of(&self, job: JobId) -> Result<Option<String>> {
        self.machine.db().value("SELECT key FROM thread WHERE job = ? ORDER BY active DESC LIMIT 1", [job.0])
    }

    /// Makes a session the job's, whether or not its log has been read yet.
    pub fn bind(&self, job: JobId, session: &str) -> Result<()> {
        Index::write(self.machine.db(), |index| {
            self.machine
                .db()
                .run("UPDATE thread SET job = ? WHERE id = ?", (job.0, index.thread(session)?))?;
            Ok(())
        })
    }

    /// Records requests that no log has, as the session `cuer:<job>`. Giving the same numbers again adds nothing.
    pub fn record(
        &self,
        job: JobId,
        requests: impl IntoIterator<Item = (u64, String, Tokens)>,
    ) -> Result<()> {
        let (mut thread, now) = (Thread { id: job.0.to_string(), ..Thread::default() }, Time::now());
        for (number, model, tokens) in requests {
            thread.request(
                RequestId::of(&[OWN_AGENT, &thread.id, &number.to_string()]),
                (now, now),
                &model,
                tokens,
            );
        }
        if thread.requests.is_empty() {
            return Ok(());
        }
        thread.active(now, false);
        Index::write(self.machine.db(), |index| {
            self.bind(job, &format!("{OWN_AGENT}:{}", thread.id))?;
            index.add_thread(OWN_AGENT, thread, Origin::default())
        })
    }

    pub fn charged(&self, charged: &Charged) -> Result<Spend> {
        let sql =
            |jobs, rows| format!("thread IN (SELECT thread.id FROM {THREADS_OF_JOBS} WHERE {jobs}) {rows}");
        match *charged {
            Charged::Job(job) => self.sum(&sql("job.id = ?", ""), [job.0]),
            Charged::Task { plan, task } => self.sum(&sql("plan = ? AND task = ?", ""), (plan, task)),
            Charged::Plan(plan) => self.sum(&sql("plan = ?", ""), [plan]),
            Charged::Account { id, since } => self.sum(&sql("account_id = ?", "AND +at >= ?"), (id, since)),
        }
    }

    /// What each task of a plan has spent, by its id.
    pub fn spend_by_task(&self, plan: &str) -> Result<HashMap<String, Spend>> {
        let sql = format!("SELECT thread.id, task FROM {THREADS_OF_JOBS} WHERE plan = ? AND task NOT NULL");
        let mut spends = HashMap::<String, Spend>::new();
        for (thread, task) in self.machine.db().rows(&sql, [plan], |row| <(i64, String)>::try_from(row))? {
            *spends.entry(task).or_default() += self.sum("thread = ?", [thread])?;
        }
        Ok(spends)
    }
}

pub(super) fn claim_by_directory(db: &Connection, thread: i64) -> Result<()> {
    // A file's birth, and a timestamp in whole seconds, can lie a little before the job that caused them.
    let sql = "SELECT job.id FROM thread LEFT JOIN log ON log.id = thread.log
               JOIN job ON directory NOT NULL AND (ended IS NULL OR ended >= began)
               WHERE thread.id = ? AND thread.job IS NULL AND parent IS NULL
                 AND started <= iif(ended IS NULL, max(began, coalesce(born, 0)) + 1000, began) AND instr(cwd || '/', directory || '/') = 1
               ORDER BY started DESC LIMIT 1";
    if let Some(job) = db.value::<i64>(sql, [thread])? {
        db.run("UPDATE thread SET job = ? WHERE id = ?", (job, thread))?;
    }
    Ok(())
}
