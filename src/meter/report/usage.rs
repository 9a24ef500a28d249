//! `usage`: spend over a period, in groups.

use std::collections::{BTreeMap, BTreeSet, hash_map};
use std::fmt::{self, Display};
use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use foldhash::HashMap;
use jiff::ToSpan;
use jiff::civil::Date;
use rusqlite::Connection;
use serde::Serialize;

use super::line_items::LineItem;
use super::owners::{Owner, Owners};
use super::query::{GroupBy, Query};
use super::turns::Turns;
use crate::meter::Meter;
use crate::meter::prices::Spend;
use crate::meter::store::{ThreadId, Threads};
use crate::text::join;
use crate::units::Time;

/// One row of a report.
#[derive(Serialize)]
#[serde(tag = "type", rename = "usage")]
pub struct UsageRecord {
    pub key: String,
    /// What the key is made of, a field each.
    #[serde(flatten)]
    pub parts: BTreeMap<&'static str, KeyPart>,
    #[serde(flatten)]
    pub spend: Spend,
    /// What a table shows for each of the query's groups.
    #[serde(skip)]
    pub labels: Vec<String>,
}

/// One field of a row's key. Most groups have one, but a turn and a task have two.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(untagged)]
pub enum KeyPart {
    Number(usize),
    Text(Rc<str>),
}

impl KeyPart {
    /// What it sorts as, so that T2 comes before T10.
    fn sort_key(&self) -> Self {
        if let Self::Text(text) = self
            && let Some(Ok(number)) = text.strip_prefix('T').map(str::parse)
        {
            return Self::Number(number);
        }
        self.clone()
    }
}

impl Display for KeyPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl Meter<'_> {
    /// Periods are in time order, sessions by their latest request, turns in order, and the rest by
    /// name.
    pub fn report(&self, query: &Query) -> Result<Vec<UsageRecord>> {
        let mut rows: Vec<_> = self.snapshot(|| self.totals(query))?.into_iter().collect();
        let is_by_recency = query.by == [GroupBy::Session];
        rows.sort_by_cached_key(|(key, total)| {
            let names: Vec<_> = key.iter().map(KeyPart::sort_key).collect();
            (is_by_recency.then_some(total.latest), names)
        });
        let records = rows
            .into_iter()
            .map(|(key, total)| UsageRecord::new(&query.by, key, total.spend));
        Ok(records.collect())
    }

    fn totals(&self, query: &Query) -> Result<HashMap<Vec<KeyPart>, Total>> {
        let db = self.machine.db();
        let mut grouper = Grouper::new(&db, query);
        if !query.needs_owners() {
            let anybody = Owner::default();
            self.items_during(&query.period, |item| grouper.add(&item, &anybody))?;
            return Ok(grouper.totals);
        }

        let owners = Owners::load(&db, query)?;
        let mut add = |item: LineItem| match owners.at(item.thread, item.at) {
            Some(owner) => grouper.add(&item, owner),
            None => Ok(()),
        };
        // Sums by the quarter hour serve, except where a turn or a job may begin within one.
        let itemised: BTreeSet<ThreadId>;
        if query.by.contains(&GroupBy::Turn) {
            itemised = owners.threads().collect();
        } else {
            itemised = owners.shared_threads().collect();
            self.items_during(&query.period, |item| {
                if itemised.contains(&item.thread) {
                    return Ok(());
                }
                add(item)
            })?;
        }
        for thread in itemised {
            self.requests_during(Threads::One(thread), &query.period, &mut add)?;
        }
        Ok(grouper.totals)
    }
}

impl UsageRecord {
    fn new(by: &[GroupBy], key: Vec<KeyPart>, spend: Spend) -> Self {
        let mut key = key.into_iter();
        let mut parts = BTreeMap::new();
        let mut labels = Vec::new();
        for &group in by {
            let names = group.fields();
            let values: Vec<_> = key.by_ref().take(names.len()).collect();
            labels.push(match (group, &values[..]) {
                (GroupBy::Task, [_plan, task]) => task.to_string(),
                _ => join(&values, "#"),
            });
            if group != GroupBy::Total {
                parts.extend(names.into_iter().zip(values));
            }
        }
        Self {
            key: labels.join(","),
            parts,
            spend,
            labels,
        }
    }
}

