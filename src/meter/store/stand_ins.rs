//! Requests that count on the word of an agent's output, until its log is found.
//!
//! An agent that cuer runs may log where cuer does not look. What its output reported beyond the
//! end of its log is then stored in the job's own session. If the log turns up after all, those
//! requests must not count twice. The output gives no ids, so the two are matched by number: a log
//! with five requests takes the place of the first five that were reported.

use anyhow::Result;
use rusqlite::Connection;

use super::ids::{JobId, Revision};
use super::requests::{Requests, SumsOf, Threads};
use super::threads;
use crate::agents::RequestId;
use crate::ids::{AgentId, SessionKey};
use crate::store::Sql;
use crate::units::Time;

/// An agent's output has a few entries that its log never does, such as the cost of a compaction.
/// With more than this many, the log has stopped.
const NEVER_LOGGED: usize = 2;

/// How many of the requests that an output reported, from the first on, a log accounts for.
pub fn accounted_for(reported: usize, logged: usize) -> usize {
    let is_whole_log = logged > 0 && reported <= logged + NEVER_LOGGED;
    if is_whole_log { reported } else { logged }
}

/// How many requests the logs show for a session.
pub fn logged_count(db: &Connection, session: &SessionKey) -> Result<usize> {
    let Some(id) = threads::find(db, session)? else {
        return Ok(0);
    };
    let mut count = 0;
    Requests::of(db).scan_sums(SumsOf::Session(id), |sum| {
        count += sum.requests;
        Ok(())
    })?;
    Ok(count.try_into()?)
}

/// The id of what a job's output reported as a session's request with this number, from zero.
pub fn request_id(job: JobId, session: &SessionKey, number: usize) -> RequestId {
    RequestId::of(&[AgentId::OWN.0, session.as_str()])
        .and(job.0.to_le_bytes())
        .and((number as u64).to_le_bytes())
}

/// Notes that by now the job's output has reported so many of the session's requests.
pub fn note(db: &Connection, job: JobId, session: &SessionKey, reported: usize) -> Result<()> {
    let sql = "INSERT INTO stand_in (session, job, reported, until) VALUES (?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET reported = max(reported, excluded.reported)";
    db.run(sql, (session, job, reported, Time::now()))?;
    give_way(db, session)
}

/// Drops the stand-ins whose logs this write has read.
pub(super) fn give_way_to_revision(db: &Connection, revision: Revision) -> Result<()> {
    if db.value::<JobId>("SELECT job FROM stand_in", [])?.is_none() {
        return Ok(());
    }
    let sql = "SELECT DISTINCT session.key FROM thread
               CROSS JOIN thread session ON session.id = coalesce(thread.parent, thread.id)
               CROSS JOIN stand_in ON stand_in.session = session.key
               WHERE thread.revision = ?";
    for session in db.values(sql, [revision])? {
        give_way(db, &session)?;
    }
    Ok(())
}

fn give_way(db: &Connection, session: &SessionKey) -> Result<()> {
    let requests = Requests::of(db);
    let sql = "SELECT job, reported, until FROM stand_in WHERE session = ?";
    let stand_ins: Vec<(JobId, usize, Time)> = db.rows(sql, [session], |row| row.try_into())?;
    for (job, reported, until) in stand_ins {
        let count = accounted_for(reported, logged_until(db, session, until)?);
        let mut ids: Vec<_> = (0..count)
            .map(|number| request_id(job, session, number))
            .collect();
        ids.sort_unstable();
        let loaded = requests.load_by_id(ids.iter().copied())?;
        requests.remove(loaded, |stored| {
            ids.binary_search(&stored.request.id).is_ok()
        })?;
        if count == reported {
            let sql = "DELETE FROM stand_in WHERE session = ? AND job = ?";
            db.run(sql, (session, job))?;
        }
    }
    Ok(())
}

/// Later requests are of somebody who has continued the session, and were never reported.
fn logged_until(db: &Connection, session: &SessionKey, until: Time) -> Result<usize> {
    let Some(id) = threads::find(db, session)? else {
        return Ok(0);
    };
    let mut count = 0;
    Requests::of(db).scan(Threads::OfSession(id), Time::MIN, |stored| {
        count += usize::from(stored.request.at <= until);
        Ok(())
    })?;
    Ok(count)
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::{AGENT, add, outputs, request, store};
    use super::*;

    /// A store in which a job has reported five requests of the session `a`, of 1 token each.
    fn with_stand_ins() -> Connection {
        let db = store();
        let session = SessionKey::new(AGENT, "a");
        for number in 0..5 {
            let mut reported = request("", 100, 1);
            reported.id = request_id(JobId(1), &session, number);
            add(&db, 3, "job", [reported]);
        }
        note(&db, JobId(1), &session, 5).unwrap();
        db
    }

    #[test]
    fn a_log_takes_the_place_of_as_many_as_it_has() {
        let db = with_stand_ins();
        add(&db, 1, "a", [request("r", 10, 7), request("s", 20, 7)]);
        assert_eq!(outputs(&db), "a:7 a:7 job:1 job:1 job:1");
    }

    #[test]
    fn a_log_that_lacks_only_what_is_never_logged_takes_the_place_of_all() {
        let db = with_stand_ins();
        for name in ["r", "s", "t"] {
            add(&db, 1, "a", [request(name, 10, 7)]);
        }
        assert_eq!(outputs(&db), "a:7 a:7 a:7");
    }

    #[test]
    fn requests_from_after_the_job_take_the_place_of_none() {
        let db = with_stand_ins();
        add(&db, 1, "a", [request("r", Time::now().0 + 1000, 7)]);
        assert_eq!(outputs(&db), "job:1 job:1 job:1 job:1 job:1 a:7");
    }
}
