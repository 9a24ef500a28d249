//! An account, as it is printed.

use std::num::NonZeroU32;

use anyhow::Result;
use serde::Serialize;

use super::secret::SecretStore;
use super::{Account, Accounts, Auth, Capability, Permission};
use crate::agents::Access;
use crate::meter::{Charged, Meter, Spend};
use crate::units::{Limit, Time, Usd};

/// An account, with what it is used for and what it has spent. It never holds the secret.
#[derive(Serialize)]
#[serde(tag = "type", rename = "account")]
pub struct AccountRecord {
    pub id: String,
    pub name: String,
    pub provider: String,
    pub auth: Auth,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub command: Option<String>,
    /// Where the secret is kept.
    pub secret: Option<SecretStore>,
    pub hint: Option<String>,
    pub secret_env: Option<String>,
    pub secret_command: Option<String>,
    pub keychain_entry: Option<String>,
    pub enabled: bool,
    pub default: bool,
    pub global: bool,
    pub planning: Permission,
    pub execution: Permission,
    pub daily_usd: Limit<Usd>,
    pub monthly_usd: Limit<Usd>,
    pub access: Access,
    pub agent_args: Vec<String>,
    pub allow_http: bool,
    pub auth_header: Option<String>,
    pub max_output_tokens: Option<NonZeroU32>,
    /// The capabilities for which it is used when no account is named.
    pub gateway: Vec<Capability>,
    #[serde(flatten)]
    pub spend: Spend,
    pub today_usd: Option<Usd>,
    pub month_usd: Option<Usd>,
}

impl Accounts<'_> {
    /// A record for every account, with its spend up to now.
    pub fn records(&self) -> Result<Vec<AccountRecord>> {
        self.list(self.all()?, &Meter::current(self.machine)?)
    }

    /// The record of an account that was just changed. No log is read for it.
    pub fn record(&self, account: Account) -> Result<AccountRecord> {
        let mut records = self.list(vec![account], &Meter::open(self.machine)?)?;
        Ok(records.remove(0))
    }

    /// A record for each of these accounts.
    pub fn list(&self, accounts: Vec<Account>, meter: &Meter) -> Result<Vec<AccountRecord>> {
        let mut gateways = Vec::new();
        for capability in [Capability::Planning, Capability::Execution] {
            if let Ok(account) = self.resolve(capability, None) {
                gateways.push((capability, account.id));
            }
        }
        let record = |account: Account| {
            let served = gateways.iter().filter(|(_, id)| *id == account.id);
            let capabilities = served.map(|(capability, _)| *capability).collect();
            AccountRecord::new(account, capabilities, meter)
        };
        accounts.into_iter().map(record).collect()
    }
}

impl AccountRecord {
    fn new(account: Account, gateway: Vec<Capability>, meter: &Meter) -> Result<Self> {
        let now = Time::now();
        let id = &account.id;
        let spend_since = |since| meter.charged(&Charged::Account { id, since });
        Ok(Self {
            gateway,
            spend: spend_since(Time::MIN)?,
            today_usd: spend_since(now.start_of_day())?.cost(),
            month_usd: spend_since(now.start_of_month())?.cost(),
            id: account.id,
            name: account.name,
            provider: account.provider,
            auth: account.auth,
            model: account.model,
            base_url: account.base_url,
            command: account.command,
            secret: account.source.store,
            hint: account.source.hint,
            secret_env: account.source.secret_env,
            secret_command: account.source.secret_command,
            keychain_entry: account.source.keychain_entry,
            enabled: account.enabled,
            default: account.default,
            global: account.global,
            planning: account.planning,
            execution: account.execution,
            daily_usd: account.daily_usd,
            monthly_usd: account.monthly_usd,
            access: account.access,
            agent_args: account.agent_args,
            allow_http: account.allow_http,
            auth_header: account.auth_header,
            max_output_tokens: account.max_output_tokens,
        })
    }

    /// Where its secret is and how that ends, or else how it signs in.
    pub fn describe_secret(&self) -> String {
        match self.secret {
            Some(store) => format!("{store} {}", self.hint.as_deref().unwrap_or_default()),
            None => self.auth.to_string(),
        }
    }
}
