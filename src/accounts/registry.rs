//! Storing accounts. The machine's store and each workspace's have an `account` table.

use std::rc::Rc;

use anyhow::{Context, Result, bail};
use rusqlite::Connection;

use super::secret::NewSecret;
use super::validation::validate;
use super::{Account, AccountEdit};
use crate::error::Failure;
use crate::store::{Json, Machine, Sql, Workspace};

/// The accounts that can be used from here: the workspace's, then the global ones.
#[derive(Clone, Copy)]
pub struct Accounts<'a> {
    pub machine: &'a Machine,
    pub workspace: Option<&'a Workspace>,
}

impl Accounts<'_> {
    /// Oldest first within each store.
    pub fn all(&self) -> Result<Vec<Account>> {
        let mut accounts = match self.workspace {
            Some(_) => self.stored(false)?,
            None => Vec::new(),
        };
        accounts.extend(self.stored(true)?);
        Ok(accounts)
    }

    /// By its name or its id, in either case.
    pub fn named(&self, name: &str) -> Result<Account> {
        let found = self.all()?.into_iter().find(|account| {
            account.name.eq_ignore_ascii_case(name) || account.id.eq_ignore_ascii_case(name)
        });
        let Some(account) = found else {
            let message = format!("there is no account named `{name}`");
            bail!(Failure::new(message).hint("list them: cuer accounts"));
        };
        Ok(account)
    }

    /// Stores a new account, or changes one that is stored.
    pub fn save(
        &self,
        before: &Account,
        edit: &AccountEdit,
        secret: Option<NewSecret>,
    ) -> Result<Account> {
        let mut account = edit.applied_to(before, secret.as_ref());
        let has_secret = secret.is_some() || account.source.is_set();
        validate(&account, has_secret).map_err(Failure::usage)?;
        if let Some(secret) = secret {
            account.source = secret.keep(&self.machine.env)?;
        }
        let stored = self.store(&account);
        if account.source.keychain_entry != before.source.keychain_entry {
            let superseded = if stored.is_ok() { before } else { &account };
            self.erase_secret(superseded);
        }
        stored?;
        Ok(account)
    }

    /// Forgets the account and its secret.
    pub fn remove(&self, account: &Account) -> Result<()> {
        let db = self.db(account.global)?;
        db.run("DELETE FROM account WHERE name = ?", [&account.name])?;
        self.erase_secret(account);
        Ok(())
    }

    fn stored(&self, global: bool) -> Result<Vec<Account>> {
        let db = self.db(global)?;
        let rows = db.values("SELECT body FROM account ORDER BY rowid", [])?;
        let account = |Json(account): Json<Account>| Account { global, ..account };
        Ok(rows.into_iter().map(account).collect())
    }

    fn store(&self, account: &Account) -> Result<()> {
        let db = self.db(account.global)?;
        let has_its_name = |other: &Account| {
            other.id != account.id && other.name.eq_ignore_ascii_case(&account.name)
        };
        db.write(|| {
            if self.stored(account.global)?.iter().any(has_its_name) {
                let message = format!("an account named `{}` already exists", account.name);
                bail!(Failure::new(message).hint("change it with `cuer update-account`"));
            }
            if account.default {
                let sql = "UPDATE account SET body = json_set(body, '$.default', json('false'))";
                db.run(sql, [])?;
            }
            db.run(
                "INSERT INTO account VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body",
                (&account.name, Json(account)),
            )?;
            Ok(())
        })
    }

    fn erase_secret(&self, account: &Account) {
        if let Err(error) = account.source.erase() {
            self.machine.env.warnings.warn(format_args!(
                "an unused secret of `{}` is still in the keychain: {error:#}",
                account.name
            ));
        }
    }

    fn db(&self, global: bool) -> Result<Rc<Connection>> {
        if global {
            return Ok(self.machine.db());
        }
        let workspace = self.workspace.context("there is no workspace")?;
        Ok(Rc::clone(workspace.db()))
    }
}
