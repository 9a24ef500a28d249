//! An account that is ready to use: running its agent or command with its own key, and no other.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Account, Auth, Engine};
use crate::agents::{Brief, Job};
use crate::error::Failure;
use crate::process;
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
/// Masking anything shorter would garble ordinary words.
const SHORTEST_SECRET: usize = 8;

pub struct Worker {
    pub account: Account,
    pub secret: Option<String>,
    /// The variables that hold anybody's key.
    withheld: Vec<String>,
    secrets: Vec<String>,
}

pub struct Assignment<'a> {
    pub job: Job<'a>,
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
            Failure::new(format!("account `{}` has no secret: {error:#}", account.name)).hint(hint)
        })?;
        let named = accounts.iter().filter_map(|account| account.source.secret_env.clone());
        let withheld: Vec<String> = PROVIDER_KEYS.map(String::from).into_iter().chain(named).collect();
        let values = withheld.iter().filter_map(|name| env.text(name)).chain(secret.as_deref());
        let secrets = values.filter(|value| value.len() >= SHORTEST_SECRET).map(String::from).collect();
        Ok(Self { account, secret, withheld, secrets })
    }

    /// For whatever is kept or shown of a provider's, an agent's or a check's output.
    pub fn redact(&self, output: &[u8]) -> String {
        let text = String::from_utf8_lossy(output).into_owned();
        self.secrets.iter().fold(text, |text, secret| {
            if text.contains(secret) { text.replace(secret, "••••") } else { text }
        })
    }

    pub fn command(&self, assignment: &Assignment, session: &str) -> Command {
        let Account { model, base_url, source, .. } = &self.account;
        let (mut command, mut key_variables) = match self.account.engine() {
            Engine::Agent(agent) => {
                let mut command = Command::new(agent.name);
                (agent.headless.configure)(
                    &mut command,
                    &Brief { session, model: model.as_deref(), job: assignment.job },
                );
                command
                    .args(&self.account.agent_args)
                    .envs(agent.headless.base_url_variable.zip(base_url.as_ref()));
                (command, (agent.headless.key_variables)(model.as_deref()))
            }
            _ => (
                process::shell(self.account.command.as_deref().unwrap_or_default()),
                vec!["CUER_SECRET".into()],
            ),
        };
        process::work_in(&mut command, assignment.directory).envs(assignment.variables.iter().cloned());
        command.envs(model.as_ref().map(|model| ("CUER_MODEL", model)));
        // Claude Code takes `CLAUDECODE` to mean that it is nested, and its login token would beat a key.
        let signed_in = (self.account.auth == Auth::ApiKey).then_some("CLAUDE_CODE_OAUTH_TOKEN");
        for name in self.withheld.iter().map(String::as_str).chain(["CLAUDECODE"]).chain(signed_in) {
            command.env_remove(name);
        }
        key_variables.extend(source.secret_env.clone());
        command.envs(key_variables.iter().filter_map(|name| Some((name, self.secret.as_ref()?))));
        command
    }
}
