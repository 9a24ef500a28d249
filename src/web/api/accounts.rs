//! Accounts, less whatever would make cuer run a command or give away a key that it holds.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{Call, Records};
use crate::accounts::{
    Account, AccountEdit, AccountRecord, Accounts, Auth, Engine, NewSecret, provider_names,
};
use crate::error::Failure;
use crate::units::{Limit, Usd};

const MASK: &str = "••••";

pub fn list(call: &Call) -> Result<Records> {
    let workspace = call.workspace_if_any()?;
    let accounts = Accounts {
        machine: &call.machine,
        workspace: workspace.as_ref(),
    };
    masked(accounts.records()?)
}

/// People write keys into commands and arguments.
pub fn masked(mut accounts: Vec<AccountRecord>) -> Result<Records> {
    for account in &mut accounts {
        if let Some(command) = &mut account.command {
            *command = MASK.into();
        }
        if let Some(command) = &mut account.secret_command {
            *command = MASK.into();
        }
        account.agent_args.fill(MASK.into());
    }
    Records::of(accounts)
}

/// All that the page may say about an account.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AccountInput {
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

pub fn add(call: &Call) -> Result<Records> {
    let input: AccountInput = call.input()?;
    let mut account = Account::new(&input.name, &input.provider);
    account.global = input.global;
    if let Some(danger) = input.danger(&account) {
        bail!(Failure::refused(danger).hint("use `cuer add-account` in a terminal"));
    }
    let secret = match (input.secret, input.secret_env) {
        (Some(_), Some(_)) => bail!(Failure::usage("give a key or a variable, not both")),
        (Some(value), None) => Some(NewSecret::Value(value)),
        (None, Some(name)) => Some(NewSecret::Variable {
            name,
            keychain: None,
        }),
        (None, None) => None,
    };
    let edit = AccountEdit {
        auth: input.auth,
        model: input.model,
        base_url: input.base_url,
        daily_usd: input.daily_usd,
        monthly_usd: input.monthly_usd,
        ..AccountEdit::default()
    };
    let workspace = if input.global {
        None
    } else {
        Some(call.workspace()?)
    };
    let accounts = Accounts {
        machine: &call.machine,
        workspace: workspace.as_ref(),
    };
    let saved = accounts.save(&account, &edit, secret)?;
    masked(vec![accounts.record(saved)?])
}

impl AccountInput {
    /// Why such an account may only be added in a terminal.
    fn danger(&self, account: &Account) -> Option<&'static str> {
        match account.engine() {
            Engine::Command => {
                return Some("an account that runs a command cannot be added from here");
            }
            // Whoever answered there would get the agent's login, and choose its tool calls.
            Engine::Agent(..) if self.base_url.is_some() => {
                return Some("an agent's address cannot be set from here");
            }
            _ => {}
        }
        // It becomes an argument of the agent.
        if self
            .model
            .as_ref()
            .is_some_and(|model| model.starts_with('-'))
        {
            return Some("a model's name cannot begin with -");
        }
        let variable = self.secret_env.as_ref()?;
        if self.base_url.is_some() || !takes_variable(account) {
            return Some("from here, a variable's value can go only to the provider's own address");
        }
        if !variable.ends_with("_API_KEY") {
            return Some("from here, the variable's name must end in _API_KEY");
        }
        None
    }
}

/// Anyone on the machine can listen at a provider's local address.
fn takes_variable(account: &Account) -> bool {
    matches!(account.engine(), Engine::Agent(..))
        || account.url().is_some_and(|url| url.starts_with("https:"))
}

/// What the page's form must ask for one provider.
#[derive(Serialize)]
#[serde(tag = "type", rename = "provider")]
struct ProviderRecord {
    name: &'static str,
    is_agent: bool,
    base_url: Option<String>,
    needs_secret: bool,
    takes_variable: bool,
}

pub fn providers(_: &Call) -> Result<Records> {
    let mut records = Vec::new();
    for name in provider_names() {
        let account = Account::new(name, name);
        if matches!(account.engine(), Engine::Command) {
            continue;
        }
        records.push(ProviderRecord {
            name,
            is_agent: account.can_work(),
            base_url: account.url().map(str::to_owned),
            needs_secret: account.needs(None).secret,
            takes_variable: takes_variable(&account),
        });
    }
    Records::of(records)
}
