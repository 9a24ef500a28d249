//! Whether everything that cuer relies on is in order, and what to do where it is not.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use rusqlite::Connection;
use serde::Serialize;

use crate::accounts::{Accounts, Engine, check_keychain};
use crate::agents;
use crate::error::Failure;
use crate::install::coverage::{self, Unguarded};
use crate::install::{cron, hook, timer::Manager};
use crate::meter::{Meter, RefreshScope};
use crate::settings::{Config, Mode};
use crate::store::{Env, Machine, Sql, Workspace, named_enum};
use crate::text::{join, plural};
use crate::units::Time;
use crate::watchdog::{LastPass, Watchdog};

named_enum! {
    pub enum Health {
        Ok = "ok",
        Warn = "warn",
        Fail = "fail",
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "check")]
pub struct Check {
    pub name: String,
    pub status: Health,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    /// A failure's own hint is the better fix.
    fn add(
        &mut self,
        name: impl Display,
        outcome: Result<impl Display>,
        otherwise: Health,
        fix: impl Display,
    ) {
        let (status, detail, fix) = match outcome {
            Ok(detail) => (Health::Ok, detail.to_string(), None),
            Err(error) => (
                otherwise,
                format!("{error:#}"),
                Failure::hint_for(&error).or(Some(fix.to_string())),
            ),
        };
        self.0.push(Check {
            name: name.to_string(),
            status,
            detail,
            fix,
        });
    }

    /// Adds a check only if it fails.
    fn need<T>(&mut self, name: &str, outcome: Result<T>) -> Option<T> {
        outcome
            .map_err(|error| {
                self.add(
                    name,
                    Err::<&str, _>(error),
                    Health::Fail,
                    "correct that, and run `cuer doctor` again",
                )
            })
            .ok()
    }
}

pub fn doctor(env: &Env, directory: &Path) -> Vec<Check> {
    let mut checks = Checks::default();
    if let Some(machine) = checks.need("machine store", Machine::open(env)) {
        checks.add(
            "machine store",
            examine(&machine.db(), &machine.dir),
            Health::Fail,
            RESTORE,
        );
        let workspace = checks
            .need("workspace store", Workspace::find(directory))
            .flatten();
        if let Some(workspace) = &workspace {
            checks.add(
                "workspace store",
                examine(&workspace.db, &workspace.dir),
                Health::Fail,
                RESTORE,
            );
            checks.add(
                "workspace trust",
                workspace
                    .require_trust(&machine)
                    .map(|()| "you initialised it"),
                Health::Warn,
                "cuer init",
            );
            let config = Config::at(&workspace.root, &machine);
            checks.add(
                "workspace configuration",
                config.map(|_| "valid"),
                Health::Fail,
                "cuer config validate",
            );
        }
        // The watchdog would carry on with the last good settings, so the meter is asked.
        if let Some(watchdog) = checks.need(
            "configuration",
            Meter::open(&machine).and_then(|_| Watchdog::open(&machine)),
        ) {
            checks.add(
                "configuration",
                Ok(format!("valid; the mode is {}", watchdog.settings.mode)),
                Health::Fail,
                "",
            );
            let examined = logs(&mut checks, &watchdog).and_then(|()| {
                accounts(
                    &mut checks,
                    Accounts {
                        machine: &machine,
                        workspace: workspace.as_ref(),
                    },
                )
            });
            checks.need("machine store", examined);
            let desktop = if watchdog.settings.desktop_notifications {
                Watchdog::check_desktop().map(|()| "a service answers")
            } else {
                Ok("turned off")
            };
            checks.add(
                "notifications",
                desktop,
                Health::Warn,
                "without a desktop: cuer config set --notify-command CMD --desktop-notifications=false",
            );
        }
    }
    checks.add(
        "keychain",
        check_keychain().map(|()| "it answers"),
        Health::Warn,
        "unlock it, or give accounts --secret-env or --secret-command",
    );
    if let Some(machine) = checks.need("guards", Machine::open_for_guard(env)) {
        guards(&mut checks, &machine);
    }
    checks.0
}

