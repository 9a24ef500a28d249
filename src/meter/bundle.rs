//! Requests as the store keeps them: many to a row, since a row costs SQLite more than a request costs its reader.

use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::{Connection, Params};

use crate::agents::{Request, RequestId};
use crate::store::Sql;
use crate::units::Time;

/// The most that go into one bundle, which bounds what it costs to get at one of them.
const CAPACITY: usize = 128;

/// In postcard's encoding: the id, the time, how much later the position is, and the counts.
type Packed = ([u8; 8], i64, i64, [u64; 6]);

#[derive(Clone)]
pub struct Entry {
    pub thread: i64,
    /// The log in which a later reader would find it again.
    pub log: Option<i64>,
    /// Of the write that last changed its tokens or its thread.
    pub revision: i64,
    pub request: Request,
}

/// Gives `each` the id and the entries of every bundle that the SQL condition holds for.
pub fn load(
    db: &Connection,
    condition: &str,
    params: impl Params,
    mut each: impl FnMut(i64, Vec<Entry>) -> Result<()>,
) -> Result<()> {
    let sql = format!("SELECT id, thread, log, revision, model, requests FROM bundle WHERE {condition}");
    let mut statement = db.prepare_cached(&sql)?;
    let mut rows = statement.query(params)?;
    while let Some(row) = rows.next()? {
        let (id, thread, log, revision, model): (_, _, _, _, Arc<str>) = row.try_into()?;
        let packed: Vec<Packed> = postcard::from_bytes(row.get_ref(5)?.as_blob()?)
            .context("meter.db has a damaged row of requests")?;
        let unpack = |(id, at, later, counts): Packed| {
            let (id, position) = (RequestId(i64::from_le_bytes(id)), Time(at + later));
            let request = Request { id, at: Time(at), position, model: model.clone(), tokens: counts.into() };
            Entry { thread, log, revision, request }
        };
        each(id, packed.into_iter().map(unpack).collect())?;
    }
    Ok(())
}

/// Cuts entries into runs that can share a bundle.
pub fn runs(entries: &[Entry]) -> impl Iterator<Item = &[Entry]> {
    let alike = |a: &Entry, b: &Entry| {
        (a.thread, a.log, a.revision, &a.request.model) == (b.thread, b.log, b.revision, &b.request.model)
    };
    entries.chunk_by(alike).flat_map(|run| run.chunks(CAPACITY))
}

/// Makes a run the whole of a bundle, a new one unless `id` is given, and returns its id.
pub fn save(db: &Connection, id: Option<i64>, run: &[Entry]) -> Result<i64> {
    let Some(Entry { thread, log, revision, request }) = run.first() else {
        db.run("DELETE FROM bundle WHERE id = ?", [id])?;
        return Ok(id.unwrap_or_default());
    };
    let pack = |Entry { request: Request { id, at, position, tokens, .. }, .. }: &Entry| -> Packed {
        (id.0.to_le_bytes(), at.0, position.0 - at.0, tokens.counts())
    };
    let packed = postcard::to_allocvec(&run.iter().map(pack).collect::<Vec<_>>())?;
    let positions = || run.iter().map(|entry| entry.request.position);
    db.run(
        "REPLACE INTO bundle VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (id, thread, log, revision, &request.model, positions().min(), positions().max(), packed),
    )?;
    Ok(db.last_insert_rowid())
}
