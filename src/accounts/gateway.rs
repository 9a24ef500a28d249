//! The one gate before anything is spent: which account to use, and whether it may be used now.

use anyhow::{Result, bail};

use super::account::MANUAL;
use super::{Account, Accounts, Capability, Permission, Worker};
use crate::error::Failure;
use crate::meter::{Meter, RefreshScope};

/// Puts a question to the user, if there is one to ask, and says whether the answer was yes.
pub type Consent<'a> = &'a dyn Fn(&str) -> Result<bool>;

impl Accounts<'_> {
    /// The named account, or else the default, or else the oldest that may be used. So adding an
    /// account never moves work onto it, except from those that can only hand tasks to a person.
    pub fn resolve(&self, capability: Capability, name: Option<&str>) -> Result<Account> {
        let accounts = self.all()?;
        let account = match name {
            Some(MANUAL) if accounts.is_empty() => Account::manual(),
            Some(name) => self.named(name)?,
            None => preferred(accounts, capability).unwrap_or_else(Account::manual),
        };
        if let Some(reason) = account.why_forbidden(capability) {
            let message = format!("account `{}` {reason}", account.name);
            let hint = "see `cuer accounts` and `cuer update-account --help`";
            bail!(Failure::refused(message).hint(hint));
        }
        Ok(account)
    }

    /// Fails if the account has reached a cap, or needs a confirmation that the user does not give.
    pub fn check_allowed(
        &self,
        account: &Account,
        capability: Capability,
        meter: &Meter,
        consent: Consent,
    ) -> Result<()> {
        if !account.budget().limits.is_empty() {
            meter.refresh(&RefreshScope::Recent)?;
            account.check_caps(meter)?;
        }
        if account.permission(capability) == Permission::Confirm {
            let name = &account.name;
            let is_confirmed = consent(&format!("Use account `{name}` for {capability}?"))?;
            if !is_confirmed {
                let message = format!("account `{name}` needs confirmation for {capability}");
                bail!(Failure::refused(message).hint("confirm it with --yes"));
            }
        }
        Ok(())
    }

    /// Checks that the workspace is trusted and the account allowed, and fetches its secret.
    pub fn authorize(
        &self,
        account: Account,
        capability: Capability,
        meter: &Meter,
        consent: Consent,
    ) -> Result<Worker> {
        if let Some(workspace) = self.workspace {
            workspace.require_trust(self.machine)?;
        }
        self.check_allowed(&account, capability, meter, consent)?;
        Worker::new(account, &self.all()?, &self.machine.env)
    }
}

/// The first of the best.
fn preferred(accounts: Vec<Account>, capability: Capability) -> Option<Account> {
    accounts.into_iter().min_by_key(|account| {
        let is_forbidden = account.why_forbidden(capability).is_some();
        let needs_a_person = capability == Capability::Execution && !account.can_work();
        (is_forbidden, !account.default, needs_a_person)
    })
}

impl Account {
    /// Fails if it has reached its daily or monthly cap.
    pub fn check_caps(&self, meter: &Meter) -> Result<()> {
        let Some(breach) = self.budget().breach(meter)? else {
            return Ok(());
        };
        let name = &self.name;
        let flag = breach.threshold.flag();
        let hint = format!("wait, or raise the cap: cuer update-account --name {name} {flag} USD");
        bail!(Failure::refused(format!("account `{name}`: {breach}")).hint(hint))
    }

    fn why_forbidden(&self, capability: Capability) -> Option<String> {
        if !self.enabled {
            Some("is disabled".to_owned())
        } else if self.permission(capability) == Permission::Deny {
            Some(format!("is denied {capability}"))
        } else {
            None
        }
    }
}
