//! The accounts that can be used from here: the workspace's, then the global ones.

use std::rc::Rc;

use anyhow::{Context, Result, bail};
use rusqlite::Connection;

use super::account::{Account, Changes};
use super::secret::{Source, cleaned};
use crate::error::Failure;
use crate::store::{Json, Machine, Sql, Workspace};
use crate::text::{note, warn};

#[derive(Clone, Copy)]
pub struct Accounts<'a> {
    pub machine: &'a Machine,
    pub workspace: Option<&'a Workspace>,
}

pub enum NewSecret {
    Value(String),
    /// `keychain` says whether to copy its value there. By default, that is done if it can be.
    Variable {
        name: String,
        keychain: Option<bool>,
    },
    Command(String),
}

impl Accounts<'_> {
    /// Oldest first within each store.
    pub fn all(&self) -> Result<Vec<Account>> {
        let stores = self
            .workspace
            .map(|workspace| (Rc::clone(&workspace.db), false))
            .into_iter()
            .chain([(self.machine.db(), true)]);
        let mut accounts = Vec::new();
        for (db, global) in stores {
            let stored =
                db.values::<Json<Account>>("SELECT body FROM account ORDER BY rowid", [])?;
            accounts.extend(
                stored
                    .into_iter()
                    .map(|Json(account)| Account { global, ..account }),
            );
        }
        Ok(accounts)
    }

    pub fn named(&self, name: &str) -> Result<Account> {
        let found = self.all()?.into_iter().find(|account| {
            account.name.eq_ignore_ascii_case(name) || account.id.eq_ignore_ascii_case(name)
        });
        Ok(found.ok_or_else(|| {
            Failure::new(format!("there is no account named `{name}`"))
                .hint("list them: cuer accounts")
        })?)
    }

    /// Stores a new account, or changes one that is stored.
    pub fn save(
        &self,
        before: &Account,
        changes: &Changes,
        secret: Option<NewSecret>,
    ) -> Result<Account> {
        let mut account = before.changed(changes)?;
        if changes.auth.is_some_and(|auth| !auth.suits(true)) {
            account.source = Source::default();
        }
        let has_secret = secret.is_some() || account.source.secret.is_some();
        if changes.auth.is_none() {
            account.infer_auth(has_secret);
        }
        if let Some(NewSecret::Variable { name, .. }) = &secret {
            account.source.secret_env = Some(name.clone());
        }
        account.validate(has_secret).map_err(Failure::usage)?;
        if let Some(secret) = secret {
            account.source = self.place(secret)?;
        }
        let stored = self.store(&account);
        if account.source.keychain_entry != before.source.keychain_entry {
            self.erase(if stored.is_ok() { before } else { &account });
        }
        stored.map(|()| account)
    }

    fn store(&self, account: &Account) -> Result<()> {
        let db = self.db(account)?;
        db.write(|| {
            let is_namesake = |other: &Account| {
                other.id != account.id && other.name.eq_ignore_ascii_case(&account.name)
            };
            if self
                .all()?
                .iter()
                .any(|other| other.global == account.global && is_namesake(other))
            {
                bail!(
                    Failure::new(format!(
                        "an account named `{}` already exists",
                        account.name
                    ))
                    .hint("change it with `cuer update-account`")
                );
            }
            if account.default {
                db.run(
                    "UPDATE account SET body = json_set(body, '$.default', json('false'))",
                    [],
                )?;
            }
            db.run(
                "INSERT INTO account VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2",
                (&account.name, Json(account)),
            )
            .map(drop)
        })
    }

    pub fn remove(&self, account: &Account) -> Result<()> {
        self.db(account)?
            .run("DELETE FROM account WHERE name = ?", [&account.name])?;
        self.erase(account);
        Ok(())
    }

    fn erase(&self, account: &Account) {
        if let Err(error) = account.source.erase() {
            warn(format_args!(
                "an unused secret of `{}` is still in the keychain: {error:#}",
                account.name
            ));
        }
    }

    fn db(&self, account: &Account) -> Result<Rc<Connection>> {
        if account.global {
            Ok(self.machine.db())
        } else {
            Ok(Rc::clone(
                &self.workspace.context("there is no workspace")?.db,
            ))
        }
    }

    fn place(&self, secret: NewSecret) -> Result<Source> {
        let no_keychain = |error: anyhow::Error| {
            let hint = "name a variable with --secret-env VAR --secret-store env, or a program with --secret-command";
            Failure::new(format!("the secret cannot be stored: {error:#}"))
                .hint(hint)
                .into()
        };
        let (name, keychain) = match secret {
            NewSecret::Command(command) => return Ok(Source::from_command(&command)),
            NewSecret::Value(value) => {
                return Source::in_keychain(&cleaned(&value)?, None).map_err(no_keychain);
            }
            NewSecret::Variable { name, keychain } => (name, keychain),
        };
        // What was typed is not quoted back: it may be the secret itself.
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            bail!(Failure::usage(
                "--secret-env takes the name of a variable, not its value"
            ));
        }
        let value = self.machine.env.text(&name).map(cleaned).transpose()?;
        if keychain == Some(false) {
            return Ok(Source::in_variable(&name, value.as_deref()));
        }
        let unset = || {
            Failure::usage("the variable that --secret-env names is not set")
                .hint("export it, or add --secret-store env")
        };
        let value = value.ok_or_else(unset)?;
        match Source::in_keychain(&value, Some(name.clone())) {
            Err(_) if keychain.is_none() => {
                note(format_args!(
                    "no keychain can be used here, so only the name {name} is kept: set it whenever this account is used"
                ));
                Ok(Source::in_variable(&name, Some(&value)))
            }
            stored => stored.map_err(no_keychain),
        }
    }
}
