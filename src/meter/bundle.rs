//! Requests as the store keeps them: many to a row, since a row costs SQLite more than a request costs its reader.
//!
//! A row's blob is a list of `Packed` in postcard's encoding. If any request has more to say than its counts, a list
//! of `Details` follows, one for each. The first release wrote no such list.

use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::{Connection, Params};

use crate::agents::{Billing, Reading, Request, RequestId};
use crate::store::Sql;
use crate::units::Time;

/// The most that go into one bundle, which bounds what it costs to get at one of them.
const CAPACITY: usize = 128;

/// The id, the time, how much later the position is, and the counts.
type Packed = ([u8; 8], i64, i64, [u64; 6]);
/// With whether the reading is partial.
type Details = (Billing, bool);

/// A request, and where it came from.
#[derive(Clone)]
pub struct Entry {
    pub thread: i64,
    /// The log in which a later reader would find it again.
    pub log: Option<i64>,
    /// Of the write that last changed its tokens or its thread.
    pub revision: i64,
    /// An earlier version of the log's reader found it.
    pub is_outdated: bool,
    pub request: Request,
}

/// Gives `each` the id and the entries of every bundle that the SQL condition holds for.
pub fn load(
    db: &Connection,
    condition: &str,
    params: impl Params,
    mut each: impl FnMut(i64, Vec<Entry>) -> Result<()>,
) -> Result<()> {
    let sql = format!(
        "SELECT id, thread, log, revision, is_outdated, model, requests FROM bundle WHERE {condition}"
    );
    let mut statement = db.prepare_cached(&sql)?;
    let mut rows = statement.query(params)?;
    while let Some(row) = rows.next()? {
        let (id, thread, log, revision, is_outdated, model): (_, _, _, _, _, Arc<str>) =
            row.try_into()?;
        let requests = unpack(row.get_ref(6)?.as_blob()?, &model)
            .context("meter.db has a damaged row of requests")?;
        each(
            id,
            requests
                .map(|request| Entry {
                    thread,
                    log,
                    revision,
                    is_outdated,
                    request,
                })
                .collect(),
        )?;
    }
    Ok(())
}

/// The same, all at once, for a caller that goes on to change them.
pub fn load_all(
    db: &Connection,
    condition: &str,
    params: impl Params,
) -> Result<Vec<(i64, Vec<Entry>)>> {
    let mut bundles = Vec::new();
    load(db, condition, params, |id, entries| {
        bundles.push((id, entries));
        Ok(())
    })?;
    Ok(bundles)
}

/// Cuts entries into runs that can share a bundle.
pub fn runs(entries: &[Entry]) -> impl Iterator<Item = &[Entry]> {
    let origin = |entry: &Entry| (entry.thread, entry.log, entry.revision, entry.is_outdated);
    let alike =
        move |a: &Entry, b: &Entry| origin(a) == origin(b) && a.request.model == b.request.model;
    entries.chunk_by(alike).flat_map(|run| run.chunks(CAPACITY))
}

/// Makes a run the whole of a bundle, a new one unless `id` is given, and returns its id.
pub fn save(db: &Connection, id: Option<i64>, run: &[Entry]) -> Result<i64> {
    let Some(Entry {
        thread,
        log,
        revision,
        is_outdated,
        request,
    }) = run.first()
    else {
        db.run("DELETE FROM bundle WHERE id = ?", [id])?;
        return Ok(id.unwrap_or_default());
    };
    let first = run.iter().map(|entry| entry.request.position).min();
    // Bundles are picked by position and by time alike, so `last` bounds both.
    let last = run
        .iter()
        .map(|entry| entry.request.position.max(entry.request.at))
        .max();
    db.run(
        "REPLACE INTO bundle VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            id,
            thread,
            log,
            revision,
            &request.model,
            first,
            last,
            pack(run)?,
            is_outdated,
        ),
    )?;
    Ok(db.last_insert_rowid())
}

fn pack(run: &[Entry]) -> postcard::Result<Vec<u8>> {
    let requests = || run.iter().map(|entry| &entry.request);
    let packed = |Request {
                      id,
                      at,
                      position,
                      reading,
                      ..
                  }: &Request|
     -> Packed {
        (
            id.0.to_le_bytes(),
            at.0,
            position.0 - at.0,
            reading.tokens.counts(),
        )
    };
    let details =
        |request: &Request| -> Details { (request.reading.billing, request.reading.is_partial) };
    let bytes = postcard::to_allocvec(&requests().map(packed).collect::<Vec<_>>())?;
    if requests().all(|request| details(request) == Details::default()) {
        return Ok(bytes);
    }
    postcard::to_extend(&requests().map(details).collect::<Vec<_>>(), bytes)
}

fn unpack(bytes: &[u8], model: &Arc<str>) -> postcard::Result<impl Iterator<Item = Request>> {
    let (packed, rest): (Vec<Packed>, _) = postcard::take_from_bytes(bytes)?;
    let details: Vec<Details> = if rest.is_empty() {
        Vec::new()
    } else {
        postcard::from_bytes(rest)?
    };
    let details = details
        .into_iter()
        .chain(std::iter::repeat(Details::default()));
    Ok(packed
        .into_iter()
        .zip(details)
        .map(|((id, at, later, counts), (billing, is_partial))| Request {
            id: RequestId(i64::from_le_bytes(id)),
            spare_id: None,
            at: Time(at),
            position: Time(at + later),
            model: Arc::clone(model),
            reading: Reading {
                tokens: counts.into(),
                billing,
                is_partial,
            },
        }))
}
