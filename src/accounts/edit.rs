//! Changing an account's fields.

use std::num::NonZeroU32;

use super::secret::{NewSecret, SecretSource};
use super::{Account, Auth, Permission};
use crate::agents::Access;
use crate::units::{Limit, Usd};

/// New values for some of an account's fields. Empty text unsets a field.
#[derive(Default)]
pub struct AccountEdit {
    pub auth: Option<Auth>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub command: Option<String>,
    pub planning: Option<Permission>,
    pub execution: Option<Permission>,
    pub daily_usd: Option<Limit<Usd>>,
    pub monthly_usd: Option<Limit<Usd>>,
    pub access: Option<Access>,
    pub agent_args: Option<Vec<String>>,
    pub allow_http: Option<bool>,
    pub auth_header: Option<String>,
    pub max_output_tokens: Option<NonZeroU32>,
    pub default: Option<bool>,
}

impl AccountEdit {
    /// The account as it will be, except that a new secret is not yet kept anywhere.
    pub(super) fn applied_to(&self, old: &Account, secret: Option<&NewSecret>) -> Account {
        let old = old.clone();
        let mut account = Account {
            auth: self.auth.unwrap_or(old.auth),
            model: edited(old.model, self.model.as_deref()),
            base_url: edited(old.base_url, self.base_url.as_deref()),
            command: edited(old.command, self.command.as_deref()),
            planning: self.planning.unwrap_or(old.planning),
            execution: self.execution.unwrap_or(old.execution),
            daily_usd: self.daily_usd.unwrap_or(old.daily_usd),
            monthly_usd: self.monthly_usd.unwrap_or(old.monthly_usd),
            access: self.access.unwrap_or(old.access),
            agent_args: self.agent_args.clone().unwrap_or(old.agent_args),
            allow_http: self.allow_http.unwrap_or(old.allow_http),
            auth_header: edited(old.auth_header, self.auth_header.as_deref()),
            max_output_tokens: self.max_output_tokens.or(old.max_output_tokens),
            default: self.default.unwrap_or(old.default),
            ..old
        };
        account.agent_args.retain(|argument| !argument.is_empty());

        match self.auth {
            Some(auth) if auth.takes_secret() => {}
            Some(_) => account.source = SecretSource::default(),
            None => {
                let has_secret = secret.is_some() || account.source.is_set();
                account.auth = suitable_auth(&account, has_secret);
            }
        }
        if let Some(NewSecret::Variable { name, .. }) = secret {
            account.source.secret_env = Some(name.clone());
        }
        account
    }
}

fn edited(old: Option<String>, new: Option<&str>) -> Option<String> {
    match new {
        None => old,
        Some("") => None,
        Some(text) => Some(text.to_owned()),
    }
}

/// The account's auth method if that still suits, or else the provider's first that does.
fn suitable_auth(account: &Account, has_secret: bool) -> Auth {
    let possible = account.possible_auths();
    if possible.contains(&account.auth) && account.auth.suits(has_secret) {
        return account.auth;
    }
    let suitable = possible.iter().find(|auth| auth.suits(has_secret));
    // If none suits, validation says what the usual one lacks.
    *suitable.or(possible.first()).unwrap_or(&account.auth)
}
