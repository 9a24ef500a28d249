//! An account, and the rules that every stored one obeys.

use std::num::NonZeroU32;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use ureq::http::{HeaderName, Uri};

use super::provider::{Auth, Engine, Provider, is_loopback, provider_names};
use super::secret::Source;
use crate::agents::Access;
use crate::random;
use crate::store::{Env, named_enum};
use crate::text::join;
use crate::units::{Limit, Usd};
use crate::watchdog::{Budget, Threshold};

named_enum! {
    pub enum Capability {
        Planning = "planning",
        Execution = "execution",
    }
}

named_enum! {
    pub enum Effect {
        Allow = "allow",
        /// Ask first; without a terminal, need --yes
        #[value(alias = "review", alias = "ask")]
        Confirm = "confirm",
        Deny = "deny",
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub id: String,
    pub name: String,
    pub provider: String,
    pub auth: Auth,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub command: Option<String>,
    #[serde(flatten)]
    pub source: Source,
    pub enabled: bool,
    pub default: bool,
    pub global: bool,
    pub planning: Effect,
    pub execution: Effect,
    pub daily_usd: Limit<Usd>,
    pub monthly_usd: Limit<Usd>,
    pub access: Access,
    pub agent_args: Vec<String>,
    pub allow_http: bool,
    pub auth_header: Option<String>,
    pub max_output_tokens: Option<NonZeroU32>,
}

#[derive(Serialize)]
pub struct Needs {
    pub command: bool,
    pub base_url: bool,
    pub model: bool,
    pub secret: bool,
}

/// What `add-account` and `update-account` can set. Empty text unsets.
#[derive(Default, clap::Args, Serialize, Deserialize)]
pub struct Changes {
    /// How it signs in [default: what suits the provider]
    #[arg(long, alias = "auth-method")]
    pub auth: Option<Auth>,
    /// The model to use; an agent has a default of its own
    #[arg(long, alias = "default-model")]
    pub model: Option<String>,
    /// The address of the provider's API
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// For the `command` provider: what `sh -c` runs, with the prompt on stdin
    #[arg(long)]
    pub command: Option<String>,
    /// Whether it may plan [default: allow]
    #[arg(long, value_name = "EFFECT")]
    pub planning: Option<Effect>,
    /// Whether it may work on tasks [default: allow]
    #[arg(long, value_name = "EFFECT")]
    pub execution: Option<Effect>,
    /// The most it may spend in a calendar day, or `off`
    #[arg(long, value_name = "USD")]
    pub daily_usd: Option<Limit<Usd>>,
    /// The most it may spend in a calendar month, or `off`
    #[arg(long, value_name = "USD")]
    pub monthly_usd: Option<Limit<Usd>>,
    /// What its agent may do [default: edit]
    #[arg(long)]
    pub access: Option<Access>,
    /// A further argument for its agent; repeat for more
    #[arg(long = "agent-arg", value_name = "ARG", allow_hyphen_values = true)]
    pub agent_args: Option<Vec<String>>,
    /// Let its key go over plain HTTP to another machine
    #[arg(long, num_args = 0..=1, default_missing_value = "true", require_equals = true, value_name = "BOOL")]
    pub allow_http: Option<bool>,
    /// With `--auth custom`: the header that carries the secret [default: a bearer token]
    #[arg(long, value_name = "NAME")]
    pub auth_header: Option<String>,
    /// The longest reply to ask for when planning over HTTP
    #[arg(long, value_name = "N")]
    pub max_output_tokens: Option<NonZeroU32>,
    /// Use it when no --account is given
    #[arg(long, num_args = 0, default_missing_value = "true")]
    pub default: Option<bool>,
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
            source: Source::default(),
            enabled: true,
            default: false,
            global: false,
            planning: Effect::Allow,
            execution: Effect::Allow,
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
        Self::new("manual", "manual")
    }

    pub fn engine(&self) -> Engine {
        Provider::named(&self.provider).map_or(Engine::Manual, |provider| provider.engine)
    }

    pub fn can_work(&self) -> bool {
        matches!(self.engine(), Engine::Agent(..) | Engine::Command)
    }

    pub fn url(&self) -> Option<&str> {
        self.base_url
            .as_deref()
            .or_else(|| Provider::named(&self.provider)?.base_url)
            .map(|url| url.trim_end_matches('/'))
    }

    /// What a new account of its provider must be given.
    pub fn needs(&self, auth: Option<Auth>) -> Needs {
        let is_http = matches!(self.engine(), Engine::Http(_));
        let auth = auth.or_else(|| Provider::named(&self.provider)?.auths.first().copied());
        Needs {
            command: matches!(self.engine(), Engine::Command),
            base_url: is_http && self.url().is_none(),
            model: is_http,
            secret: auth.is_some_and(|auth| !auth.suits(false)),
        }
    }

    /// Where its secret is and how it ends, or else how it signs in.
    pub fn describe_secret(&self) -> String {
        let hint = self.source.hint.as_deref().unwrap_or_default();
        self.source
            .secret
            .map_or(self.auth.to_string(), |place| format!("{place} {hint}"))
    }

    /// Runs no command, since the workspace may be a stranger's.
    pub fn check_secret(&self, env: &Env) -> Result<()> {
        if self.source.secret_command.is_some() {
            Ok(())
        } else {
            self.source.fetch(env).map(drop)
        }
    }

    pub(super) fn effect(&self, capability: Capability) -> Effect {
        match capability {
            Capability::Planning => self.planning,
            Capability::Execution => self.execution,
        }
    }

    pub fn budget(&self) -> Budget {
        let budget = Budget {
            account_id: self.id.clone(),
            ..Budget::default()
        };
        budget
            .limit(Threshold::DailyUsd, self.daily_usd.amount())
            .limit(Threshold::MonthlyUsd, self.monthly_usd.amount())
    }

    pub(super) fn changed(&self, changes: &Changes) -> Result<Self> {
        let mut fields = serde_json::to_value(self)?;
        for (key, value) in serde_json::to_value(changes)?
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
        {
            fields[key] = if value == "" {
                serde_json::Value::Null
            } else {
                value.clone()
            };
        }
        let mut account: Self = serde_json::from_value(fields)?;
        account.agent_args.retain(|argument| !argument.is_empty());
        Ok(account)
    }

    /// Keeps its auth method if that suits, or else takes the provider's first that does.
    pub(super) fn infer_auth(&mut self, has_secret: bool) {
        let auths = Provider::named(&self.provider).map_or(&[][..], |provider| provider.auths);
        let suitable = auths.iter().filter(|auth| auth.suits(has_secret));
        self.auth = *suitable
            .min_by_key(|auth| **auth != self.auth)
            .or(auths.first())
            .unwrap_or(&self.auth);
    }

    pub(super) fn validate(&self, has_secret: bool) -> Result<()> {
        let Self {
            name,
            provider: kind,
            auth,
            ..
        } = self;
        let provider = Provider::named(kind)
            .with_context(|| format!("`{kind}` is not one of {}", join(provider_names(), ", ")))?;
        ensure!(
            !name.is_empty() && name.len() <= 64 && !name.contains(char::is_control),
            "a name is 1 to 64 printable characters"
        );
        ensure!(
            !name.eq_ignore_ascii_case("manual"),
            "`manual` is the name of the built-in gateway"
        );
        ensure!(
            provider.auths.contains(auth),
            "{kind} signs in with {}, not {auth}",
            join(provider.auths, " or ")
        );
        match has_secret {
            _ if auth.suits(has_secret) => {}
            true => bail!("auth {auth} takes no secret"),
            false => {
                bail!(
                    "auth {auth} needs a secret: give --secret-env, --secret-stdin or --secret-command"
                )
            }
        }
        let is_command = matches!(provider.engine, Engine::Command);
        ensure!(
            is_command == self.command.is_some(),
            "--command and the `command` provider go together"
        );
        ensure!(
            self.auth_header
                .as_ref()
                .is_none_or(|name| name.parse::<HeaderName>().is_ok()),
            "--auth-header is not a header name"
        );
        match provider.engine {
            Engine::Http(_) => ensure!(self.url().is_some(), "{kind} needs --base-url"),
            Engine::Agent(_, headless) if headless.payment.base_url_variable.is_some() => {}
            _ => ensure!(
                self.base_url.is_none(),
                "{kind} takes its address from its own configuration, not from --base-url"
            ),
        }
        if let Engine::Agent(_, headless) = provider.engine {
            let is_placed = !(headless.payment.key_variables)(self.model.as_deref()).is_empty()
                || self.source.secret_env.is_some();
            ensure!(
                is_placed || !has_secret,
                "to know whose key it is, {kind} needs --model PROVIDER/MODEL"
            );
        }
        let Some(url) = self.url() else { return Ok(()) };
        // It is not quoted back, in case it holds a password.
        let url = url.parse::<Uri>().ok().filter(|url| {
            matches!(url.scheme_str(), Some("http" | "https")) && url.host() > Some("")
        });
        let url = url.context("--base-url is not an http:// or https:// address")?;
        let has_extras = url.query().is_some()
            || url
                .authority()
                .is_some_and(|authority| authority.as_str().contains('@'));
        ensure!(
            !has_extras,
            "--base-url may hold neither a password nor a query"
        );
        let is_private = url.scheme_str() == Some("https") || is_loopback(&url) || self.allow_http;
        ensure!(
            is_private || *auth == Auth::LocalEndpoint || *auth == Auth::Custom && !has_secret,
            "the key would cross the network in plain HTTP; use https, or give --allow-http"
        );
        Ok(())
    }
}
