//! Noticing that a later OpenCode has moved its messages again, and left the old tables in place.
//!
//! That the file changes proves nothing, since an idle OpenCode writes too. The sign is that tables
//! which are not known here gain rows while the known messages stand still. Only row numbers and
//! times are read from them.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::database::{Database, LATE_WRITES_MS};
use crate::agents::Replies;
use crate::store::Sql;

/// The tables of OpenCode 1.19 and 2.2.
const KNOWN: &str = "account account_state blob blob_ref control_account credential data_migration \
    event event_sequence instruction_blob instruction_entry instruction_state job kv message \
    migration part permission project project_directory schedule session session_context_epoch \
    session_inbox session_input session_message session_part session_share session_v2 todo \
    workspace worktree __drizzle_migrations";

/// What the unknown tables weighed when a known message last changed.
#[derive(Default, Serialize, Deserialize)]
pub struct Bookmark(Option<u64>);

impl Bookmark {
    /// Takes the time of the latest known message, as it was before this read and as it is now.
    pub fn have_taken_over(
        &mut self,
        database: &Database,
        updated_before: i64,
        updated: i64,
    ) -> Result<bool> {
        let mut weight = 0;
        let mut weight_of_newer_tables = 0;
        for table in database.tables.iter().filter(|name| !is_known(name)) {
            let table_weight = rows(database, table).saturating_mul(weight_of_a_row(table));
            weight = table_weight.saturating_add(weight);
            let is_newer =
                last_created(database, table).is_some_and(|at| at > updated + LATE_WRITES_MS);
            if is_newer || updated == 0 {
                weight_of_newer_tables = table_weight.saturating_add(weight_of_newer_tables);
            }
        }
        let accounted_for = match self.0 {
            Some(known) if updated == updated_before => known,
            _ => weight - weight_of_newer_tables,
        };
        self.0 = Some(accounted_for);
        Ok(weight.saturating_sub(accounted_for) >= Replies::BLIND)
    }
}

fn is_known(table: &str) -> bool {
    table.starts_with("sqlite_") || KNOWN.split(' ').any(|known| known == table)
}

fn weight_of_a_row(table: &str) -> u64 {
    /// Twenty rows of any kind are more than a new setting or two.
    const ANY_ROW: u64 = Replies::BLIND / 20;
    let may_hold_replies = ["message", "usage", "turn", "step"]
        .iter()
        .any(|word| table.contains(word));
    if may_hold_replies {
        Replies::SUSPECT
    } else {
        ANY_ROW
    }
}

/// About how many rows it has. A table without rowids counts as empty.
fn rows(database: &Database, table: &str) -> u64 {
    of_last_row(database, table, "rowid").map_or(0, i64::unsigned_abs)
}

fn last_created(database: &Database, table: &str) -> Option<i64> {
    of_last_row(database, table, "time_created")
}

fn of_last_row(database: &Database, table: &str, column: &str) -> Option<i64> {
    let quoted = table.replace('"', "\"\"");
    let sql = format!("SELECT {column} FROM \"{quoted}\" ORDER BY rowid DESC LIMIT 1");
    database.db.value(&sql, []).ok()?
}
