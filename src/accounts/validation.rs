//! The rules that every stored account obeys.

use anyhow::{Context, Result, bail, ensure};
use ureq::http::{HeaderName, Uri};

use super::account::MANUAL;
use super::provider::Provider;
use super::{Account, Auth, Engine, is_loopback, provider_names};
use crate::text::join;

const LONGEST_NAME: usize = 64;

/// `has_secret` counts a secret that is about to be stored.
pub fn validate(account: &Account, has_secret: bool) -> Result<()> {
    let Some(provider) = Provider::named(&account.provider) else {
        let known = join(provider_names(), ", ");
        bail!("`{}` is not one of {known}", account.provider);
    };
    check_name(&account.name)?;
    check_auth(account, &provider, has_secret)?;
    ensure!(
        matches!(provider.engine, Engine::Command) == account.command.is_some(),
        "--command and the `command` provider go together"
    );
    if let Some(header) = &account.auth_header {
        let is_valid = header.parse::<HeaderName>().is_ok();
        ensure!(is_valid, "--auth-header is not a header name");
    }
    check_engine(account, provider.engine, has_secret)?;
    match account.url() {
        Some(url) => check_url(account, url, has_secret),
        None => Ok(()),
    }
}

fn check_name(name: &str) -> Result<()> {
    ensure!(
        (1..=LONGEST_NAME).contains(&name.len()) && !name.contains(char::is_control),
        "a name is 1 to {LONGEST_NAME} printable characters"
    );
    ensure!(
        !name.eq_ignore_ascii_case(MANUAL),
        "`{MANUAL}` is the name of the built-in gateway"
    );
    Ok(())
}

fn check_auth(account: &Account, provider: &Provider, has_secret: bool) -> Result<()> {
    let auth = account.auth;
    if !provider.auths.contains(&auth) {
        let possible = join(provider.auths, " or ");
        bail!("{} signs in with {possible}, not {auth}", account.provider);
    }
    if has_secret && !auth.takes_secret() {
        bail!("auth {auth} takes no secret");
    }
    if !has_secret && auth.needs_secret() {
        bail!("auth {auth} needs a secret: give --secret-env, --secret-stdin or --secret-command");
    }
    Ok(())
}

/// The engine must have an address if it needs one, and a way to be told the address and the key.
fn check_engine(account: &Account, engine: Engine, has_secret: bool) -> Result<()> {
    let provider = &account.provider;
    match engine {
        Engine::Http(_) => ensure!(account.url().is_some(), "{provider} needs --base-url"),
        Engine::Agent(_, headless) if headless.payment.base_url_variable.is_some() => {}
        _ => ensure!(
            account.base_url.is_none(),
            "{provider} takes its address from its own configuration, not from --base-url"
        ),
    }
    if let Engine::Agent(_, headless) = engine
        && has_secret
    {
        let key_variables = (headless.payment.key_variables)(account.model.as_deref());
        ensure!(
            !key_variables.is_empty() || account.source.secret_env.is_some(),
            "to know whose key it is, {provider} needs --model PROVIDER/MODEL"
        );
    }
    Ok(())
}

/// The address is never quoted back, in case it holds a password.
fn check_url(account: &Account, url: &str, has_secret: bool) -> Result<()> {
    let url = web_address(url).context("--base-url is not an http:// or https:// address")?;
    let has_login = url
        .authority()
        .is_some_and(|authority| authority.as_str().contains('@'));
    ensure!(
        !has_login && url.query().is_none(),
        "--base-url may hold neither a password nor a query"
    );
    let sends_credential = match account.auth {
        Auth::LocalEndpoint => false,
        Auth::Custom => has_secret,
        Auth::ApiKey | Auth::Oauth | Auth::Login => true,
    };
    let is_private = url.scheme_str() == Some("https") || is_loopback(&url);
    ensure!(
        !sends_credential || is_private || account.allow_http,
        "the key would cross the network in plain HTTP; use https, or give --allow-http"
    );
    Ok(())
}

fn web_address(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    let is_web = matches!(url.scheme_str()?, "http" | "https") && !url.host()?.is_empty();
    is_web.then_some(url)
}
