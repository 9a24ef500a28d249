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
    /// What a report has a row for.
    pub enum GroupBy {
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

impl GroupBy {
    /// The fields of a record that say which row of this group it is.
    pub(super) fn fields(self) -> Vec<&'static str> {
        match self {
            Self::Turn => vec!["session", "turn"],
            Self::Task => vec!["plan", "task"],
            _ => vec![self.name()],
        }
    }

    fn needs_owner(self) -> bool {
        match self {
            Self::Session | Self::Turn | Self::Agent => true,
            Self::Project | Self::Task | Self::Account => true,
            Self::Day | Self::Week | Self::Month | Self::Model | Self::Total => false,
        }
    }
}

/// A question for `Meter::report`.
pub struct Query {
    pub period: Range<Time>,
    pub by: Vec<GroupBy>,
    pub zone: Zone,
    pub filter: Filter,
}

impl Query {
    /// Whether it matters whose the spend is.
    pub(super) fn needs_owners(&self) -> bool {
        self.by.iter().any(|group| group.needs_owner()) || self.filter != Filter::default()
    }
}

/// Whose spend counts. The default is everybody's.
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
        let agents = self.agents.iter().map(|name| agent_id(name));
        let project = self.project.as_deref();
        let path = project.and_then(|project| project_path(project, directory, env));
        Ok(Self {
            agents: agents.collect::<Result<_>>()?,
            project: path.or(self.project),
            session: self.session,
        })
    }

    pub(super) fn admits(&self, session: &SessionKey, project: &str) -> bool {
        let project = Path::new(project);
        let is_its_agent = |wanted: &String| wanted == session.agent();
        let is_its_project =
            |wanted: &String| project.starts_with(wanted) || project.ends_with(wanted);
        let is_its_name = |wanted: &String| {
            let begins_so = |name: &str| name.to_lowercase().starts_with(&wanted.to_lowercase());
            begins_so(session.as_str()) || begins_so(session.id())
        };
        (self.agents.is_empty() || self.agents.iter().any(is_its_agent))
            && self.project.as_ref().is_none_or(is_its_project)
            && self.session.as_ref().is_none_or(is_its_name)
    }
}

fn agent_id(name: &str) -> Result<String> {
    if name == AgentId::OWN.0 {
        return Ok(name.to_owned());
    }
    let agent = agents::parse(name).map_err(Failure::usage)?;
    Ok(agent.id.to_string())
}

/// The whole path of a project, unless only the end of one was typed.
fn project_path(typed: &str, directory: &Path, env: &Env) -> Option<String> {
    let path = match typed.chars().next()? {
        '~' => env.expand(typed.as_ref())?,
        '.' | '/' => directory.join(typed),
        _ => return None,
    };
    let path = match path.canonicalize() {
        Ok(real) => real,
        Err(_) if typed.starts_with('.') => return None,
        // The logs outlive a project that was deleted.
        Err(_) => path,
    };
    Some(path.to_string_lossy().into_owned())
}
