//! Everybody's keys in the environment: kept from agents, and masked in what they print.

use super::secret::MASK;
use super::{Account, route};
use crate::store::Env;

/// The variables in which agents commonly look for a key.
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
pub const LOGIN_TOKENS: [&str; 3] = [
    "ANTHROPIC_OAUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_ACCESS_TOKEN",
];
/// Masking anything shorter would garble ordinary words.
const SHORTEST_SECRET: usize = 8;

/// The keys that a worker could come across, whoever's they are.
pub struct KnownKeys {
    /// No agent inherits these.
    pub variables: Vec<String>,
    values: Vec<String>,
}

impl KnownKeys {
    pub fn gather(env: &Env, accounts: &[Account], own_secret: Option<&str>) -> Self {
        let mut variables = Vec::from(PROVIDER_KEYS.map(String::from));
        let sources = accounts.iter().map(|account| &account.source);
        variables.extend(sources.filter_map(|source| source.secret_env.clone()));

        let mut names: Vec<&str> = variables.iter().map(String::as_str).collect();
        names.extend(route::credential_variables());
        names.extend(LOGIN_TOKENS);
        let values = names
            .into_iter()
            .filter_map(|name| env.text(name))
            .chain(own_secret)
            .filter(|value| value.len() >= SHORTEST_SECRET)
            .map(String::from)
            .collect();
        Self { variables, values }
    }

    pub fn redact(&self, output: &[u8]) -> String {
        let mut text = String::from_utf8_lossy(output).into_owned();
        for value in &self.values {
            // `replace` would copy the text even if it found nothing.
            if text.contains(value) {
                text = text.replace(value, MASK);
            }
        }
        text
    }
}
