//! An account, as it is stored.

use std::num::NonZeroU32;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::provider::{Auth, Engine, Provider};
use super::secret::SecretSource;
use crate::agents::Access;
use crate::random;
use crate::store::{Env, named_enum};
use crate::units::{Limit, Usd};
use crate::watchdog::{Budget, Threshold};

/// The name, and the provider, of the account that hands tasks to a person.
pub(super) const MANUAL: &str = "manual";

named_enum! {
    /// What an account can be used for.
    pub enum Capability {
        Planning = "planning",
        Execution = "execution",
    }
}

named_enum! {
    /// Whether an account may be used for one capability.
    pub enum Permission {
        Allow = "allow",
        /// Ask first; without a terminal, need --yes
        #[value(alias = "review", alias = "ask")]
        Confirm = "confirm",
        Deny = "deny",
    }
}

/// An agent, a command or a model API, with how it signs in and what it may do and spend.
///
/// Its JSON is what the stores hold. What is printed is an [`AccountRecord`](super::AccountRecord).
#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    /// Spend is charged to this, so a later account of the same name starts from nothing.
    pub id: String,
    pub name: String,
    pub provider: String,
    pub auth: Auth,
    pub model: Option<String>,
    pub base_url: Option<String>,
    /// What the `command` provider runs.
    pub command: Option<String>,
    #[serde(flatten)]
    pub source: SecretSource,
    pub enabled: bool,
    pub default: bool,
    /// It is in the machine's store, and not in a workspace's.
    pub global: bool,
    pub planning: Permission,
    pub execution: Permission,
    pub daily_usd: Limit<Usd>,
    pub monthly_usd: Limit<Usd>,
    pub access: Access,
    pub agent_args: Vec<String>,
    /// Its key may go over plain HTTP to another machine.
    pub allow_http: bool,
    pub auth_header: Option<String>,
    pub max_output_tokens: Option<NonZeroU32>,
}

/// What a new account of some provider must be given.
pub struct RequiredFields {
    pub command: bool,
    pub base_url: bool,
    pub model: bool,
    pub secret: bool,
}

impl Account {
    pub fn new(name: &str, provider: &str) -> Self {
        Self {
            id: random::id(),
            name: name.trim().to_owned(),
            provider: provider.to_owned(),
            auth: Auth::Login,
            model: None,
            base_url: None,
            command: None,
            source: SecretSource::default(),
            enabled: true,
            default: false,
            global: false,
            planning: Permission::Allow,
            execution: Permission::Allow,
            daily_usd: Limit::Off,
            monthly_usd: Limit::Off,
            access: Access::Edit,
            agent_args: Vec::new(),
            allow_http: false,
            auth_header: None,
            max_output_tokens: None,
        }
    }

    /// Stands in when none is registered, and spends nothing.
    pub(super) fn manual() -> Self {
        Self::new(MANUAL, MANUAL)
    }

    pub fn engine(&self) -> Engine {
        Provider::named(&self.provider).map_or(Engine::Manual, |provider| provider.engine)
    }

    /// Whether it can work on a task by itself. A model API can only answer.
    pub fn can_work(&self) -> bool {
        matches!(self.engine(), Engine::Agent(..) | Engine::Command)
    }

    /// Its own address or else its provider's, with no slash at the end.
    pub fn url(&self) -> Option<&str> {
        let usual = || Provider::named(&self.provider)?.base_url;
        let url = self.base_url.as_deref().or_else(usual)?;
        Some(url.trim_end_matches('/'))
    }

    /// What it must be given to sign in with `auth`, or else in its provider's usual way.
    pub fn needs(&self, auth: Option<Auth>) -> RequiredFields {
        let is_http = matches!(self.engine(), Engine::Http(_));
        let auth = auth.or_else(|| self.possible_auths().first().copied());
        RequiredFields {
            command: matches!(self.engine(), Engine::Command),
            base_url: is_http && self.url().is_none(),
            model: is_http,
            secret: auth.is_some_and(Auth::needs_secret),
        }
    }

    /// Fails if its secret cannot be had. Runs no command, since the workspace may be a stranger's.
    pub fn check_secret(&self, env: &Env) -> Result<()> {
        if self.source.secret_command.is_none() {
            self.source.fetch(env)?;
        }
        Ok(())
    }

    /// Its daily and monthly caps.
    pub fn budget(&self) -> Budget {
        let budget = Budget {
            account_id: self.id.clone(),
            ..Budget::default()
        };
        budget
            .limit(Threshold::DailyUsd, self.daily_usd.amount())
            .limit(Threshold::MonthlyUsd, self.monthly_usd.amount())
    }

    pub(super) fn permission(&self, capability: Capability) -> Permission {
        match capability {
            Capability::Planning => self.planning,
            Capability::Execution => self.execution,
        }
    }

    pub(super) fn possible_auths(&self) -> &'static [Auth] {
        Provider::named(&self.provider).map_or(&[], |provider| provider.auths)
    }
}
