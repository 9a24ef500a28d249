//! The providers, and what each needs.

use std::net::IpAddr;

use ureq::http::Uri;

use crate::agents::{self, Agent, Headless};
use crate::store::named_enum;

named_enum! {
    /// How an account signs in.
    pub enum Auth {
        ApiKey = "api_key",
        /// A bearer token
        Oauth = "oauth",
        /// A server that wants no key
        LocalEndpoint = "local_endpoint",
        /// An optional secret, sent in the header that --auth-header names
        Custom = "custom",
        /// The agent's own sign-in, such as a subscription
        Login = "login",
    }
}

impl Auth {
    pub(super) fn needs_secret(self) -> bool {
        matches!(self, Self::ApiKey | Self::Oauth)
    }

    pub(super) fn takes_secret(self) -> bool {
        self.needs_secret() || self == Self::Custom
    }

    pub(super) fn suits(self, has_secret: bool) -> bool {
        if has_secret {
            self.takes_secret()
        } else {
            !self.needs_secret()
        }
    }
}

/// The shape of a model API's requests and replies.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// OpenAI's.
    Responses,
    /// Anthropic's.
    Messages,
    /// Gemini's.
    GenerateContent,
    /// OpenAI's older one, which most other servers copy.
    ChatCompletions,
}

/// What does an account's work.
#[derive(Clone, Copy)]
pub enum Engine {
    /// A model API, which cuer calls itself.
    Http(Dialect),
    Agent(&'static Agent, &'static Headless),
    /// A shell command of the user's.
    Command,
    /// A person, who is handed the prompt.
    Manual,
}

/// One value of `--provider`.
#[derive(Clone, Copy)]
pub struct Provider {
    name: &'static str,
    pub engine: Engine,
    /// Without `--auth`, the first that suits is taken.
    pub auths: &'static [Auth],
    pub base_url: Option<&'static str>,
}

const BESIDES_AGENTS: [Provider; 8] = [
    Provider {
        name: "command",
        engine: Engine::Command,
        auths: &[Auth::Custom, Auth::ApiKey, Auth::Login],
        base_url: None,
    },
    Provider {
        name: "openai",
        engine: Engine::Http(Dialect::Responses),
        auths: &[Auth::ApiKey, Auth::Oauth],
        base_url: Some("https://api.openai.com/v1"),
    },
    Provider {
        name: "anthropic",
        engine: Engine::Http(Dialect::Messages),
        auths: &[Auth::ApiKey],
        base_url: Some("https://api.anthropic.com"),
    },
    Provider {
        name: "gemini",
        engine: Engine::Http(Dialect::GenerateContent),
        auths: &[Auth::ApiKey, Auth::Oauth],
        base_url: Some("https://generativelanguage.googleapis.com/v1beta"),
    },
    Provider {
        name: "ollama",
        engine: Engine::Http(Dialect::ChatCompletions),
        auths: &[Auth::LocalEndpoint, Auth::ApiKey, Auth::Custom],
        base_url: Some("http://localhost:11434/v1"),
    },
    Provider::openai_compatible("openai-compatible"),
    Provider::openai_compatible("self-hosted-router"),
    Provider::openai_compatible("custom"),
];

impl Provider {
    /// An agent also goes by its own name, unless another provider has that.
    pub fn named(name: &str) -> Option<Self> {
        let other = BESIDES_AGENTS.iter().find(|known| known.name == name);
        other
            .copied()
            .or_else(|| Self::of_agent(agents::named(name)?))
    }

    /// None for an agent that cannot be run with nobody watching.
    fn of_agent(agent: &'static Agent) -> Option<Self> {
        Some(Self {
            name: agent.provider,
            engine: Engine::Agent(agent, agent.headless.as_ref()?),
            auths: &[Auth::Login, Auth::ApiKey],
            base_url: None,
        })
    }

    const fn openai_compatible(name: &'static str) -> Self {
        Self {
            name,
            engine: Engine::Http(Dialect::ChatCompletions),
            auths: &[Auth::LocalEndpoint, Auth::ApiKey, Auth::Oauth, Auth::Custom],
            base_url: None,
        }
    }
}

/// The values of `--provider`, agents first.
pub fn provider_names() -> Vec<&'static str> {
    let agents = agents::ALL.into_iter().filter_map(Provider::of_agent);
    let providers = agents.chain(BESIDES_AGENTS);
    providers.map(|provider| provider.name).collect()
}

/// Whether the address is on this machine.
pub fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    match host.parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::AgentId;

    #[test]
    fn an_agent_with_only_logs_is_no_provider() {
        let agent = Box::leak(Box::new(Agent {
            id: AgentId("viewer"),
            program: "viewer",
            title: "Viewer",
            provider: "viewer",
            logs: agents::Logs {
                ..agents::CLAUDE.logs
            },
            presence: None,
            hook: None,
            headless: None,
        }));
        assert!(Provider::of_agent(agent).is_none());
    }
}
