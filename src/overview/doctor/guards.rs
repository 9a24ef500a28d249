//! Whether anything would stop a runaway. Files that are merely in place guard nothing, so this
//! judges by what has really run.

use anyhow::{Result, anyhow, ensure};

use super::checklist::CheckStatus::{Fail, Warn};
use super::checklist::Checklist;
use crate::agents::{self, Agent};
use crate::install::coverage::{self, Unguarded};
use crate::install::timer::Manager;
use crate::install::{cron, hook};
use crate::settings::Mode;
use crate::store::{Env, Machine};
use crate::watchdog::{LastPass, Watchdog};

const INSTALL: &str = "cuer install guard";

pub fn check(checks: &mut Checklist, watchdog: &Watchdog) {
    let env = &watchdog.machine.env;
    for agent in agents::ALL {
        if hook::is_installed(agent, env) {
            let working = require_working_hook(agent, env).map(|()| "installed");
            checks.add(format!("{} hook", agent.id), working, Warn, INSTALL);
        }
    }
    check_timer(checks, watchdog.machine);

    let severity = match watchdog.settings.mode {
        Mode::Enforce => Fail,
        Mode::Watch => Warn,
    };
    for Unguarded { agent, reason } in coverage::unguarded(watchdog) {
        let fault = anyhow!("{} is not guarded: {reason}", agent.title);
        checks.fault(format!("{} guard", agent.id), &fault, severity, INSTALL);
    }
}

fn require_working_hook(agent: &Agent, env: &Env) -> Result<()> {
    hook::working_command(agent, env)?;
    let wanted = hook::wanted(agent, env, true)?;
    let installed = std::fs::read(&wanted.path)?;
    ensure!(
        wanted.contents == Some(installed),
        "it works, but another release or another cuer installed it, or with other variables"
    );
    Ok(())
}

fn check_timer(checks: &mut Checklist, machine: &Machine) {
    let last_pass = LastPass::read(machine);
    let when = match last_pass.at {
        Some(at) => format!("the last pass was at {at}"),
        None => "the watchdog has never made a pass".into(),
    };
    if last_pass.is_recent() {
        return checks.pass("timer", when);
    }
    let manager = Manager::native();
    let mut fix = INSTALL.to_owned();
    let cause = if manager.is_installed(&machine.env) {
        if let Some(caveat) = manager.caveat() {
            fix += &format!("; {caveat}");
        }
        "it is installed but not running"
    } else if cron::is_installed() {
        "it is in your crontab but not running"
    } else {
        "nothing runs `cuer watch` by itself"
    };
    checks.fault("timer", &anyhow!("{cause}: {when}"), Warn, fix);
}
