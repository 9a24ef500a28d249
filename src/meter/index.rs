//! Writing findings to the store. Every write can be repeated, in any order, with the same result.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use rusqlite::{Connection, params};

use super::bundle::{self, Entry};
use super::discover::LogFile;
use super::read::{End, Stretch};
use super::{outdated, tally};
use crate::agents::{Correction, Format, FormerId, Thread};
use crate::ids::{AgentId, SessionKey};
use crate::store::{Json, Sql};
use crate::units::Time;

/// One write to the store. Requests are gathered, and counted together at its end.
pub struct Index<'a> {
    db: &'a Connection,
    revision: i64,
    arrivals: Vec<Entry>,
    former_ids: Vec<FormerId>,
}

/// A log that an earlier version of its reader has read.
pub struct OutdatedLog {
    pub id: i64,
    /// The version that will read it now.
    pub version: u32,
    /// It still has all that was read from it.
    pub is_intact: bool,
}

/// Where a finding came from.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    log: Option<i64>,
    /// A log of lines can be read again in full. A database forgets, so what came from it is kept for good.
    replayable: bool,
}

impl<'a> Index<'a> {
    pub fn write<T>(db: &'a Connection, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        db.write(|| {
            let revision = db
                .value("SELECT max(revision) FROM thread", [])?
                .unwrap_or(0)
                + 1;
            let mut index = Self {
                db,
                revision,
                arrivals: Vec::new(),
                former_ids: Vec::new(),
            };
            let result = work(&mut index)?;
            outdated::retire(db, index.former_ids, &index.arrivals)?;
            tally::add(db, index.arrivals)?;
            Ok(result)
        })
    }

    /// Returns whether the log went blind with this stretch.
    pub fn add_stretch(&mut self, file: &LogFile, stretch: &mut Stretch) -> Result<bool> {
        let path = file.path.as_os_str().as_bytes();
        if stretch.rewritten {
            self.db.run(
                "UPDATE log SET path = NULL, cursor = NULL, blind = NULL WHERE path = ?",
                [path],
            )?;
        }
        let known: Option<(i64, Option<String>)> =
            self.db
                .row("SELECT id, blind FROM log WHERE path = ?", [path], |row| {
                    row.try_into()
                })?;
        let was_blind = known.as_ref().and_then(|(_, blind)| blind.clone());
        let blind = stretch
            .end
            .as_ref()
            .map_or(was_blind.clone(), End::blindness);
        // Without its stamp, a log is tried again.
        let stamp = if matches!(stretch.end, Some(End::Read | End::NotUnderstood)) {
            file.stamp
        } else {
            0
        };
        self.db.run(
            "INSERT INTO log (path, agent, version, born, stamp, modified, blind, cursor) VALUES (?, ?, ?, ?, ?5, ?6, ?7, ?8)
             ON CONFLICT (path) DO UPDATE SET stamp = ?5, modified = ?6, blind = ?7, cursor = coalesce(?8, cursor)",
            params![path, file.agent.id.0, file.agent.logs.version, file.born, stamp, file.modified, blind, stretch.cursor.as_ref().map(Json)],
        )?;
        let log = known.map_or(self.db.last_insert_rowid(), |(id, _)| id);
        let origin = Origin {
            log: Some(log),
            replayable: matches!(file.format, Format::Lines(_)),
        };
        for thread in stretch.found.threads.drain(..) {
            self.add_thread(file.agent.id, thread, origin)?;
        }
        Ok(blind.is_some() && blind != was_blind)
    }

    pub fn add_thread(&mut self, agent: AgentId, found: Thread, origin: Origin) -> Result<()> {
        let id = self.thread(&SessionKey::new(agent, &found.id))?;
        let owner = origin.log.filter(|_| origin.replayable);
        if let Some(parent) = &found.parent {
            self.adopt(id, self.thread(&SessionKey::new(agent, parent))?)?;
        }
        for correction in &found.corrections {
            self.correct(id, owner, correction)?;
        }
        for positions in &found.retracted {
            let sql = "DELETE FROM turn WHERE thread = ? AND position BETWEEN ? AND ?";
            self.db.run(sql, (id, positions.start(), positions.end()))?;
        }
        for position in &found.turns {
            self.db
                .run("REPLACE INTO turn VALUES (?, ?, ?)", (id, position, owner))?;
        }
        let entry = |request| Entry {
            thread: id,
            log: owner,
            revision: self.revision,
            is_outdated: false,
            request,
        };
        self.arrivals.extend(found.requests.into_iter().map(entry));
        self.former_ids.extend(found.former_ids);
        let activity = found.activity;
        // Another log of the thread, or a row that is read again, can be about an earlier turn.
        if let Some(position) = found.turns.last() {
            let sql = "UPDATE thread SET typed = ?2
                       WHERE id = ?1 AND typed IS NOT ?2 AND ?3 >= (SELECT max(position) FROM turn WHERE thread = ?1)";
            self.db.run(sql, (id, found.typed, position))?;
        }
        self.db.run(
            "UPDATE thread SET cwd = coalesce(cwd, ?2), began = min(coalesce(began, ?3), coalesce(?3, began)),
                 open = iif(?4 >= active OR ?4 NOT NULL AND log IS ?6, ?5, open), log = iif(?4 < active, log, ?6),
                 active = max(active, coalesce(?4, 0)), turn_id = coalesce(?7, turn_id), revision = ?8
             WHERE id = ?1",
            params![
                id,
                found.cwd,
                activity.map(|activity| activity.first),
                activity.map(|activity| activity.last),
                activity.map(|activity| activity.open),
                origin.log,
                found.turn_id,
                self.revision
            ],
        )?;
        Ok(())
    }

    pub fn thread(&self, key: &SessionKey) -> Result<i64> {
        if let Some(id) = self
            .db
            .value("SELECT id FROM thread WHERE key = ?", [key])?
        {
            return Ok(id);
        }
        self.db.run("INSERT INTO thread (key) VALUES (?)", [key])?;
        Ok(self.db.last_insert_rowid())
    }

    /// Keeps every sub-agent directly under its session, whichever generation is read first.
    fn adopt(&self, child: i64, parent: i64) -> Result<()> {
        let session = self
            .db
            .value("SELECT parent FROM thread WHERE id = ?", [parent])?
            .unwrap_or(parent);
        if session != child {
            self.db.run(
                "UPDATE thread SET parent = ?1 WHERE id = ?2 OR parent = ?2",
                (session, child),
            )?;
        }
        Ok(())
    }

    /// Moves what one log has placed too late, in any thread of the session.
    fn correct(&mut self, thread: i64, log: Option<i64>, correction: &Correction) -> Result<()> {
        let first = correction.positions.start();
        let last = correction.positions.end();
        let sql =
            "SELECT position FROM turn WHERE thread = ? AND log IS ? AND position BETWEEN ? AND ?";
        for position in self.db.values::<Time>(sql, (thread, log, first, last))? {
            let sql = "UPDATE OR REPLACE turn SET position = ? WHERE thread = ? AND position = ?";
            self.db
                .run(sql, (correction.apply(position), thread, position))?;
        }
        let condition = "thread IN (SELECT ?1 UNION ALL SELECT id FROM thread WHERE parent = ?1)
                         AND log IS ?2 AND last >= ?3 AND first <= ?4";
        let move_back =
            |entry: &mut Entry| entry.request.position = correction.apply(entry.request.position);
        for (id, mut entries) in bundle::load_all(self.db, condition, (thread, log, first, last))? {
            entries.iter_mut().for_each(move_back);
            bundle::save(self.db, Some(id), &entries)?;
        }
        self.arrivals
            .iter_mut()
            .filter(|entry| log.is_some() && entry.log == log)
            .for_each(move_back);
        Ok(())
    }

    /// Has these logs read again from their start, by a reader whose findings correct what is stored.
    pub fn read_again(&mut self, logs: &[OutdatedLog]) -> Result<()> {
        outdated::mark(self.db, &logs.iter().map(|log| log.id).collect::<Vec<_>>())?;
        let (intact, cut): (Vec<_>, Vec<_>) = logs.iter().partition(|log| log.is_intact);
        let ids = |logs: Vec<&OutdatedLog>| Json(logs.iter().map(|log| log.id).collect::<Vec<_>>());
        self.db.run(
            "DELETE FROM turn WHERE log IN (SELECT value FROM json_each(?))",
            [ids(intact)],
        )?;
        // Some of these turns cannot be found again, so they are kept for good.
        self.db.run(
            "UPDATE turn SET log = NULL WHERE log IN (SELECT value FROM json_each(?))",
            [ids(cut)],
        )?;
        for log in logs {
            let sql = "UPDATE log SET version = ?, stamp = 0, cursor = NULL WHERE id = ?";
            self.db.run(sql, (log.version, log.id))?;
        }
        Ok(())
    }
}
