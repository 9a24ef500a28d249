//! `usage`: spend over a period, in groups.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use foldhash::{HashMap, HashMapExt};
use jiff::ToSpan;
use serde::Serialize;

use super::jobs::{BOUND_THREADS, WHOLLY_BOUND};
use super::rollup::QUARTER_HOUR;
use super::spend::Slice;
use super::{Group, Meter, Query, Spend};
use crate::ids::SessionKey;
use crate::store::Sql;
use crate::text::join;
use crate::units::{Time, Zone};

/// The key of spend that belongs to no task, account or project.
const NONE: &str = "(none)";

#[derive(Serialize)]
#[serde(tag = "type", rename = "usage")]
pub struct UsageRecord {
    pub key: String,
    /// What the key is made of, a field each.
    #[serde(flatten)]
    pub parts: BTreeMap<&'static str, Part>,
    #[serde(flatten)]
    pub spend: Spend,
    #[serde(skip)]
    pub labels: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(untagged)]
pub enum Part {
    Number(usize),
    Text(Rc<str>),
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Whose some spend is.
#[derive(Clone, Default)]
struct Owner {
    session_id: i64,
    session: Rc<str>,
    agent: Rc<str>,
    project: Rc<str>,
    plan: Rc<str>,
    task: Rc<str>,
    account: Rc<str>,
    /// The query's filter leaves it out.
    is_excluded: bool,
}

/// Whose one thread's spend is.
struct Owners {
    key: SessionKey,
    usual: Owner,
    /// The jobs that had it for only a part of its life.
    for_a_time: Vec<(Range<Time>, Owner)>,
}

impl Owners {
    fn at(&self, time: Time) -> &Owner {
        let job = self
            .for_a_time
            .iter()
            .find(|(interval, _)| interval.contains(&time));
        job.map_or(&self.usual, |(_, owner)| owner)
    }
}

/// Adds spend to the group that it belongs in.
struct Grouper<'a> {
    meter: &'a Meter<'a>,
    query: &'a Query,
    /// By thread, if the query cares.
    owners: Option<HashMap<i64, Owners>>,
    anybody: Owner,
    /// Where each session's turns start.
    turns: HashMap<i64, Vec<Time>>,
    /// The last label made for each group. Rows come in time order, so it usually serves again.
    labels: HashMap<Group, (Range<Time>, Rc<str>)>,
    sums: HashMap<Vec<Part>, (Spend, Time)>,
    key: Vec<Part>,
}

impl Meter<'_> {
    /// Periods are in time order, sessions by their latest request, turns in order, and the rest by name.
    pub fn report(&self, query: &Query) -> Result<Vec<UsageRecord>> {
        let mut grouper = Grouper {
            meter: self,
            query,
            owners: None,
            anybody: Owner::default(),
            turns: HashMap::new(),
            labels: HashMap::new(),
            sums: HashMap::new(),
            key: Vec::new(),
        };
        self.machine.db().snapshot(|| {
            grouper.owners = query
                .needs_owners()
                .then(|| self.owners(query))
                .transpose()?;
            // Sums by the quarter hour serve, except where a turn or a job may begin within one.
            let by_turn = query.by.contains(&Group::Turn);
            let divided = grouper
                .owners
                .iter()
                .flatten()
                .filter(|(_, owners)| by_turn || !owners.for_a_time.is_empty());
            let threads: BTreeSet<i64> = divided.map(|(thread, _)| *thread).collect();
            if !by_turn {
                self.slices_during(&query.period, |slice| {
                    if threads.contains(&slice.thread) {
                        Ok(())
                    } else {
                        grouper.add(&slice)
                    }
                })?;
            }
            threads.into_iter().try_for_each(|thread| {
                self.requests_during(("thread = ?1", thread), &query.period, |slice| {
                    grouper.add(&slice)
                })
            })
        })?;
        let mut sums: Vec<_> = grouper.sums.into_iter().collect();
        let by_recency = query.by == [Group::Session];
        sums.sort_by_cached_key(|(parts, (_, latest))| {
            (
                by_recency.then_some(*latest),
                parts.iter().map(natural).collect::<Vec<_>>(),
            )
        });
        Ok(sums
            .into_iter()
            .map(|(parts, (spend, _))| usage(&query.by, parts, spend))
            .collect())
    }

    /// Of the threads that the query admits, and that spent anything in its period.
    fn owners(&self, query: &Query) -> Result<HashMap<i64, Owners>> {
        // From the beginning of time, finding out which did costs more than it saves.
        let spent = match query.period {
            Range {
                start: Time::MIN, ..
            } => "true".to_owned(),
            Range {
                start: Time(start),
                end: Time(end),
            } => {
                format!(
                    "thread.id IN (SELECT thread FROM rollup WHERE at > {start} - {QUARTER_HOUR} AND at < {end})"
                )
            }
        };
        let db = self.machine.db();
        let none = Rc::<str>::from(NONE);
        let text = |row: &rusqlite::Row, column| {
            let text = row
                .get_ref(column)
                .ok()
                .and_then(|value| value.as_str().ok());
            text.map_or_else(|| none.clone(), Rc::from)
        };
        let sql = format!(
            "SELECT thread.id, session.id, session.key, coalesce(session.cwd, thread.cwd)
             FROM thread JOIN thread session ON session.id = coalesce(thread.parent, thread.id) WHERE {spent}"
        );
        let threads = db.rows(&sql, [], |row| {
            let key: SessionKey = row.get(2)?;
            let project = text(row, 3);
            let usual = Owner {
                is_excluded: !query.filter.admits(&key, &project),
                session_id: row.get(1)?,
                session: key.as_str().into(),
                agent: key.agent().into(),
                project,
                plan: none.clone(),
                task: none.clone(),
                account: none.clone(),
            };
            Ok((
                row.get(0)?,
                Owners {
                    key,
                    usual,
                    for_a_time: Vec::new(),
                },
            ))
        })?;
        let mut threads: HashMap<i64, Owners> = threads.into_iter().collect();

        let sql = format!(
            "SELECT thread.id, {WHOLLY_BOUND}, since, until + 1, project, plan, task, account
             FROM {BOUND_THREADS} WHERE until >= ?"
        );
        let mut statement = db.prepare_cached(&sql)?;
        let mut bindings = statement.query([query.period.start])?;
        while let Some(row) = bindings.next()? {
            let Some(owners) = threads.get_mut(&row.get(0)?) else {
                continue;
            };
            let project = text(row, 4);
            let job = Owner {
                is_excluded: !query.filter.admits(&owners.key, &project),
                project,
                plan: text(row, 5),
                task: text(row, 6),
                account: text(row, 7),
                ..owners.usual.clone()
            };
            if row.get(1)? {
                owners.usual = job;
            } else {
                owners.for_a_time.push((row.get(2)?..row.get(3)?, job));
            }
        }
        threads.retain(|_, owners| !owners.usual.is_excluded || !owners.for_a_time.is_empty());
        Ok(threads)
    }
}

