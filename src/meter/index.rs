//! Writing findings to the store. Every write can be repeated, in any order, with the same result.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use rusqlite::{Connection, params};

use super::bundle::Entry;
use super::discover::LogFile;
use super::read::{End, Stretch};
use super::tally;
use crate::agents::{Format, Thread};
use crate::store::{Json, Sql};

pub struct Index<'a> {
    db: &'a Connection,
    revision: i64,
    arrivals: Vec<Entry>,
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
            let revision = db.value("SELECT max(revision) FROM thread", [])?.unwrap_or(0) + 1;
            let mut index = Self { db, revision, arrivals: Vec::new() };
            let result = work(&mut index)?;
            tally::add(db, index.arrivals)?;
            Ok(result)
        })
    }

    /// Returns whether the log went blind with this stretch.
    pub fn add_stretch(&mut self, file: &LogFile, stretch: &mut Stretch) -> Result<bool> {
        let path = file.path.as_os_str().as_bytes();
        if stretch.rewritten {
            self.db.run("UPDATE log SET path = NULL, cursor = NULL, blind = NULL WHERE path = ?", [path])?;
        }
        let known: Option<(i64, Option<String>)> =
            self.db.row("SELECT id, blind FROM log WHERE path = ?", [path], |row| row.try_into())?;
        let was_blind = known.as_ref().and_then(|(_, blind)| blind.clone());
        let blind = stretch.end.as_ref().map_or(was_blind.clone(), End::blindness);
        // Without its stamp, a log is tried again.
        let stamp = if matches!(stretch.end, Some(End::Read | End::NotUnderstood)) { file.stamp } else { 0 };
        self.db.run(
            "INSERT INTO log (path, agent, version, born, stamp, modified, blind, cursor) VALUES (?, ?, ?, ?, ?5, ?6, ?7, ?8)
             ON CONFLICT (path) DO UPDATE SET stamp = ?5, modified = ?6, blind = ?7, cursor = coalesce(?8, cursor)",
            params![path, file.agent.name, file.agent.logs.version, file.born, stamp, file.modified, blind, stretch.cursor.as_ref().map(Json)],
        )?;
        let log = known.map_or(self.db.last_insert_rowid(), |(id, _)| id);
        let origin = Origin { log: Some(log), replayable: matches!(file.format, Format::Lines(_)) };
        for thread in stretch.found.threads.drain(..) {
            self.add_thread(file.agent.name, thread, origin)?;
        }
        Ok(blind.is_some() && blind != was_blind)
    }

    pub fn add_thread(&mut self, agent: &str, found: Thread, origin: Origin) -> Result<()> {
        let id = self.thread(&format!("{agent}:{}", found.id))?;
        let owner = origin.log.filter(|_| origin.replayable);
        if let Some(parent) = &found.parent {
            self.adopt(id, self.thread(&format!("{agent}:{parent}"))?)?;
        }
        for positions in &found.retracted {
            let sql = "DELETE FROM turn WHERE thread = ? AND position BETWEEN ? AND ?";
            self.db.run(sql, (id, positions.start(), positions.end()))?;
        }
        for position in &found.turns {
            self.db.run("REPLACE INTO turn VALUES (?, ?, ?)", (id, position, owner))?;
        }
        let entry = |request| Entry { thread: id, log: owner, revision: self.revision, request };
        self.arrivals.extend(found.requests.into_iter().map(entry));
        let activity = found.activity;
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
        super::jobs::claim_by_directory(self.db, id)
    }

    pub fn thread(&self, key: &str) -> Result<i64> {
        if let Some(id) = self.db.value("SELECT id FROM thread WHERE key = ?", [key])? {
            return Ok(id);
        }
        self.db.run("INSERT INTO thread (key) VALUES (?)", [key])?;
        Ok(self.db.last_insert_rowid())
    }

    /// Keeps every sub-agent directly under its session, whichever generation is read first.
    fn adopt(&self, child: i64, parent: i64) -> Result<()> {
        let session = self.db.value("SELECT parent FROM thread WHERE id = ?", [parent])?.unwrap_or(parent);
        if session != child {
            self.db.run("UPDATE thread SET parent = ?1 WHERE id = ?2 OR parent = ?2", (session, child))?;
        }
        Ok(())
    }

    /// Drops what an earlier reader found in these logs, given with the version that will read them now.
    pub fn forget(&mut self, logs: &[(i64, u32)]) -> Result<()> {
        let ids: Vec<_> = logs.iter().map(|(id, _)| *id).collect();
        tally::forget(self.db, &ids)?;
        self.db.run("DELETE FROM turn WHERE log IN (SELECT value FROM json_each(?))", [Json(ids)])?;
        for (id, version) in logs {
            self.db
                .run("UPDATE log SET version = ?, stamp = 0, cursor = NULL WHERE id = ?", (version, id))?;
        }
        Ok(())
    }
}
