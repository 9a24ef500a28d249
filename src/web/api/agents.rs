//! The meter and the watchdog.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Call, Records, accounts, list_of};
use crate::error::Failure;
use crate::events::{EventKind, EventRecord, JournalCursor};
use crate::meter::{Filter, Meter, Query, RefreshScope};
use crate::overview::{self, Overview};
use crate::settings::{Layer, Settings};
use crate::store::Workspace;
use crate::units::{Period, When, Zone};
use crate::watchdog::{StatusFilter, Watchdog};

pub fn status(call: &Call) -> Result<Records> {
    let Overview {
        status,
        accounts,
        plan,
        questions,
        alerts,
        events,
    } = Overview::read(
        &Watchdog::current(&call.machine)?,
        call.workspace_if_any()?.as_ref(),
    )?;
    accounts::masked(accounts)?
        .and(plan)?
        .and(questions)?
        .and([status])?
        .and(alerts)?
        .and(events)
}

pub fn sessions(call: &Call) -> Result<Records> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Input {
        all: bool,
        state: Option<StatusFilter>,
    }
    let Input { all, state } = call.input()?;
    Records::of(Watchdog::open(&call.machine)?.scan(all, state)?)
}

pub fn usage(call: &Call) -> Result<Records> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Input {
        since: Option<When>,
        until: Option<When>,
        all: bool,
        by: Option<String>,
        timezone: Zone,
        agent: String,
        project: Option<String>,
        session: Option<String>,
    }
    let Input {
        since,
        until,
        all,
        by,
        timezone: zone,
        agent,
        project,
        session,
    } = call.input()?;
    let by = list_of(
        by.as_deref()
            .filter(|by| !by.is_empty())
            .unwrap_or("session"),
    )?;
    let agents = agent.split_terminator(',').map(String::from).collect();
    let filter = Filter {
        agents,
        project,
        session,
    }
    .resolve(call.directory()?, &call.machine.env)?;
    let query = Query {
        period: When::period(since, until, all, &zone)?,
        by,
        zone,
        filter,
    };
    let meter = Meter::open(&call.machine)?;
    meter.refresh(&RefreshScope::All)?;
    Records::of(meter.report(&query)?)
}

pub fn events(call: &Call) -> Result<Records> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Input {
        since: Option<When>,
        limit: Option<u32>,
        /// Leaves out the workspace's events.
        #[serde(default)]
        ledger: bool,
    }
    let Input {
        since,
        limit,
        ledger,
    } = call.input()?;
    let since = When::or_ever(since)?;
    let workspace = if ledger {
        None
    } else {
        call.workspace_if_any()?
    };
    Records::of(JournalCursor::default().next(&call.machine, workspace.as_ref(), since, limit)?)
}

pub fn doctor(call: &Call) -> Result<Records> {
    Records::of(overview::doctor(&call.machine.env, call.directory()?))
}

/// Only the mode, the lines and the grace period: the other settings include commands, which may hold a key.
pub fn policy(call: &Call) -> Result<Records> {
    let config =
        Watchdog::open(&call.machine)?.config_in(Workspace::locate(call.directory()?).as_deref());
    let policy = Settings::default().policy()?;
    Records::of(
        config
            .explain()?
            .iter()
            .filter(|setting| policy.contains_key(&setting.key)),
    )
}

pub fn set_policy(call: &Call) -> Result<Records> {
    #[derive(Deserialize)]
    struct Input {
        #[serde(default)]
        global: bool,
        #[serde(flatten)]
        changes: Map<String, Value>,
    }
    let (Input { global, changes }, allowed) = (call.input()?, Settings::default().policy()?);
    for key in changes.keys() {
        let refusal = Failure::refused(format!("`{key}` cannot be set from here"));
        ensure!(
            allowed.contains_key(key),
            refusal.hint("use `cuer config set` in a terminal")
        );
    }
    let root = Workspace::locate(call.directory()?).filter(|_| !global);
    Layer::of_flags(&changes)?.save(&call.machine, root.as_deref())?;
    Watchdog::open(&call.machine)?.note_policies()?;
    policy(call)
}

pub fn ack(call: &Call) -> Result<Records> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Input {
        session: String,
        extend: Option<Period>,
        reason: Option<String>,
    }
    let (
        Input {
            session,
            extend,
            reason,
        },
        watchdog,
    ) = (call.input()?, Watchdog::open(&call.machine)?);
    let keys = [watchdog.find(&session)?.key];
    let events = watchdog.ack(
        &keys,
        extend.unwrap_or(Watchdog::USUAL_ACK),
        reason.as_deref(),
    )?;
    Records::of(EventRecord::all(events, &call.machine)?)
}

pub fn stop(call: &Call) -> Result<Records> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Input {
        session: String,
        #[serde(default)]
        dry_run: bool,
    }
    let (Input { session, dry_run }, watchdog) = (call.input()?, Watchdog::current(&call.machine)?);
    let events = watchdog.stop(&watchdog.find(&session)?, dry_run)?;
    if let Some(refusal) = events
        .iter()
        .find(|event| event.kind == EventKind::SessionStopRefused)
    {
        bail!(Failure::refused(&refusal.message));
    }
    Records::of(EventRecord::all(events, &call.machine)?)
}