/// What one row has gathered so far.
#[derive(Default)]
struct Total {
    spend: Spend,
    latest: Time,
}

/// Adds spend to the row that it belongs in.
struct Grouper<'a> {
    db: &'a Connection,
    query: &'a Query,
    turns: HashMap<ThreadId, Turns>,
    /// The last label made for each group. Items come in time order, so it usually serves again.
    dates: HashMap<GroupBy, DateLabel>,
    totals: HashMap<Vec<KeyPart>, Total>,
    /// The latest item's. It is kept only to spare an allocation for each.
    key: Vec<KeyPart>,
}

impl<'a> Grouper<'a> {
    fn new(db: &'a Connection, query: &'a Query) -> Self {
        Self {
            db,
            query,
            turns: HashMap::default(),
            dates: HashMap::default(),
            totals: HashMap::default(),
            key: Vec::new(),
        }
    }

    fn add(&mut self, item: &LineItem, owner: &Owner) -> Result<()> {
        self.key.clear();
        for &group in &self.query.by {
            self.extend_key(group, item, owner)?;
        }
        let total = match self.totals.get_mut(&self.key) {
            Some(total) => total,
            None => self.totals.entry(self.key.clone()).or_default(),
        };
        total.spend += item.spend;
        total.latest = total.latest.max(item.at);
        Ok(())
    }

    /// Adds the item's part for each of the group's [`GroupBy::fields`].
    fn extend_key(&mut self, group: GroupBy, item: &LineItem, owner: &Owner) -> Result<()> {
        let text = |text: &Rc<str>| KeyPart::Text(text.clone());
        let (first, second) = match group {
            GroupBy::Session => (text(&owner.session), None),
            GroupBy::Turn => (text(&owner.session), self.turn(item, owner)?),
            GroupBy::Task => (text(&owner.plan), Some(text(&owner.task))),
            GroupBy::Project => (text(&owner.project), None),
            GroupBy::Account => (text(&owner.account), None),
            GroupBy::Agent => (text(&owner.agent), None),
            GroupBy::Model => (KeyPart::Text(item.model.into()), None),
            GroupBy::Total => (KeyPart::Text("total".into()), None),
            GroupBy::Day => (self.date(group, item.at, day_of)?, None),
            GroupBy::Week => (self.date(group, item.at, week_of)?, None),
            GroupBy::Month => (self.date(group, item.at, month_of)?, None),
        };
        self.key.push(first);
        self.key.extend(second);
        Ok(())
    }

    /// The number of the item's turn, unless the item is a sum.
    fn turn(&mut self, item: &LineItem, owner: &Owner) -> Result<Option<KeyPart>> {
        let Some(position) = item.position else {
            return Ok(None);
        };
        let number = self.turns_of(owner.session_id)?.number_at(position);
        Ok(Some(KeyPart::Number(number)))
    }

    fn date(&mut self, group: GroupBy, at: Time, name: fn(Date) -> String) -> Result<KeyPart> {
        if let Some(last) = self.dates.get(&group)
            && last.good_for.contains(&at)
        {
            return Ok(last.part.clone());
        }
        let moment = at.in_zone(&self.query.zone);
        let part = KeyPart::Text(name(moment.date()).into());
        let label = DateLabel {
            part: part.clone(),
            good_for: at..moment.end_of_day()?.timestamp().into(),
        };
        self.dates.insert(group, label);
        Ok(part)
    }

    fn turns_of(&mut self, session: ThreadId) -> Result<&Turns> {
        Ok(match self.turns.entry(session) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(new) => new.insert(Turns::of(self.db, session)?),
        })
    }
}

/// The name of the day, week or month that holds some moment.
struct DateLabel {
    part: KeyPart,
    /// The rest of that moment's day.
    good_for: Range<Time>,
}

fn day_of(date: Date) -> String {
    date.to_string()
}

/// A week is named by its Monday.
fn week_of(date: Date) -> String {
    let since_monday = date.weekday().to_monday_zero_offset().days();
    date.saturating_sub(since_monday).to_string()
}

fn month_of(date: Date) -> String {
    date.strftime("%Y-%m").to_string()
}
