//! The places where agents keep their logs: each agent's own, and those that the user adds.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::agents::{self, Agent, Folder};
use crate::error::Failure;
use crate::settings::Settings;
use crate::store::Env;
use crate::text::join;

/// One place where one agent keeps its logs.
pub struct LogRoot {
    pub agent: &'static Agent,
    pub root: PathBuf,
    pub folders: Vec<Folder>,
}

/// Every agent's roots, each once.
pub fn all(env: &Env, settings: &Settings) -> Result<Vec<LogRoot>> {
    let configured = configured(env, settings)?;
    let mut roots = Vec::<LogRoot>::new();
    for agent in agents::ALL {
        let added = configured
            .iter()
            .filter(|(owner, _)| owner.id == agent.id)
            .map(|(_, path)| path.clone());
        for path in (agent.logs.roots)(env).into_iter().chain(added) {
            let root = path.canonicalize().unwrap_or(path);
            let is_same = |known: &LogRoot| known.root == root && known.agent.id == agent.id;
            if !roots.iter().any(is_same) {
                roots.push(LogRoot {
                    agent,
                    folders: (agent.logs.folders)(&root),
                    root,
                });
            }
        }
    }
    Ok(roots)
}

fn configured(env: &Env, settings: &Settings) -> Result<Vec<(&'static Agent, PathBuf)>> {
    let mut configured = Vec::new();
    for (name, paths) in &settings.roots {
        let Some(agent) = agents::named(name) else {
            let known = join(agents::ALL.map(|agent| agent.id), ", ");
            let message = format!("roots.{name} in the configuration names no agent");
            bail!(Failure::new(message).hint(format!("use one of {known}")));
        };
        let expanded = paths.iter().filter_map(|path| env.expand(path));
        configured.extend(expanded.map(|path| (agent, path)));
    }
    Ok(configured)
}
