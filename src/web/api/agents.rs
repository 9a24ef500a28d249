//! The meter and the watchdog.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Call, Records, accounts, list_of};
use crate::error::Failure;
use crate::events::{EventKind, EventRecord, JournalCursor};
use crate::install::coverage;
use crate::meter::{self, Filter};
use crate::overview::{self, Overview, UsageOptions};
use crate::settings::{Declaration, Group, Layer};
use crate::store::Workspace;
use crate::units::{Period, When, Zone};
use crate::watchdog::{StatusFilter, Watchdog};

pub fn status(call: &Call) -> Result<Records> {
    let watchdog = Watchdog::current(&call.machine)?;
    let workspace = call.workspace_if_any()?;
    let overview = Overview::read(&watchdog, workspace.as_ref())?;
    accounts::masked(overview.accounts)?
        .and(overview.plan)?
        .and(overview.questions)?
        .and([overview.status])?
        .and(overview.alerts)?
        .and(overview.events)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SessionsInput {
    all: bool,
    state: Option<StatusFilter>,
}

pub fn sessions(call: &Call) -> Result<Records> {
    let input: SessionsInput = call.input()?;
    let watchdog = Watchdog::open(&call.machine)?;
    Records::of(watchdog.scan(input.all, input.state)?)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UsageInput {
    since: Option<When>,
    until: Option<When>,
    all: bool,
    by: String,
    timezone: Zone,
    agent: String,
    project: Option<String>,
    session: Option<String>,
}

pub fn usage(call: &Call) -> Result<Records> {
    let input: UsageInput = call.input()?;
    let options = UsageOptions {
        since: input.since,
        until: input.until,
        all: input.all,
        by: match input.by.as_str() {
            "" => vec![meter::GroupBy::Session],
            groups => list_of(groups)?,
        },
        zone: input.timezone,
        filter: Filter {
            agents: input
                .agent
                .split_terminator(',')
                .map(String::from)
                .collect(),
            project: input.project,
            session: input.session,
        },
    };
    Records::of(options.report(&call.machine, call.directory()?)?)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct EventsInput {
    since: Option<When>,
    limit: Option<u32>,
    /// Leaves out the workspace's events.
    ledger: bool,
}

pub fn events(call: &Call) -> Result<Records> {
    let input: EventsInput = call.input()?;
    let since = When::or_ever(input.since)?;
    let workspace = if input.ledger {
        None
    } else {
        call.workspace_if_any()?
    };
    let mut cursor = JournalCursor::default();
    Records::of(cursor.next(&call.machine, workspace.as_ref(), since, input.limit)?)
}

pub fn doctor(call: &Call) -> Result<Records> {
    Records::of(overview::doctor(&call.machine.env, call.directory()?))
}

/// The only settings that the page may see or set. The others include commands, which may hold a
/// key.
fn is_policy(key: &str) -> bool {
    Declaration::named(key).is_some_and(|setting| setting.group == Group::Policy)
}

pub fn policy(call: &Call) -> Result<Records> {
    policy_of(&Watchdog::open(&call.machine)?, call)
}

fn policy_of(watchdog: &Watchdog, call: &Call) -> Result<Records> {
    let root = Workspace::locate(call.directory()?);
    let settings = watchdog.config_in(root.as_deref()).explain()?;
    Records::of(settings.iter().filter(|setting| is_policy(&setting.key)))
}

#[derive(Deserialize)]
struct PolicyInput {
    #[serde(default)]
    global: bool,
    #[serde(flatten)]
    changes: Map<String, Value>,
}

pub fn set_policy(call: &Call) -> Result<Records> {
    let PolicyInput { global, changes } = call.input()?;
    if let Some(key) = changes.keys().find(|key| !is_policy(key)) {
        let refusal = Failure::refused(format!("`{key}` cannot be set from here"));
        bail!(refusal.hint("use `cuer config set` in a terminal"));
    }
    let directory = call.directory()?;
    let root = if global {
        None
    } else {
        Workspace::locate(directory)
    };
    let changes = Layer::of_flags(&changes)?;
    let watchdog = Watchdog::save_settings(&call.machine, &changes, root.as_deref())?;
    coverage::warn_if_enforcing(&watchdog, &changes);
    policy_of(&watchdog, call)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AckInput {
    session: String,
    extend: Option<Period>,
    reason: Option<String>,
}

pub fn ack(call: &Call) -> Result<Records> {
    let input: AckInput = call.input()?;
    let watchdog = Watchdog::open(&call.machine)?;
    let session = watchdog.find(&input.session)?;
    let period = input.extend.unwrap_or(Watchdog::USUAL_ACK);
    let events = watchdog.ack(&[session.key], period, input.reason.as_deref())?;
    Records::of(EventRecord::all(events, &call.machine)?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StopInput {
    session: String,
    #[serde(default)]
    dry_run: bool,
}

pub fn stop(call: &Call) -> Result<Records> {
    let input: StopInput = call.input()?;
    let watchdog = Watchdog::current(&call.machine)?;
    let session = watchdog.find(&input.session)?;
    let events = watchdog.stop(&session, input.dry_run)?;
    if let Some(refusal) = events
        .iter()
        .find(|event| event.kind == EventKind::SessionStopRefused)
    {
        bail!(Failure::refused(&refusal.message));
    }
    Records::of(EventRecord::all(events, &call.machine)?)
}
