//! Which of the installed agents would not be stopped, whatever the mode says.

use std::fmt::{self, Display};

use serde::{Serialize, Serializer};
use serde_json::json;

use super::hook;
use crate::agents::{self, Agent};
use crate::settings::{Layer, Mode};
use crate::store::Env;
use crate::watchdog::{LastPass, Watchdog};

/// An installed agent that neither a hook nor a recent pass covers. In a record, it is the agent's
/// name.
pub struct Unguarded {
    pub agent: &'static Agent,
    pub reason: String,
}

impl Display for Unguarded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} is not guarded: {}; run `cuer install guard`",
            self.agent.title, self.reason
        )
    }
}

impl Serialize for Unguarded {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.agent.id.serialize(serializer)
    }
}

/// The agents that are on the PATH, or have been used.
pub fn installed_agents(env: &Env) -> impl Iterator<Item = &'static Agent> {
    let is_there = |agent: &&Agent| {
        env.has_program(agent.program)
            || hook::is_installed(agent, env)
            || (agent.logs.roots)(env).iter().any(|root| root.exists())
    };
    agents::ALL.into_iter().filter(is_there)
}

pub fn unguarded(watchdog: &Watchdog) -> Vec<Unguarded> {
    uncovered(watchdog, LastPass::read(watchdog.machine).is_recent())
}

/// Those that passes alone cannot stop.
pub fn lacking_hooks(watchdog: &Watchdog) -> Vec<Unguarded> {
    uncovered(watchdog, true)
}

fn uncovered(watchdog: &Watchdog, is_watched: bool) -> Vec<Unguarded> {
    const UNWATCHED: &str = "the watchdog has made no recent pass";
    let env = &watchdog.machine.env;
    let examine = |agent: &'static Agent| {
        if is_watched && !agent.needs_hook() {
            return None;
        }
        let profiles = hook::profiles(agent, env, &watchdog.settings);
        let lack = profiles
            .iter()
            .find_map(|env| hook::working_command(agent, env).err())?;
        let reason = match agent.hook {
            None => UNWATCHED.to_owned(),
            Some(_) if is_watched => format!("{lack}, and often cannot be stopped without one"),
            Some(_) => format!("{lack}, and {UNWATCHED}"),
        };
        Some(Unguarded { agent, reason })
    };
    installed_agents(env).filter_map(examine).collect()
}

/// Names each unguarded agent, if these changes to the settings turn on enforce mode.
pub fn warn_if_enforcing(watchdog: &Watchdog, changes: &Layer) {
    if changes.values.get("mode") == Some(&json!(Mode::Enforce)) {
        for unguarded in unguarded(watchdog) {
            watchdog.machine.env.warnings.warn(unguarded);
        }
    }
}
