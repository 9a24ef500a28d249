//! Accounts, less whatever would make cuer run a command or give away a key that it holds.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::json;

use super::{Call, Records};
use crate::accounts::{
    Account, AccountEdit, AccountRecord, Accounts, Auth, Engine, NewSecret, provider_names,
};
use crate::error::Failure;
use crate::meter::Meter;
use crate::units::{Limit, Usd};

/// All that the page may say about an account.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Form {
    name: String,
    provider: String,
    auth: Option<Auth>,
    model: Option<String>,
    base_url: Option<String>,
    secret: Option<String>,
    secret_env: Option<String>,
    daily_usd: Option<Limit<Usd>>,
    monthly_usd: Option<Limit<Usd>>,
    #[serde(default)]
    global: bool,
}

impl Form {
    fn require_harmless(&self, account: &Account) -> Result<()> {
        let fault = match (account.engine(), &self.secret_env) {
            (Engine::Command, _) => "an account that runs a command cannot be added from here",
            // Whoever answered there would get the agent's login, and choose its tool calls.
            (Engine::Agent(..), _) if self.base_url.is_some() => {
                "an agent's address cannot be set from here"
            }
            // It becomes an argument of the agent.
            _ if self
                .model
                .as_ref()
                .is_some_and(|model| model.starts_with('-')) =>
            {
                "a model's name cannot begin with -"
            }
            (_, Some(_)) if self.base_url.is_some() || !takes_variable(account) => {
                "from here, a variable's value can go only to the provider's own address"
            }
            (_, Some(name)) if !name.ends_with("_API_KEY") => {
                "from here, the variable's name must end in _API_KEY"
            }
            _ => return Ok(()),
        };
        bail!(Failure::refused(fault).hint("use `cuer add-account` in a terminal"))
    }
}

/// Anyone on the machine can listen at a provider's local address.
fn takes_variable(account: &Account) -> bool {
    matches!(account.engine(), Engine::Agent(..))
        || account.url().is_some_and(|url| url.starts_with("https:"))
}

/// People write keys into commands and arguments.
pub fn masked(mut accounts: Vec<AccountRecord>) -> Result<Records> {
    for account in &mut accounts {
        let commands = account
            .command
            .iter_mut()
            .chain(&mut account.secret_command);
        commands
            .chain(&mut account.agent_args)
            .for_each(|text| *text = "••••".into());
    }
    Records::of(accounts)
}

pub fn list(call: &Call) -> Result<Records> {
    let workspace = call.workspace_if_any()?;
    let book = Accounts {
        machine: &call.machine,
        workspace: workspace.as_ref(),
    };
    masked(book.list(book.all()?, &Meter::current(&call.machine)?)?)
}

pub fn add(call: &Call) -> Result<Records> {
    let form: Form = call.input()?;
    let account = Account {
        global: form.global,
        ..Account::new(&form.name, &form.provider)
    };
    form.require_harmless(&account)?;
    let Form {
        auth,
        model,
        base_url,
        secret,
        secret_env,
        daily_usd,
        monthly_usd,
        global,
        ..
    } = form;
    let secret = match (secret, secret_env) {
        (Some(_), Some(_)) => bail!(Failure::usage("give a key or a variable, not both")),
        (value, name) => value
            .map(NewSecret::Value)
            .or(name.map(|name| NewSecret::Variable {
                name,
                keychain: None,
            })),
    };
    let workspace = (!global).then(|| call.workspace()).transpose()?;
    let book = Accounts {
        machine: &call.machine,
        workspace: workspace.as_ref(),
    };
    let changes = AccountEdit {
        auth,
        model,
        base_url,
        daily_usd,
        monthly_usd,
        ..AccountEdit::default()
    };
    masked(book.list(
        vec![book.save(&account, &changes, secret)?],
        &Meter::open(&call.machine)?,
    )?)
}

/// What the form must ask for each provider.
pub fn providers(_: &Call) -> Result<Records> {
    let describe = |name| {
        let account = Account::new(name, name);
        (!matches!(account.engine(), Engine::Command)).then(|| {
            json!({
                "type": "provider", "name": name, "is_agent": account.can_work(), "base_url": account.url(),
                "needs_secret": account.needs(None).secret, "takes_variable": takes_variable(&account),
            })
        })
    };
    Records::of(provider_names().into_iter().filter_map(describe))
}
