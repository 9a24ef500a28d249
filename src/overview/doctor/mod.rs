//! Whether everything that cuer relies on is in order, and what to do where it is not.

mod checklist;
mod guards;
mod logs;

use std::path::Path;

use anyhow::{Result, ensure};

pub use checklist::{CheckRecord, CheckStatus};

use crate::accounts::{Account, Accounts, Engine, check_keychain};
use crate::meter::Meter;
use crate::settings::Config;
use crate::store::{Env, Machine, Workspace};
use crate::watchdog::Watchdog;
use CheckStatus::{Fail, Warn};
use checklist::Checklist;

const RESTORE: &str = "restore it from a backup of its whole directory, or salvage it with \
                       `sqlite3 FILE .recover`";

/// Makes every check that can be made: a failure skips only those that depend on it.
pub fn doctor(env: &Env, directory: &Path) -> Vec<CheckRecord> {
    let mut checks = Checklist::default();
    if let Some(machine) = checks.require("machine store", Machine::open(env)) {
        check_with_store(&mut checks, &machine, directory);
    }
    let keychain = check_keychain().map(|()| "it answers");
    let fix = "unlock it, or give accounts --secret-env or --secret-command";
    checks.add("keychain", keychain, Warn, fix);
    // The guards work even without the store.
    if let Some(machine) = checks.require("guards", Machine::open_for_guard(env))
        && let Some(watchdog) = checks.require("guards", Watchdog::open(&machine))
    {
        guards::check(&mut checks, &watchdog);
    }
    checks.into_records()
}

fn check_with_store(checks: &mut Checklist, machine: &Machine, directory: &Path) {
    let integrity = machine.check_integrity().map(|()| machine.dir.display());
    checks.add("machine store", integrity, Fail, RESTORE);
    let workspace = checks
        .require("workspace store", Workspace::find(directory))
        .flatten();
    if let Some(workspace) = &workspace {
        check_workspace(checks, machine, workspace);
    }

    // The watchdog would carry on with the last good settings, so the meter is asked first.
    let opened = Meter::open(machine).and_then(|_| Watchdog::open(machine));
    let Some(watchdog) = checks.require("configuration", opened) else {
        return;
    };
    let mode = watchdog.settings.mode;
    checks.pass("configuration", format!("valid; the mode is {mode}"));
    checks.require("sums", watchdog.meter.check_sums());
    let accounts = Accounts {
        machine,
        workspace: workspace.as_ref(),
    };
    let read = check_logs_and_accounts(checks, &watchdog, &accounts);
    checks.require("machine store", read);
    check_notifications(checks, &watchdog);
}

fn check_workspace(checks: &mut Checklist, machine: &Machine, workspace: &Workspace) {
    let integrity = workspace
        .check_integrity()
        .map(|()| workspace.dir.display());
    checks.add("workspace store", integrity, Fail, RESTORE);
    let trust = workspace
        .require_trust(machine)
        .map(|()| "you initialised it");
    checks.add("workspace trust", trust, Warn, "cuer init");
    let config = Config::at(&workspace.root, machine).map(|_| "valid");
    checks.add(
        "workspace configuration",
        config,
        Fail,
        "cuer config validate",
    );
}

fn check_logs_and_accounts(
    checks: &mut Checklist,
    watchdog: &Watchdog,
    accounts: &Accounts,
) -> Result<()> {
    logs::check(checks, watchdog)?;
    for account in accounts.all()?.iter().filter(|account| account.enabled) {
        let name = &account.name;
        let usable = require_usable(account, &accounts.machine.env).map(|()| &account.provider);
        let fix = format!("provide it, or: cuer update-account --name {name} --help");
        checks.add(format!("account {name}"), usable, Fail, fix);
    }
    Ok(())
}

fn require_usable(account: &Account, env: &Env) -> Result<()> {
    if let Engine::Agent(agent, _) = account.engine() {
        let program = agent.program;
        ensure!(env.has_program(program), "`{program}` is not on the PATH");
    }
    account.check_secret(env)
}

fn check_notifications(checks: &mut Checklist, watchdog: &Watchdog) {
    if !watchdog.settings.desktop_notifications {
        return checks.pass("notifications", "turned off");
    }
    let desktop = Watchdog::check_desktop().map(|()| "a service answers");
    let fix = "without a desktop: \
               cuer config set --notify-command CMD --desktop-notifications=false";
    checks.add("notifications", desktop, Warn, fix);
}
