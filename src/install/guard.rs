//! `install guard`: the hook of each agent that is found, and a timer or else cron.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};

use super::timer::Manager;
use super::{Action, Installed, Wanted, coverage, cron, hook};
use crate::agents::Agent;
use crate::store::{Env, Machine};
use crate::units::Time;
use crate::watchdog::{LastPass, Watchdog};

/// How long a timer gets to make its first pass.
const FIRST_PASS: Duration = Duration::from_secs(10);

/// What was done. One part that fails keeps no other from being set up.
#[derive(Default)]
pub struct GuardSetup {
    pub changes: Vec<Installed>,
    /// What the user should know of the parts that work.
    pub notes: Vec<&'static str>,
    pub failures: Vec<anyhow::Error>,
}

/// Each installed agent that has a hook, once for each environment that it is started in.
fn hooked_profiles(watchdog: &Watchdog) -> Vec<(&'static Agent, Env)> {
    let env = &watchdog.machine.env;
    let mut found = Vec::new();
    for agent in coverage::installed_agents(env).filter(|agent| agent.hook.is_some()) {
        let profiles = hook::profiles(agent, env, &watchdog.settings);
        found.extend(profiles.into_iter().map(|profile| (agent, profile)));
    }
    found
}

/// What `install` would write.
pub fn wanted(watchdog: &Watchdog) -> Result<Vec<Wanted>> {
    let env = &watchdog.machine.env;
    let mut files = Vec::new();
    for (agent, profile) in hooked_profiles(watchdog) {
        files.push(hook::wanted(agent, &profile, true)?);
    }
    let manager = Manager::native();
    match manager.check(env) {
        Ok(()) => files.extend(manager.wanted(env, Some(Manager::USUAL_PERIOD.0.as_secs()))?),
        Err(_) => files.push(Wanted::text(cron::TABLE.into(), Some(cron::line(env)?))),
    }
    Ok(files)
}

/// Sets up each part, and sees it run.
pub fn install(watchdog: &Watchdog) -> GuardSetup {
    let machine = watchdog.machine;
    let mut setup = GuardSetup::default();
    for (agent, profile) in hooked_profiles(watchdog) {
        if let Err(error) = setup.install_hook(agent, &profile) {
            setup
                .failures
                .push(error.context(format!("{} has no working hook", agent.title)));
        }
    }
    if let Err(no_timer) = setup.install_timer(machine)
        && let Err(no_cron) = setup.install_cron(machine)
    {
        setup.failures.push(anyhow!(
            "nothing runs the watchdog: no timer ({no_timer:#}), and no cron ({no_cron:#})"
        ));
    }
    setup
}

/// Takes away whichever parts are there.
pub fn remove(watchdog: &Watchdog) -> GuardSetup {
    let env = &watchdog.machine.env;
    let manager = Manager::native();
    // One that never ran cannot be switched off, and need not be.
    let _ = manager.switch(env, false);
    let mut steps = Vec::new();
    for (agent, profile) in hooked_profiles(watchdog) {
        steps.push(hook::wanted(agent, &profile, false).and_then(|file| file.apply()));
    }
    for file in manager.wanted(env, None).unwrap_or_default() {
        steps.push(file.apply());
    }
    if cron::is_installed() {
        steps.push(cron::set(None));
    }

    let mut setup = GuardSetup::default();
    for step in steps {
        match step {
            Ok(Installed {
                action: Action::Unchanged,
                ..
            }) => {}
            Ok(change) => setup.changes.push(change),
            Err(error) => setup.failures.push(error),
        }
    }
    setup
}

impl GuardSetup {
    fn install_hook(&mut self, agent: &Agent, env: &Env) -> Result<()> {
        self.changes.push(hook::wanted(agent, env, true)?.apply()?);
        hook::try_out(agent, env)
    }

    /// A timer that does not run is taken away again.
    fn install_timer(&mut self, machine: &Machine) -> Result<()> {
        let env = &machine.env;
        let manager = Manager::native();
        manager.check(env)?;
        let files = manager.wanted(env, Some(Manager::USUAL_PERIOD.0.as_secs()))?;
        let changes = files
            .iter()
            .map(Wanted::apply)
            .collect::<Result<Vec<_>>>()?;
        let started = see_a_pass(machine, || manager.switch(env, true));
        if started.is_err() {
            let _ = manager.switch(env, false);
            for file in manager.wanted(env, None)? {
                file.apply()?;
            }
            return started;
        }
        self.changes.extend(changes);
        self.notes.extend(manager.caveat());
        Ok(())
    }

    fn install_cron(&mut self, machine: &Machine) -> Result<()> {
        self.changes
            .push(cron::set(Some(&cron::line(&machine.env)?))?);
        see_a_pass(machine, || cron::try_out(&machine.env))
    }
}

/// Fails unless the watchdog makes a pass soon after `start`.
fn see_a_pass(machine: &Machine, start: impl FnOnce() -> Result<()>) -> Result<()> {
    let began = Time::now();
    start()?;
    let deadline = Instant::now() + FIRST_PASS;
    while LastPass::read(machine).at < Some(began) {
        if Instant::now() >= deadline {
            bail!("it made no pass within {} seconds", FIRST_PASS.as_secs());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
