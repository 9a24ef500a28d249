//! The one gate before anything is spent.

use anyhow::{Result, bail};
use serde::Serialize;

use super::account::{Account, Capability, Effect};
use super::{Accounts, Worker};
use crate::error::Failure;
use crate::meter::{Charged, Meter, RefreshScope, Spend};
use crate::units::{Time, Usd};

/// Puts a question to the user, if there is one to ask.
pub type Consent<'a> = &'a dyn Fn(&str) -> Result<bool>;

#[derive(Serialize)]
#[serde(tag = "type", rename = "account")]
pub struct Listed {
    #[serde(flatten)]
    pub account: Account,
    /// The capabilities for which it is used when no account is named.
    pub gateway: Vec<Capability>,
    #[serde(flatten)]
    pub spend: Spend,
    pub today_usd: Option<Usd>,
    pub month_usd: Option<Usd>,
}

impl Accounts<'_> {
    /// The named account, or the default, or the oldest that may. Adding one never moves work onto it, except from
    /// accounts that can only hand tasks to a person.
    pub fn resolve(&self, capability: Capability, name: Option<&str>) -> Result<Account> {
        let accounts = self.all()?;
        let account = match name {
            _ if accounts.is_empty() && name.is_none_or(|name| name == "manual") => {
                Account::manual()
            }
            Some(name) => self.named(name)?,
            None => {
                let rank = |account: &Account| {
                    (
                        account.bar(capability).is_some(),
                        !account.default,
                        capability == Capability::Execution && !account.can_work(),
                    )
                };
                accounts
                    .into_iter()
                    .min_by_key(rank)
                    .unwrap_or_else(Account::manual)
            }
        };
        if let Some(bar) = account.bar(capability) {
            bail!(
                Failure::refused(format!("account `{}` {bar}", account.name))
                    .hint("see `cuer accounts` and `cuer update-account --help`")
            );
        }
        Ok(account)
    }

    /// Asks if the policy says so, and checks the caps.
    pub fn check_allowed(
        &self,
        account: &Account,
        capability: Capability,
        meter: &Meter,
        consent: Consent,
    ) -> Result<()> {
        let name = &account.name;
        if !account.budget().limits.is_empty() {
            meter.refresh(&RefreshScope::Recent)?;
            account.check_caps(meter)?;
        }
        if account.effect(capability) == Effect::Confirm
            && !consent(&format!("Use account `{name}` for {capability}?"))?
        {
            bail!(
                Failure::refused(format!(
                    "account `{name}` needs confirmation for {capability}"
                ))
                .hint("confirm it with --yes")
            );
        }
        Ok(())
    }

    /// Admits the account, and fetches its secret.
    pub fn authorize(
        &self,
        account: Account,
        capability: Capability,
        meter: &Meter,
        consent: Consent,
    ) -> Result<Worker> {
        self.workspace
            .map_or(Ok(()), |workspace| workspace.require_trust(self.machine))?;
        self.check_allowed(&account, capability, meter, consent)?;
        Worker::new(account, &self.all()?, &self.machine.env)
    }

    pub fn list(&self, accounts: Vec<Account>, meter: &Meter) -> Result<Vec<Listed>> {
        let gateways = [Capability::Planning, Capability::Execution]
            .map(|capability| (capability, self.resolve(capability, None).ok()));
        let now = Time::now();
        let listed = |account: Account| {
            let since = |since| {
                meter.charged(&Charged::Account {
                    id: &account.id,
                    since,
                })
            };
            let serves = gateways.iter().filter(|(_, gateway)| {
                gateway
                    .as_ref()
                    .is_some_and(|gateway| gateway.id == account.id)
            });
            Ok(Listed {
                gateway: serves.map(|(capability, _)| *capability).collect(),
                spend: since(Time::MIN)?,
                today_usd: since(now.start_of_day())?.cost(),
                month_usd: since(now.start_of_month())?.cost(),
                account,
            })
        };
        accounts.into_iter().map(listed).collect()
    }
}

impl Account {
    fn bar(&self, capability: Capability) -> Option<String> {
        let denied =
            (self.effect(capability) == Effect::Deny).then(|| format!("is denied {capability}"));
        (!self.enabled).then(|| "is disabled".to_owned()).or(denied)
    }

    pub fn check_caps(&self, meter: &Meter) -> Result<()> {
        let Some(breach) = self.budget().breach(meter)? else {
            return Ok(());
        };
        let hint = format!(
            "wait, or raise the cap: cuer update-account --name {} {} USD",
            self.name,
            breach.threshold.flag()
        );
        bail!(Failure::refused(format!("account `{}`: {breach}", self.name)).hint(hint))
    }
}
