//! `install guard`: the hook of each agent that is found, and a timer or else cron.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};

use super::timer::Manager;
use super::{Action, Installed, Wanted, coverage, cron, hook};
use crate::agents::{self, Agent};
use crate::store::{Env, Machine};
use crate::units::Time;
use crate::watchdog::LastPass;

/// How long a timer gets to make its first pass.
const FIRST_PASS: Duration = Duration::from_secs(10);

/// What was done. One part that fails keeps no other from being set up.
#[derive(Default)]
pub struct Outcome {
    pub changes: Vec<Installed>,
    /// What the user should know of the parts that work.
    pub notes: Vec<&'static str>,
    pub failures: Vec<anyhow::Error>,
}

fn agents_with_hooks(env: &Env) -> impl Iterator<Item = &'static Agent> {
    coverage::installed_agents(env).filter(|agent| agent.hook.is_some())
}

/// What `install` would write.
pub fn wanted(env: &Env) -> Result<Vec<Wanted>> {
    let mut files = agents_with_hooks(env)
        .map(|agent| hook::wanted(agent, env, true))
        .collect::<Result<Vec<_>>>()?;
    let manager = Manager::native();
    match manager.check(env) {
        Ok(()) => files.extend(manager.wanted(env, Some(Manager::USUAL_PERIOD.0.as_secs()))?),
        Err(_) => files.push(Wanted::text(cron::TABLE.into(), Some(cron::line(env)?))),
    }
    Ok(files)
}

/// Sets up each part, and sees it run.
pub fn install(machine: &Machine) -> Outcome {
    let mut outcome = Outcome::default();
    for agent in agents_with_hooks(&machine.env) {
        if let Err(error) = outcome.install_hook(agent, &machine.env) {
            outcome
                .failures
                .push(error.context(format!("{} has no working hook", agent.title)));
        }
    }
    if let Err(no_timer) = outcome.install_timer(machine)
        && let Err(no_cron) = outcome.install_cron(machine)
    {
        outcome.failures.push(anyhow!(
            "nothing runs the watchdog: no timer ({no_timer:#}), and no cron ({no_cron:#})"
        ));
    }
    outcome
}

pub fn remove(env: &Env) -> Outcome {
    let manager = Manager::native();
    // One that never ran cannot be switched off, and need not be.
    let _ = manager.switch(env, false);
    let hooks = agents::ALL
        .into_iter()
        .filter(|agent| hook::is_installed(agent, env));
    let mut steps: Vec<_> = hooks
        .map(|agent| hook::wanted(agent, env, false)?.apply())
        .collect();
    steps.extend(
        manager
            .wanted(env, None)
            .into_iter()
            .flatten()
            .map(|file| file.apply()),
    );
    steps.extend(cron::is_installed().then(|| cron::set(None)));

    let mut outcome = Outcome::default();
    for step in steps {
        match step {
            Ok(Installed {
                action: Action::Unchanged,
                ..
            }) => {}
            Ok(change) => outcome.changes.push(change),
            Err(error) => outcome.failures.push(error),
        }
    }
    outcome
}

impl Outcome {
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
            manager
                .wanted(env, None)?
                .iter()
                .try_for_each(|file| file.apply().map(drop))?;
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
