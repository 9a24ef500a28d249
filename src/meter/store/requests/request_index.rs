//! Which bundle holds which request. The table is called `directory`.
//!
//! Ids are hashes, so a large write lands all over any index of them, and costs as much as that
//! index is large. This one has eight bytes for a request: the upper half of its id, its *prefix*,
//! above the id of its bundle. These slots are sorted, little-endian, and cut into rows that fit a
//! page.

use std::collections::BTreeSet;

use anyhow::Result;
use rusqlite::{Connection, Row};

use crate::agents::RequestId;
use crate::meter::store::ids::BundleId;
use crate::store::Sql;

/// As many slots as fit one of SQLite's pages of 4096 bytes.
const PAGE_CAPACITY: usize = 500;
const BUNDLE_BITS: i64 = u32::MAX as i64;

/// Says that a bundle holds a request whose id has a certain prefix.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Slot(i64);

impl Slot {
    fn new(request: RequestId, bundle: BundleId) -> Self {
        Self(request.0 & !BUNDLE_BITS | bundle.0)
    }

    fn prefix(self) -> i64 {
        prefix_of(RequestId(self.0))
    }

    fn bundle(self) -> BundleId {
        BundleId(self.0 & BUNDLE_BITS)
    }
}

fn prefix_of(request: RequestId) -> i64 {
    request.0 >> u32::BITS
}

/// The bundles that hold any of these requests, and now and then one whose request only has the
/// same prefix.
pub fn holders(
    db: &Connection,
    sorted: impl Iterator<Item = RequestId>,
) -> Result<BTreeSet<BundleId>> {
    let mut bundles = BTreeSet::new();
    let mut page = Page::empty(i64::MIN);
    for prefix in sorted.map(prefix_of) {
        if prefix > page.last {
            page = Page::load(db, prefix)?;
        }
        let (_, from_prefix) = split_before(&page.slots, prefix);
        let alike = from_prefix
            .iter()
            .take_while(|slot| slot.prefix() == prefix);
        bundles.extend(alike.map(|slot| slot.bundle()));
    }
    Ok(bundles)
}

/// The slots that a write adds to the index, and those that it removes first.
#[derive(Default)]
pub struct IndexDelta {
    added: Vec<Slot>,
    removed: Vec<Slot>,
}

impl IndexDelta {
    pub fn add(&mut self, request: RequestId, bundle: BundleId) {
        self.added.push(Slot::new(request, bundle));
    }

    pub fn remove(&mut self, request: RequestId, bundle: BundleId) {
        self.removed.push(Slot::new(request, bundle));
    }

    /// Writes each page that changes once.
    pub fn save(mut self, db: &Connection) -> Result<()> {
        self.added.sort_unstable();
        self.removed.sort_unstable();
        let mut added = &self.added[..];
        let mut removed = &self.removed[..];
        while let Some(next) = [added.first(), removed.first()].into_iter().flatten().min() {
            let mut page = Page::load(db, next.prefix())?;
            for slot in page.take_own(&mut removed) {
                if let Ok(place) = page.slots.binary_search(slot) {
                    page.slots.remove(place);
                }
            }
            let own = page.take_own(&mut added);
            page.slots.extend(own);
            // The stable sort sees two sorted runs, and merges them.
            page.slots.sort();
            save_page(db, page.last, &page.slots)?;
        }
        Ok(())
    }

    /// Whether the index has just the slots that this adds, each where a search would look.
    pub fn matches_table(mut self, db: &Connection) -> Result<bool> {
        self.added.sort_unstable();
        let mut expected = &self.added[..];
        let sql = "SELECT last, entries FROM directory ORDER BY last";
        for page in db.rows(sql, [], Page::read)? {
            if page.take_own(&mut expected) != page.slots {
                return Ok(false);
            }
        }
        Ok(expected.is_empty())
    }
}

pub fn clear(db: &Connection) -> Result<()> {
    db.run("DELETE FROM directory", [])?;
    Ok(())
}

/// One row of the index.
struct Page {
    /// The highest prefix that belongs here.
    last: i64,
    slots: Vec<Slot>,
}

impl Page {
    fn empty(last: i64) -> Self {
        let slots = Vec::new();
        Self { last, slots }
    }

    /// The page where this prefix belongs.
    fn load(db: &Connection, prefix: i64) -> Result<Self> {
        let sql = "SELECT last, entries FROM directory WHERE last >= ? ORDER BY last LIMIT 1";
        let page = db.row(sql, [prefix], Self::read)?;
        Ok(page.unwrap_or(Self::empty(i64::MAX)))
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let (slots, _) = row.get_ref(1)?.as_blob()?.as_chunks();
        let slot = |bytes: &[u8; 8]| Slot(i64::from_le_bytes(*bytes));
        Ok(Self {
            last: row.get(0)?,
            slots: slots.iter().map(slot).collect(),
        })
    }

    /// Takes from the front of sorted slots those that belong in no later page.
    fn take_own<'a>(&self, sorted: &mut &'a [Slot]) -> &'a [Slot] {
        let count = sorted.partition_point(|slot| slot.prefix() <= self.last);
        let (own, later) = sorted.split_at(count);
        *sorted = later;
        own
    }
}

/// The slots below a prefix, and the others.
fn split_before(slots: &[Slot], prefix: i64) -> (&[Slot], &[Slot]) {
    slots.split_at(slots.partition_point(|slot| slot.prefix() < prefix))
}

/// Halves a page that is too full, but never between slots with one prefix.
fn save_page(db: &Connection, last: i64, slots: &[Slot]) -> Result<()> {
    if slots.len() > PAGE_CAPACITY {
        let middle = slots[slots.len() / 2].prefix();
        let (lower, upper) = split_before(slots, middle);
        if !lower.is_empty() {
            save_page(db, middle - 1, lower)?;
            return save_page(db, last, upper);
        }
    }
    let bytes: Vec<_> = slots.iter().map(|slot| slot.0.to_le_bytes()).collect();
    let sql = "REPLACE INTO directory VALUES (?, ?)";
    db.run(sql, (last, bytes.as_flattened()))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_with_one_prefix_are_all_found_wherever_pages_are_cut() -> Result<()> {
        let db = crate::store::empty_machine_store();
        // Seven bundles to a prefix, on both sides of zero, and then more than a page holds.
        let id = |bundle: i64| RequestId((bundle.min(2100) / 7 - 150) << 32 | bundle);
        let mut all = IndexDelta::default();
        for bundle in 0..3000 {
            all.add(id(bundle), BundleId(bundle));
        }
        all.save(&db)?;
        let mut every_third = IndexDelta::default();
        for bundle in (0..3000).step_by(3) {
            every_third.remove(id(bundle), BundleId(bundle));
        }
        every_third.save(&db)?;

        for first in (0..=2100).step_by(7) {
            let end = if first < 2100 { first + 7 } else { 3000 };
            let left = (first..end).filter(|bundle| bundle % 3 > 0);
            let expected: BTreeSet<_> = left.map(BundleId).collect();
            assert_eq!(holders(&db, [id(first)].into_iter())?, expected);
        }
        Ok(())
    }
}
