//! The rows of `bundle`, each with some of one thread's requests to one model.

use anyhow::{Context, Result};
use rusqlite::{Connection, Params, Row};

use super::packing::{self, Header};
use super::stored::StoredRequest;
use crate::meter::store::ids::BundleId;
use crate::store::Sql;

/// The most requests in one bundle, which bounds what it costs to get at one of them.
pub const CAPACITY: usize = 128;

const SELECT: &str = "SELECT id, thread, log, revision, is_outdated, model, requests FROM bundle";

/// One row, unpacked.
pub struct Bundle {
    pub id: BundleId,
    pub requests: Vec<StoredRequest>,
}

/// The error for a row whose bytes cannot be unpacked.
#[derive(Debug)]
pub struct DamagedBundle;

impl std::fmt::Display for DamagedBundle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("meter.db has a damaged row of requests")
    }
}

/// Whether two requests agree in all that a bundle's row says of both.
pub fn can_share(a: &StoredRequest, b: &StoredRequest) -> bool {
    a.thread == b.thread
        && a.log == b.log
        && a.is_outdated == b.is_outdated
        && a.request.model == b.request.model
}

/// Gives `each` every bundle that the SQL condition holds for.
pub fn scan(
    db: &Connection,
    condition: &str,
    params: impl Params,
    mut each: impl FnMut(Bundle) -> Result<()>,
) -> Result<()> {
    let mut statement = db.prepare_cached(&format!("{SELECT} WHERE {condition}"))?;
    let mut rows = statement.query(params)?;
    while let Some(row) = rows.next()? {
        each(read(row)?)?;
    }
    Ok(())
}

/// The same all at once, for a caller that goes on to change them.
pub fn load(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Bundle>> {
    let mut bundles = Vec::new();
    scan(db, condition, params, |bundle| {
        bundles.push(bundle);
        Ok(())
    })?;
    Ok(bundles)
}

/// The newest bundle that this request could join, if that has room.
pub fn with_room_for(db: &Connection, stored: &StoredRequest) -> Result<Option<Bundle>> {
    // The subquery takes the ids from an index, so that only the last few rows are read.
    let newest = "id IN (SELECT id FROM bundle WHERE thread = ?)
                  AND log IS ? AND is_outdated = ? AND model = ? ORDER BY id DESC LIMIT 1";
    let model = &stored.request.model;
    match load(
        db,
        newest,
        (stored.thread, stored.log, stored.is_outdated, model),
    ) {
        Ok(mut bundles) => Ok(bundles.pop_if(|bundle| bundle.requests.len() < CAPACITY)),
        // That is no reason to lose new requests too.
        Err(error) if error.is::<DamagedBundle>() => Ok(None),
        Err(error) => Err(error),
    }
}

fn read(row: &Row) -> Result<Bundle> {
    let (id, thread, log, revision, is_outdated, model) = row.try_into()?;
    let header = Header {
        thread,
        log,
        revision,
        is_outdated,
        model,
    };
    let bytes = row.get_ref(6)?.as_blob()?;
    let requests = packing::unpack(bytes, &header).context(DamagedBundle)?;
    Ok(Bundle { id, requests })
}

/// Makes a bundle of requests that can share one.
pub fn create(db: &Connection, requests: &[StoredRequest]) -> Result<BundleId> {
    write(db, None, requests)?;
    Ok(BundleId(db.last_insert_rowid()))
}

impl Bundle {
    /// Whether its row's `first` and `last` let a search by position find all its requests.
    pub fn has_right_bounds(&self, db: &Connection) -> Result<bool> {
        let positions = || self.requests.iter().map(|stored| stored.request.position);
        let sql = "SELECT first = ? AND last >= ? FROM bundle WHERE id = ?";
        let is_right = db.value(sql, (positions().min(), positions().max(), self.id))?;
        Ok(is_right == Some(true))
    }

    /// Deletes the row if no request is left.
    pub fn save(&self, db: &Connection) -> Result<()> {
        if self.requests.is_empty() {
            db.run("DELETE FROM bundle WHERE id = ?", [self.id])?;
            return Ok(());
        }
        write(db, Some(self.id), &self.requests)
    }
}

fn write(db: &Connection, id: Option<BundleId>, requests: &[StoredRequest]) -> Result<()> {
    let shared = &requests[0];
    let mut revision = shared.revision;
    let mut first = shared.request.position;
    // Bundles are picked by position and by time alike, so `last` bounds both.
    let mut last = shared.request.at;
    for stored in requests {
        let request = &stored.request;
        revision = revision.max(stored.revision);
        first = first.min(request.position);
        last = last.max(request.at).max(request.position.time());
    }
    let sql = "REPLACE INTO bundle
                   (id, thread, log, revision, is_outdated, model, first, last, requests)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let values = (
        id,
        shared.thread,
        shared.log,
        revision,
        shared.is_outdated,
        &shared.request.model,
        first,
        last,
        packing::pack(requests, revision)?,
    );
    db.run(sql, values)?;
    Ok(())
}
