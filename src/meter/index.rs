//! Writing findings to the store. Every write can be repeated, in any order, with the same result.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use rusqlite::{Connection, Row, params};

use super::discover::LogFile;
use super::prices::tier;
use super::read::{End, Stretch};
use super::spend::{QUARTER_HOUR, tokens_at};
use crate::agents::{Format, Request, RequestId, Thread, Tokens};
use crate::store::{Json, Sql};
use crate::units::Time;

pub struct Index<'a> {
    db: &'a Connection,
    revision: i64,
    /// Changes to `rollup`, by its key.
    sums: BTreeMap<(i64, i64, String, u64), Change>,
}

/// Requests, and tokens added and taken away.
type Change = (i64, Tokens, Tokens);

/// Where a finding came from.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    log: Option<i64>,
    /// A log of lines can be read again in full. A database forgets, so what came from it is kept for good.
    replayable: bool,
    born: Time,
}

struct Stored {
    thread: i64,
    log: Option<i64>,
    request: Request,
}

const STORED: &str = "SELECT thread, log, id, at, position, model,
    input, cache_write, cache_read, output, reasoning, cache_write_1h FROM request";

impl Stored {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let (id, tokens) = (RequestId(row.get(2)?), tokens_at(row, 6)?);
        let request = Request { id, at: row.get(3)?, position: row.get(4)?, model: row.get(5)?, tokens };
        Ok(Self { thread: row.get(0)?, log: row.get(1)?, request })
    }
}

impl<'a> Index<'a> {
    pub fn write<T>(db: &'a Connection, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        db.write(|| {
            let revision = db.value("SELECT max(revision) FROM thread", [])?.unwrap_or(0) + 1;
            let mut index = Self { db, revision, sums: BTreeMap::new() };
            let result = work(&mut index)?;
            index.roll_up()?;
            Ok(result)
        })
    }

    /// Returns whether the log went blind with this stretch.
    pub fn add_stretch(&mut self, file: &LogFile, stretch: &Stretch) -> Result<bool> {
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
        let origin =
            Origin { log: Some(log), replayable: matches!(file.format, Format::Lines(_)), born: file.born };
        for thread in &stretch.found.threads {
            self.add_thread(file.agent.name, thread, origin)?;
        }
        Ok(blind.is_some() && blind != was_blind)
    }

    pub fn add_thread(&mut self, agent: &str, found: &Thread, origin: Origin) -> Result<()> {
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
        let mut insert = self
            .db
            .prepare_cached("INSERT OR IGNORE INTO request VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for request in &found.requests {
            if self.insert(&mut insert, id, owner, request)? {
                continue;
            }
            if let Some(merged) =
                self.merge(Stored { thread: id, log: owner, request: request.clone() }, origin.born)?
            {
                self.insert(&mut insert, merged.thread, merged.log, &merged.request)?;
                self.db.run("UPDATE thread SET revision = ? WHERE id = ?", (self.revision, merged.thread))?;
            }
        }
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

    /// Returns false if the request is known already.
    fn insert(
        &mut self,
        insert: &mut rusqlite::Statement,
        thread: i64,
        log: Option<i64>,
        request: &Request,
    ) -> Result<bool> {
        let Request { id, at, position, model, tokens } = request;
        let Tokens { input, cache_write, cache_read, output, reasoning, cache_write_1h } = tokens;
        let revision = self.revision;
        let values = (
            thread,
            position,
            id.0,
            at,
            model,
            input,
            cache_write,
            cache_read,
            output,
            reasoning,
            cache_write_1h,
            log,
            revision,
        );
        let is_new = insert.execute(values)? == 1;
        if is_new {
            self.count(thread, request);
        }
        Ok(is_new)
    }

    /// Meets a known request again. If it must change, removes it and returns what replaces it.
    fn merge(&mut self, new: Stored, born: Time) -> Result<Option<Stored>> {
        let known = self.db.row(&format!("{STORED} WHERE id = ?"), [new.request.id.0], Stored::from_row)?;
        let Some(old) = known else { return Ok(None) };
        // Where nothing in a copy says that it is one, the older file is the original.
        let is_original = new.thread != old.thread
            && self
                .db
                .value::<Time>("SELECT born FROM log WHERE id = ?", [old.log])?
                .is_some_and(|other| born < other);
        let has_grown = new.request.tokens.total() > old.request.tokens.total();
        if !is_original && !has_grown {
            if new.thread == old.thread && new.log != old.log {
                // The log moved or was rewritten, and a later reader will find the request here.
                self.db.run("UPDATE request SET log = ? WHERE id = ?", (new.log, new.request.id.0))?;
            }
            return Ok(None);
        }
        self.remove(&old)?;
        let tokens = if has_grown { new.request.tokens } else { old.request.tokens };
        let mut merged = if is_original { new } else { old };
        merged.request.tokens = tokens;
        Ok(Some(merged))
    }

    /// Drops what an earlier reader found in these logs, given with the version that will read them now.
    pub fn forget(&mut self, logs: &[(i64, u32)]) -> Result<()> {
        let ids = Json(logs.iter().map(|(id, _)| id).collect::<Vec<_>>());
        self.db.run("DELETE FROM request WHERE log IN (SELECT value FROM json_each(?))", [&ids])?;
        self.db.run("DELETE FROM rollup", [])?;
        let mut kept = self.db.prepare(STORED)?;
        for stored in kept.query_map([], Stored::from_row)? {
            let Stored { thread, request, .. } = stored?;
            self.count(thread, &request);
        }
        self.db.run("DELETE FROM turn WHERE log IN (SELECT value FROM json_each(?))", [&ids])?;
        for (id, version) in logs {
            self.db
                .run("UPDATE log SET version = ?, stamp = 0, cursor = NULL WHERE id = ?", (version, id))?;
        }
        Ok(())
    }

    fn remove(&mut self, Stored { thread, request, .. }: &Stored) -> Result<()> {
        self.db.run("DELETE FROM request WHERE id = ?", [request.id.0])?;
        let (requests, _, removed) = self.sum(*thread, request);
        (*requests, *removed) = (*requests - 1, removed.plus(request.tokens));
        Ok(())
    }

    fn count(&mut self, thread: i64, request: &Request) {
        let (requests, added, _) = self.sum(thread, request);
        (*requests, *added) = (*requests + 1, added.plus(request.tokens));
    }

    fn sum(&mut self, thread: i64, request: &Request) -> &mut Change {
        let quarter = request.at.0 - request.at.0.rem_euclid(QUARTER_HOUR);
        self.sums.entry((quarter, thread, request.model.clone(), tier(&request.tokens))).or_default()
    }

    fn roll_up(self) -> Result<()> {
        for ((at, thread, model, tier), (requests, added, removed)) in self.sums {
            let change = |count: fn(Tokens) -> u64| count(added).cast_signed() - count(removed).cast_signed();
            self.db.run(
                "INSERT INTO rollup VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT DO UPDATE SET
                     requests = requests + ?5, input = input + ?6, cache_write = cache_write + ?7,
                     cache_read = cache_read + ?8, output = output + ?9, reasoning = reasoning + ?10,
                     cache_write_1h = cache_write_1h + ?11",
                params![
                    at,
                    thread,
                    model,
                    tier,
                    requests,
                    change(|tokens| tokens.input),
                    change(|tokens| tokens.cache_write),
                    change(|tokens| tokens.cache_read),
                    change(|tokens| tokens.output),
                    change(|tokens| tokens.reasoning),
                    change(|tokens| tokens.cache_write_1h)
                ],
            )?;
        }
        Ok(())
    }
}
