//! Which bundle holds which request.
//!
//! Ids are hashes, so a large write lands all over any index of them, and costs as much as that index is large.
//! This one has eight bytes for a request: the upper half of its id, its fingerprint, above the id of its bundle.
//! They are sorted, little-endian, and cut into rows that fit a page.

use std::collections::BTreeSet;

use anyhow::Result;
use rusqlite::Connection;

use crate::agents::RequestId;
use crate::store::Sql;

const ROW_CAPACITY: usize = 500;
const BUNDLE_BITS: i64 = u32::MAX as i64;

fn fingerprint(id_or_entry: i64) -> i64 {
    id_or_entry >> 32
}

/// The bundles that hold any of these requests, and now and then one whose request only has the same fingerprint.
pub fn holders(db: &Connection, sorted: impl Iterator<Item = RequestId>) -> Result<BTreeSet<i64>> {
    let (mut row, mut bundles) = (
        Row {
            last: i64::MIN,
            entries: Vec::new(),
        },
        BTreeSet::new(),
    );
    for wanted in sorted.map(|id| fingerprint(id.0)) {
        if wanted > row.last {
            row = Row::with(db, wanted)?;
        }
        let alike = cut(&row.entries, wanted)
            .1
            .iter()
            .take_while(|entry| fingerprint(**entry) == wanted);
        bundles.extend(alike.map(|entry| entry & BUNDLE_BITS));
    }
    Ok(bundles)
}

/// Entries to be made, or else dropped.
#[derive(Default)]
pub struct Changes(Vec<(i64, bool)>);

impl Changes {
    pub fn note(&mut self, request: RequestId, bundle: i64, is_held: bool) {
        self.0.push((request.0 & !BUNDLE_BITS | bundle, is_held));
    }

    pub fn save(mut self, db: &Connection) -> Result<()> {
        self.0.sort_unstable();
        let mut rest = &self.0[..];
        while let Some(&(next, _)) = rest.first() {
            let mut row = Row::with(db, fingerprint(next))?;
            let changes;
            (changes, rest) =
                rest.split_at(rest.partition_point(|(entry, _)| fingerprint(*entry) <= row.last));
            for (entry, _) in changes.iter().filter(|(_, is_held)| !is_held) {
                let _ = row
                    .entries
                    .binary_search(entry)
                    .map(|index| row.entries.remove(index));
            }
            row.entries.extend(
                changes
                    .iter()
                    .filter(|(_, is_held)| *is_held)
                    .map(|(entry, _)| entry),
            );
            // The stable sort sees two sorted runs, and merges them.
            row.entries.sort();
            save(db, row.last, &row.entries)?;
        }
        Ok(())
    }
}

struct Row {
    /// The highest fingerprint that belongs here.
    last: i64,
    entries: Vec<i64>,
}

impl Row {
    fn with(db: &Connection, fingerprint: i64) -> Result<Self> {
        let sql = "SELECT last, entries FROM directory WHERE last >= ? ORDER BY last LIMIT 1";
        let row = db.row(sql, [fingerprint], |row| {
            let entries = row
                .get_ref(1)?
                .as_blob()?
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(i64::from_le_bytes);
            Ok(Self {
                last: row.get(0)?,
                entries: entries.collect(),
            })
        })?;
        Ok(row.unwrap_or(Self {
            last: i64::MAX,
            entries: Vec::new(),
        }))
    }
}

/// The entries below a fingerprint, and the others.
fn cut(entries: &[i64], at: i64) -> (&[i64], &[i64]) {
    entries.split_at(entries.partition_point(|entry| fingerprint(*entry) < at))
}

fn save(db: &Connection, last: i64, entries: &[i64]) -> Result<()> {
    if entries.len() > ROW_CAPACITY
        && let middle = fingerprint(entries[entries.len() / 2])
        && let (lower @ [_, ..], upper) = cut(entries, middle)
    {
        return save(db, middle - 1, lower).and_then(|()| save(db, last, upper));
    }
    let bytes: Vec<_> = entries.iter().map(|entry| entry.to_le_bytes()).collect();
    db.run(
        "REPLACE INTO directory VALUES (?, ?)",
        (last, bytes.as_flattened()),
    )
    .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_with_one_fingerprint_are_all_found_wherever_rows_are_cut() -> Result<()> {
        let db = Connection::open_in_memory()?;
        db.execute_batch("CREATE TABLE directory (last INTEGER PRIMARY KEY, entries BLOB)")?;
        // Seven bundles to a fingerprint, on both sides of zero, and then more than a row holds.
        let id = |bundle: i64| RequestId((bundle.min(2100) / 7 - 150) << 32 | bundle);
        for (step, is_held) in [(1, true), (3, false)] {
            let mut changes = Changes::default();
            (0..3000)
                .step_by(step)
                .for_each(|bundle| changes.note(id(bundle), bundle, is_held));
            changes.save(&db)?;
        }
        for bundle in (0..=2100).step_by(7) {
            let alike = bundle..if bundle < 2100 { bundle + 7 } else { 3000 };
            let expected: BTreeSet<_> = alike.filter(|bundle| bundle % 3 > 0).collect();
            assert_eq!(holders(&db, [id(bundle)].into_iter())?, expected);
        }
        Ok(())
    }
}
