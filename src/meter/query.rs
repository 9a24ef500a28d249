//! What a report is asked: a period, its groups, and whose spend counts.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use crate::agents;
use crate::error::Failure;
use crate::ids::{AgentId, SessionKey};
use crate::store::{Env, named_enum};
use crate::units::{Time, Zone};

named_enum! {
    pub enum Group {
        Session = "session",
        Turn = "turn",
        Day = "day",
        Week = "week",
        Month = "month",
        Model = "model",
        Agent = "agent",
        Project = "project",
        Task = "task",
        Account = "account",
        Total = "total",
    }
}

pub struct Query {
    pub period: Range<Time>,
    pub by: Vec<Group>,
    pub zone: Zone,
    pub filter: Filter,
}

impl Query {
    pub(super) fn needs_owners(&self) -> bool {
        let is_impersonal = |group: &Group| {
            matches!(
                group,
                Group::Day | Group::Week | Group::Month | Group::Model | Group::Total
            )
        };
        !self.by.iter().all(is_impersonal) || self.filter != Filter::default()
    }
}

#[derive(Default, PartialEq)]
pub struct Filter {
    /// Only these agents
    pub agents: Vec<String>,
    /// Only this project: a directory, or the end of its path
    pub project: Option<String>,
    /// Only sessions whose key, or id, begins so
    pub session: Option<String>,
}

impl Filter {
    /// Spells what was typed in that directory as the store does.
    pub fn resolve(self, directory: &Path, env: &Env) -> Result<Self> {
        let agent = |name: &String| match name.as_str() {
            own if own == AgentId::OWN.0 => Ok(name.clone()),
            _ => agents::parse(name)
                .map(|agent| agent.id.to_string())
                .map_err(Failure::usage),
        };
        let real_path = |project: &str| {
            let path = match project.chars().next()? {
                '~' => env.expand(project.as_ref())?,
                '.' | '/' => directory.join(project),
                _ => return None,
            };
            // The logs outlive a project that was deleted.
            let path = path
                .canonicalize()
                .ok()
                .or(Some(path).filter(|_| !project.starts_with('.')))?;
            Some(path.to_string_lossy().into_owned())
        };
        Ok(Self {
            agents: self.agents.iter().map(agent).collect::<Result<_, _>>()?,
            project: self.project.as_deref().and_then(real_path).or(self.project),
            session: self.session,
        })
    }

    pub(super) fn admits(&self, session: &SessionKey, project: &str) -> bool {
        let project = Path::new(project);
        let is_named = |wanted: &String| {
            [session.as_str(), session.id()]
                .iter()
                .any(|name| name.to_lowercase().starts_with(&wanted.to_lowercase()))
        };
        (self.agents.is_empty() || self.agents.iter().any(|wanted| wanted == session.agent()))
            && self
                .project
                .as_ref()
                .is_none_or(|wanted| project.starts_with(wanted) || project.ends_with(wanted))
            && self.session.as_ref().is_none_or(is_named)
    }
}