/// Puts T2 before T10.
fn natural(part: &Part) -> Part {
    match part {
        Part::Text(text) => text
            .strip_prefix('T')
            .and_then(|number| number.parse().ok())
            .map_or(part.clone(), Part::Number),
        Part::Number(_) => part.clone(),
    }
}

fn usage(by: &[Group], parts: Vec<Part>, spend: Spend) -> UsageRecord {
    let (mut parts, mut fields, mut labels) = (parts.into_iter(), BTreeMap::new(), Vec::new());
    for group in by {
        let names: &[&str] = match group {
            Group::Turn => &["session", "turn"],
            Group::Task => &["plan", "task"],
            _ => &[group.name()],
        };
        let values: Vec<_> = parts.by_ref().take(names.len()).collect();
        labels.push(if *group == Group::Task {
            values[1].to_string()
        } else {
            join(&values, "#")
        });
        fields.extend(
            names
                .iter()
                .copied()
                .zip(values)
                .filter(|_| *group != Group::Total),
        );
    }
    UsageRecord {
        key: labels.join(","),
        parts: fields,
        spend,
        labels,
    }
}

impl Grouper<'_> {
    fn add(&mut self, slice: &Slice) -> Result<()> {
        let owner = match &self.owners {
            Some(owners) => owners.get(&slice.thread).map(|owners| owners.at(slice.at)),
            None => Some(&self.anybody),
        };
        let Some(owner) = owner.filter(|owner| !owner.is_excluded) else {
            return Ok(());
        };
        self.key.clear();
        for &group in &self.query.by {
            let text = match group {
                Group::Session | Group::Turn => owner.session.clone(),
                Group::Task => owner.plan.clone(),
                Group::Project => owner.project.clone(),
                Group::Account => owner.account.clone(),
                Group::Agent => owner.agent.clone(),
                Group::Model => slice.model.into(),
                Group::Total => "total".into(),
                Group::Day | Group::Week | Group::Month => match self.labels.get(&group) {
                    Some((period, label)) if period.contains(&slice.at) => label.clone(),
                    _ => self
                        .labels
                        .entry(group)
                        .insert_entry(calendar(group, slice.at, &self.query.zone)?)
                        .get()
                        .1
                        .clone(),
                },
            };
            self.key.push(Part::Text(text));
            if group == Group::Task {
                self.key.push(Part::Text(owner.task.clone()));
            } else if group == Group::Turn {
                let starts = match self.turns.entry(owner.session_id) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(self.meter.turn_starts(owner.session_id)?),
                };
                self.key.push(Part::Number(
                    starts.partition_point(|start| *start <= slice.position),
                ));
            }
        }
        let (spend, latest) = match self.sums.get_mut(&self.key) {
            Some(sum) => sum,
            None => self.sums.entry(self.key.clone()).or_default(),
        };
        *spend += slice.spend;
        *latest = slice.at.max(*latest);
        Ok(())
    }
}

/// The label of the day, week or month that holds `at`, and the rest of that day. A week is named by its Monday.
fn calendar(group: Group, at: Time, zone: &Zone) -> Result<(Range<Time>, Rc<str>)> {
    let moment = at.in_zone(zone);
    let date = moment.date();
    let label = match group {
        Group::Month => date.strftime("%Y-%m").to_string(),
        Group::Week => date
            .checked_sub(date.weekday().to_monday_zero_offset().days())?
            .to_string(),
        _ => date.to_string(),
    };
    Ok((at..moment.end_of_day()?.timestamp().into(), label.into()))
}
