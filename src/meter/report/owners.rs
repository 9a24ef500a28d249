//! Whose each thread's spend is: which session's, project's, task's and account's.

use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::{Connection, Row};

use super::query::Query;
use crate::ids::SessionKey;
use crate::meter::store::{Requests, ThreadId, jobs};
use crate::store::{Json, Sql};
use crate::units::Time;

/// The label of spend that belongs to no task, account or project.
const NONE: &str = "(none)";

/// Whose some spend is, as a report labels it.
#[derive(Clone, Default)]
pub struct Owner {
    pub session_id: ThreadId,
    pub session: Rc<str>,
    pub agent: Rc<str>,
    pub project: Rc<str>,
    pub plan: Rc<str>,
    pub task: Rc<str>,
    pub account: Rc<str>,
    /// The query's filter leaves it out.
    is_excluded: bool,
}

/// Whose one thread's spend is.
struct ThreadOwners {
    session: SessionKey,
    usual: Owner,
    /// The jobs that had it for only a part of its life.
    for_a_time: Vec<(Range<Time>, Owner)>,
}

/// The owners of the threads that a query admits, and that spent anything in its period.
pub struct Owners(HashMap<ThreadId, ThreadOwners>);

impl Owners {
    pub fn load(db: &Connection, query: &Query) -> Result<Self> {
        let none = Rc::<str>::from(NONE);
        let label = |text: Option<&str>| text.map_or_else(|| Rc::clone(&none), Rc::from);
        let read = |row: &Row| {
            let session: SessionKey = row.get(2)?;
            let project = label(row.get_ref(3)?.as_str().ok());
            let usual = Owner {
                is_excluded: !query.filter.admits(&session, &project),
                session_id: row.get(1)?,
                session: session.as_str().into(),
                agent: session.agent().into(),
                project,
                plan: label(None),
                task: label(None),
                account: label(None),
            };
            let owners = ThreadOwners {
                session,
                usual,
                for_a_time: Vec::new(),
            };
            Ok((row.get(0)?, owners))
        };
        let all = "SELECT thread.id, session.id, session.key, coalesce(session.cwd, thread.cwd)
                   FROM thread
                   JOIN thread session ON session.id = coalesce(thread.parent, thread.id)";
        // From the beginning of time, finding out which threads spent costs more than it saves.
        let threads = if query.period.start == Time::MIN {
            db.rows(all, [], read)?
        } else {
            let spending = Requests::of(db).threads_around(&query.period)?;
            let sql = format!("{all} WHERE thread.id IN (SELECT value FROM json_each(?))");
            db.rows(&sql, [Json(spending)], read)?
        };
        let mut threads: HashMap<ThreadId, ThreadOwners> = threads.into_iter().collect();

        for (bound, job) in jobs::labelled_threads_since(db, query.period.start)? {
            let Some(owners) = threads.get_mut(&bound.thread) else {
                continue;
            };
            let of_job = Owner {
                is_excluded: !query.filter.admits(&owners.session, &job.project),
                project: job.project.into(),
                plan: label(job.plan.as_deref()),
                task: label(job.task.as_deref()),
                account: job.account.into(),
                ..owners.usual.clone()
            };
            if bound.is_whole {
                owners.usual = of_job;
            } else {
                owners.for_a_time.push((bound.interval, of_job));
            }
        }
        threads.retain(|_, owners| !owners.usual.is_excluded || !owners.for_a_time.is_empty());
        Ok(Self(threads))
    }

    /// Whose the thread's spend was at that time, unless the query leaves it out.
    pub fn at(&self, thread: ThreadId, time: Time) -> Option<&Owner> {
        let owners = self.0.get(&thread)?;
        let mut jobs = owners.for_a_time.iter();
        let job = jobs.find(|(interval, _)| interval.contains(&time));
        let owner = job.map_or(&owners.usual, |(_, owner)| owner);
        (!owner.is_excluded).then_some(owner)
    }

    pub fn threads(&self) -> impl Iterator<Item = ThreadId> {
        self.0.keys().copied()
    }

    /// The threads that have had more than one owner.
    pub fn shared_threads(&self) -> impl Iterator<Item = ThreadId> {
        let all = self.0.iter();
        let shared = all.filter(|(_, owners)| !owners.for_a_time.is_empty());
        shared.map(|(thread, _)| *thread)
    }
}
