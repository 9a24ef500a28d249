//! An account that is ready to use: running its agent or command with its own key, and no other.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::route::{self, Routing, Situation};
use super::{Account, Auth, Engine};
use crate::agents::{
    self, Agent, Headless, LaunchOptions, Payer, Purpose, SECRET_VARIABLE, Scratch, Variables,
};
use crate::error::Failure;
use crate::platform;
use crate::store::Env;

const PROVIDER_KEYS: [&str; 22] = [
    "AI_GATEWAY_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_API_KEY",
    "CEREBRAS_API_KEY",
    "CODEX_API_KEY",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "GROQ_API_KEY",
    "MINIMAX_API_KEY",
    "MISTRAL_API_KEY",
    "MOONSHOT_API_KEY",
    "OPENAI_API_KEY",
    "OPENCODE_API_KEY",
    "OPENROUTER_API_KEY",
    "TOGETHER_API_KEY",
    "XAI_API_KEY",
    "ZAI_API_KEY",
];
/// Each holds a subscription's login, which would beat a key.
const LOGIN_TOKENS: [&str; 3] = [
    "ANTHROPIC_OAUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_ACCESS_TOKEN",
];
/// Masking anything shorter would garble ordinary words.
const SHORTEST_SECRET: usize = 8;

/// An account with its secret fetched.
pub struct Worker {
    pub account: Account,
    pub secret: Option<String>,
    env: Env,
    /// The variables that hold anybody's key.
    withheld: Vec<String>,
    /// The values to mask.
    secrets: Vec<String>,
}

/// A command that is ready to start. Keep this until it has ended, since it may need temporary files.
pub struct Launch {
    pub command: Command,
    pub files: Option<TempDir>,
}

/// What a worker is to do, and where.
pub struct Assignment<'a> {
    pub purpose: Purpose<'a>,
    pub directory: &'a Path,
    pub prompt: String,
    pub variables: &'a [(&'a str, String)],
}

impl Worker {
    pub(super) fn new(account: Account, accounts: &[Account], env: &Env) -> Result<Self> {
        let secret = account.source.fetch(env).map_err(|error| {
            let hint = format!(
                "provide it, or give it another source: cuer update-account --name {} --help",
                account.name
            );
            Failure::new(format!(
                "account `{}` has no secret: {error:#}",
                account.name
            ))
            .hint(hint)
        })?;
        let named = accounts
            .iter()
            .filter_map(|account| account.source.secret_env.clone());
        let withheld: Vec<String> = PROVIDER_KEYS
            .map(String::from)
            .into_iter()
            .chain(named)
            .collect();
        let other_keys = route::credential_variables()
            .chain(LOGIN_TOKENS)
            .filter_map(|name| env.text(name));
        let values = withheld
            .iter()
            .filter_map(|name| env.text(name))
            .chain(other_keys)
            .chain(secret.as_deref());
        let secrets = values
            .filter(|value| value.len() >= SHORTEST_SECRET)
            .map(String::from)
            .collect();
        Ok(Self {
            account,
            secret,
            env: env.clone(),
            withheld,
            secrets,
        })
    }

    /// For whatever is kept or shown of a provider's, an agent's or a check's output.
    pub fn redact(&self, output: &[u8]) -> String {
        let text = String::from_utf8_lossy(output).into_owned();
        self.secrets.iter().fold(text, |text, secret| {
            if text.contains(secret) {
                text.replace(secret, "••••")
            } else {
                text
            }
        })
    }

    pub fn command(&self, assignment: &Assignment, session: &str) -> Result<Launch> {
        match self.account.engine() {
            Engine::Agent(agent, headless) => {
                self.agent_command(agent, headless, assignment, session)
            }
            _ => Ok(Launch {
                command: self.shell_command(assignment),
                files: None,
            }),
        }
    }

    fn agent_command(
        &self,
        agent: &Agent,
        headless: &Headless,
        assignment: &Assignment,
        session: &str,
    ) -> Result<Launch> {
        let payment = &headless.payment;
        let model = self.account.model.as_deref();
        let mut command = Command::new(agent.program);
        let scratch = Scratch::default();
        let options = LaunchOptions {
            session,
            model,
            purpose: assignment.purpose,
            env: &self.env,
            scratch: &scratch,
        };
        (headless.configure)(&mut command, &options)?;
        command.args(&self.account.agent_args);

        let configured = (payment.configured_variables)(&self.env, assignment.directory);
        let base_url = payment.base_url_variable.zip(self.account.url());
        let situation = Situation {
            base_url,
            must_pay: self.secret.is_some(),
            ..self.situation(&configured)
        };
        let routing = situation.routing();
        self.set_environment(&mut command, assignment, &routing);
        command.envs(base_url);
        if let Some(secret) = self.secret.as_ref().filter(|_| !routing.is_for_cloud) {
            command.envs(
                (payment.key_variables)(model)
                    .iter()
                    .map(|name| (name, secret)),
            );
        }

        let payer = Payer {
            key: self.secret.as_deref(),
            key_variable: situation.secret_variable,
            model,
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

    fn shell_command(&self, assignment: &Assignment) -> Command {
        let mut command = platform::shell(self.account.command.as_deref().unwrap_or_default());
        self.set_environment(
            &mut command,
            assignment,
            &self.situation(&Variables::new()).routing(),
        );
        command.envs(self.secret.as_ref().map(|secret| (SECRET_VARIABLE, secret)));
        // It may start any agent, and that agent's settings cannot be overruled from here.
        for headless in agents::ALL
            .iter()
            .filter_map(|agent| agent.headless.as_ref())
        {
            let configured =
                (headless.payment.configured_variables)(&self.env, assignment.directory);
            let credentials = self
                .situation(&configured)
                .credentials_for_configured_addresses();
            let unfilled = credentials
                .into_iter()
                .filter(|name| self.account.source.secret_env.as_deref() != Some(name));
            command.envs(unfilled.filter_map(|name| Some((name, self.env.text(name)?))));
        }
        command
    }

    fn situation<'a>(&'a self, configured: &'a Variables) -> Situation<'a> {
        Situation {
            env: &self.env,
            configured,
            withheld: &self.withheld,
            secret: self.secret.as_deref(),
            secret_variable: self.account.source.secret_env.as_deref(),
            base_url: None,
            must_pay: false,
        }
    }

    /// The user's environment, less everybody's keys and the addresses that go with them, plus the account's key.
    fn set_environment(&self, command: &mut Command, assignment: &Assignment, routing: &Routing) {
        platform::work_in(command, assignment.directory).envs(assignment.variables.iter().cloned());
        command.envs(
            self.account
                .model
                .as_ref()
                .map(|model| ("CUER_MODEL", model)),
        );
        // Claude Code takes this to mean that it is nested.
        command.env_remove("CLAUDECODE");
        let logins = LOGIN_TOKENS
            .into_iter()
            .filter(|_| self.account.auth == Auth::ApiKey);
        let keys = self
            .withheld
            .iter()
            .map(String::as_str)
            .chain([SECRET_VARIABLE]);
        for name in keys.chain(logins).chain(routing.overruled.iter().copied()) {
            command.env_remove(name);
        }
        if let Some(secret) = &self.secret {
            let variables = routing
                .secret_variables
                .iter()
                .copied()
                .chain(self.account.source.secret_env.as_deref());
            command.envs(variables.map(|name| (name, secret)));
        }
    }
}
