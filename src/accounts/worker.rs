//! Running an account's agent or command with its own key, and no other.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::keys::{KnownKeys, LOGIN_TOKENS};
use super::route::{Router, Routing};
use super::{Account, Auth, Engine};
use crate::agents::{
    self, Agent, Headless, LaunchOptions, Payer, Purpose, SECRET_VARIABLE, Scratch, Variables,
};
use crate::error::Failure;
use crate::platform;
use crate::store::Env;

/// An account that has been authorized, with its secret fetched.
pub struct Worker {
    pub account: Account,
    pub secret: Option<String>,
    env: Env,
    keys: KnownKeys,
}

/// What a worker is to do, and where.
pub struct Assignment<'a> {
    pub purpose: Purpose<'a>,
    pub directory: &'a Path,
    pub prompt: String,
    /// Added to its environment.
    pub variables: &'a [(&'a str, String)],
}

/// A command that is ready to start.
pub struct Launch {
    pub command: Command,
    /// Temporary files, which must be kept until the command has ended.
    pub files: Option<TempDir>,
}

impl Worker {
    /// `accounts` are all that there are, so that their keys can be withheld.
    pub(super) fn new(account: Account, accounts: &[Account], env: &Env) -> Result<Self> {
        let name = &account.name;
        let secret = account.source.fetch(env).map_err(|error| {
            let hint = format!(
                "provide it, or give it another source: cuer update-account --name {name} --help"
            );
            Failure::new(format!("account `{name}` has no secret: {error:#}")).hint(hint)
        })?;
        Ok(Self {
            keys: KnownKeys::gather(env, accounts, secret.as_deref()),
            account,
            secret,
            env: env.clone(),
        })
    }

    /// Masks the keys in a provider's, an agent's or a check's output, before it is kept or shown.
    pub fn redact(&self, output: &[u8]) -> String {
        self.keys.redact(output)
    }

    /// `session` is the id for an agent that lets us choose one.
    pub fn command(&self, assignment: &Assignment, session: &str) -> Result<Launch> {
        let Engine::Agent(agent, headless) = self.account.engine() else {
            return Ok(Launch {
                command: self.shell_command(assignment),
                files: None,
            });
        };
        self.agent_command(agent, headless, assignment, session)
    }

    fn agent_command(
        &self,
        agent: &Agent,
        headless: &Headless,
        assignment: &Assignment,
        session: &str,
    ) -> Result<Launch> {
        let scratch = Scratch::default();
        let options = LaunchOptions {
            session,
            model: self.account.model.as_deref(),
            purpose: assignment.purpose,
            env: &self.env,
            scratch: &scratch,
        };
        let mut command = Command::new(agent.program);
        (headless.configure)(&mut command, &options)?;
        command.args(&self.account.agent_args);

        let payment = &headless.payment;
        let configured = (payment.configured_variables)(&self.env, assignment.directory);
        let router = Router {
            base_url: payment.base_url_variable.zip(self.account.url()),
            must_pay: self.secret.is_some(),
            ..self.router(&configured)
        };
        let routing = router.routing();
        if router.base_url.is_none() {
            self.warn_of_ignored_addresses(&routing);
        }
        self.set_environment(&mut command, assignment, &routing);
        if let Some((variable, url)) = router.base_url {
            command.env(variable, url);
        }
        if let Some(secret) = &self.secret
            && !routing.is_for_cloud
        {
            for variable in (payment.key_variables)(options.model) {
                command.env(variable, secret);
            }
        }

        let payer = Payer {
            key: self.secret.as_deref(),
            key_variable: self.secret_variable(),
            model: options.model,
            base_url: self.account.url(),
            overruled: &routing.overruled,
            configured: &configured,
            env: &self.env,
            scratch: &scratch,
        };
        (payment.impose)(&mut command, &payer)?;
        Ok(Launch {
            command,
            files: scratch.into_directory(),
        })
    }

    /// The user may be counting on their gateway, and the work will not go through it.
    fn warn_of_ignored_addresses(&self, routing: &Routing) {
        for variable in &routing.ignored_addresses {
            self.env.warnings.warn(format_args!(
                "account `{}` ignores {variable}, which goes with another credential; to use that \
                 address, make its credential the account's secret, or give --base-url",
                self.account.name
            ));
        }
    }

    fn shell_command(&self, assignment: &Assignment) -> Command {
        let mut command = platform::shell(self.account.command.as_deref().unwrap_or_default());
        let routing = self.router(&Variables::new()).routing();
        self.set_environment(&mut command, assignment, &routing);
        if let Some(secret) = &self.secret {
            command.env(SECRET_VARIABLE, secret);
        }
        // It may start any agent, and that agent's settings cannot be overruled from here.
        for agent in agents::ALL {
            let Some(Headless { payment, .. }) = &agent.headless else {
                continue;
            };
            let configured = (payment.configured_variables)(&self.env, assignment.directory);
            let router = self.router(&configured);
            for name in router.credentials_for_configured_addresses() {
                if self.secret_variable() != Some(name)
                    && let Some(value) = self.env.text(name)
                {
                    command.env(name, value);
                }
            }
        }
        command
    }

    /// The variable that the user keeps the account's secret in.
    fn secret_variable(&self) -> Option<&str> {
        self.account.source.secret_env.as_deref()
    }

    fn router<'a>(&'a self, configured: &'a Variables) -> Router<'a> {
        Router {
            env: &self.env,
            configured,
            withheld: &self.keys.variables,
            secret: self.secret.as_deref(),
            secret_variable: self.secret_variable(),
            base_url: None,
            must_pay: false,
        }
    }

    /// The user's environment, less everybody's keys and the addresses that go with them, plus the
    /// account's key.
    fn set_environment(&self, command: &mut Command, assignment: &Assignment, routing: &Routing) {
        platform::work_in(command, assignment.directory);
        command.envs(assignment.variables.iter().cloned());
        if let Some(model) = &self.account.model {
            command.env("CUER_MODEL", model);
        }

        // Claude Code takes `CLAUDECODE` to mean that it is nested.
        let mut unset = vec!["CLAUDECODE", SECRET_VARIABLE];
        unset.extend(self.keys.variables.iter().map(String::as_str));
        unset.extend(&routing.overruled);
        if self.account.auth == Auth::ApiKey {
            unset.extend(LOGIN_TOKENS);
        }
        for name in unset {
            command.env_remove(name);
        }

        let Some(secret) = &self.secret else { return };
        for name in &routing.secret_variables {
            command.env(name, secret);
        }
        if let Some(name) = self.secret_variable() {
            command.env(name, secret);
        }
    }
}