/// Judges by what has really run, and would: files that are merely in place guard nothing.
fn guards(checks: &mut Checks, machine: &Machine) {
    const INSTALL: &str = "cuer install guard";
    let env = &machine.env;
    let Some(watchdog) = checks.need("guards", Watchdog::open(machine)) else {
        return;
    };
    let is_enforcing = watchdog.settings.mode == Mode::Enforce;
    let severity = if is_enforcing {
        Health::Fail
    } else {
        Health::Warn
    };

    for agent in agents::ALL
        .into_iter()
        .filter(|agent| hook::is_installed(agent, env))
    {
        let examine = || {
            hook::working_command(agent, env)?;
            let wanted = hook::wanted(agent, env, true)?;
            let is_current = wanted.contents == Some(std::fs::read(&wanted.path)?);
            ensure!(
                is_current,
                "it works, but another release or another cuer installed it, or with other variables"
            );
            Ok("installed")
        };
        checks.add(
            format!("{} hook", agent.id),
            examine(),
            Health::Warn,
            INSTALL,
        );
    }

    let last = LastPass::read(machine);
    let when = last
        .at
        .map_or("the watchdog has never made a pass".to_owned(), |at| {
            format!("the last pass was at {at}")
        });
    let manager = Manager::native();
    let (outcome, fix) = if last.is_recent() {
        (Ok(when), String::new())
    } else if manager.is_installed(env) {
        let fix = join([INSTALL].into_iter().chain(manager.caveat()), "; ");
        (Err(anyhow!("it is installed but not running: {when}")), fix)
    } else if cron::is_installed() {
        (
            Err(anyhow!("it is in your crontab but not running: {when}")),
            INSTALL.to_owned(),
        )
    } else {
        (
            Err(anyhow!("nothing runs `cuer watch` by itself: {when}")),
            INSTALL.to_owned(),
        )
    };
    checks.add("timer", outcome, Health::Warn, fix);

    for Unguarded { agent, reason } in coverage::unguarded(&watchdog) {
        let lack = anyhow!("{} is not guarded: {reason}", agent.title);
        checks.add(
            format!("{} guard", agent.id),
            Err::<&str, _>(lack),
            severity,
            INSTALL,
        );
    }
}

const RESTORE: &str =
    "restore it from a backup of its whole directory, or salvage it with `sqlite3 FILE .recover`";

fn examine(db: &Connection, directory: &Path) -> Result<String> {
    let verdict: String = db.value("PRAGMA quick_check(1)", [])?.unwrap_or_default();
    ensure!(
        verdict == "ok",
        "the store in {} is damaged: {verdict}",
        directory.display()
    );
    db.write(|| Ok(directory.display().to_string()))
}

fn logs(checks: &mut Checks, watchdog: &Watchdog) -> Result<()> {
    let meter = &watchdog.meter;
    meter.refresh(&RefreshScope::All)?;
    let blind = meter.blind_logs(Time::MIN)?;
    for source in &meter.roots {
        let (agent, root) = (source.agent.id.0, &source.root);
        let roots = watchdog
            .settings
            .roots
            .iter()
            .filter(|(key, _)| agents::named(key).is_some_and(|named| named.id.0 == agent));
        let mut configured = roots
            .flat_map(|(_, paths)| paths)
            .filter_map(|path| watchdog.machine.env.expand(path));
        let is_configured = configured.any(|path| path == *root);
        let outcome = || {
            if !root.exists() {
                ensure!(!is_configured, "{} does not exist", root.display());
                return Ok(format!("none in {}", root.display()));
            }
            source
                .folders
                .iter()
                .filter(|folder| folder.path.is_dir())
                .try_for_each(|folder| folder.path.read_dir().map(drop))?;
            let blind: Vec<_> = blind
                .iter()
                .filter(|log| log.agent == agent && log.path.starts_with(root))
                .collect();
            blind.last().map_or(Ok(root.display().to_string()), |log| {
                Err(anyhow::anyhow!(
                    "{} not metered, such as {}: {}",
                    plural(blind.len(), "log"),
                    log.path.display(),
                    log.reason
                ))
            })
        };
        checks.add(
            format!("{agent} logs"),
            outcome(),
            Health::Fail,
            "check the path and its permissions; for a new log format, upgrade cuer",
        );
    }
    Ok(())
}

fn accounts(checks: &mut Checks, book: Accounts) -> Result<()> {
    for account in book.all()?.into_iter().filter(|account| account.enabled) {
        let outcome = || {
            if let Engine::Agent(agent, _) = account.engine() {
                ensure!(
                    book.machine.env.has_program(agent.program),
                    "`{}` is not on the PATH",
                    agent.program
                );
            }
            account
                .check_secret(&book.machine.env)
                .map(|()| &account.provider)
        };
        checks.add(
            format!("account {}", account.name),
            outcome(),
            Health::Fail,
            format!(
                "provide it, or: cuer update-account --name {} --help",
                account.name
            ),
        );
    }
    Ok(())
}
