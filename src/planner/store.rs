//! The `inquiry` table. Each round of questions is a row, and at most one row is pending.

use anyhow::{Result, ensure};

use super::Inquiry;
use crate::events::{Event, Journal};
use crate::store::{Json, Sql, Workspace};

const OVERTAKEN: &str = "another command has dealt with these questions meanwhile";

/// The row of one round of questions.
#[derive(Clone, Copy)]
pub struct InquiryId(i64);

pub fn pending(workspace: &Workspace) -> Result<Option<Inquiry>> {
    let sql = "SELECT id, body FROM inquiry WHERE pending";
    workspace.db().row(sql, [], |row| {
        let Json(mut inquiry): Json<Inquiry> = row.get("body")?;
        inquiry.id = Some(InquiryId(row.get("id")?));
        Ok(inquiry)
    })
}

/// Adds the pending row, and the event that tells of it.
pub fn insert(workspace: &Workspace, inquiry: &Inquiry, event: &Event) -> Result<InquiryId> {
    let db = workspace.db();
    db.write(|| {
        let sql = "INSERT INTO inquiry (pending, body) VALUES (1, ?)";
        db.run(sql, [Json(inquiry)])?;
        let id = InquiryId(db.last_insert_rowid());
        Journal::append(workspace, event)?;
        Ok(id)
    })
}

/// Rewrites the inquiry's row, which must still be pending, and adds the event that tells of it.
pub fn update(workspace: &Workspace, inquiry: &Inquiry, event: &Event) -> Result<()> {
    let db = workspace.db();
    db.write(|| {
        if let Some(InquiryId(id)) = inquiry.id {
            let sql = "UPDATE inquiry SET body = ? WHERE id = ? AND pending";
            let changed = db.run(sql, (Json(inquiry), id))?;
            ensure!(changed > 0, OVERTAKEN);
        }
        Journal::append(workspace, event)
    })
}

/// Closes that round and stores what follows it, in one transaction. A new goal has no id, and sets
/// aside whatever questions an older one left.
pub fn close<T>(
    workspace: &Workspace,
    id: Option<InquiryId>,
    store_what_follows: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let db = workspace.db();
    db.write(|| {
        if let Some(InquiryId(id)) = id {
            let sql = "UPDATE inquiry SET pending = 0 WHERE pending AND id = ?";
            let changed = db.run(sql, [id])?;
            ensure!(changed > 0, OVERTAKEN);
        } else {
            db.run("UPDATE inquiry SET pending = 0 WHERE pending", [])?;
        }
        store_what_follows()
    })
}
