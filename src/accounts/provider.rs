//! The providers, and what each needs.

use std::net::IpAddr;

use ureq::http::Uri;

use crate::agents::{self, Agent, Headless};
use crate::store::named_enum;

named_enum! {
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

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Responses,
    Messages,
    GenerateContent,
    ChatCompletions,
}

#[derive(Clone, Copy)]
pub enum Engine {
    Http(Dialect),
    Agent(&'static Agent, &'static Headless),
    Command,
    Manual,
}

pub struct Provider {
    pub engine: Engine,
    /// Without `--auth`, the first that suits is taken.
    pub auths: &'static [Auth],
    pub base_url: Option<&'static str>,
}

const ANY: &[Auth] = &[Auth::LocalEndpoint, Auth::ApiKey, Auth::Oauth, Auth::Custom];
const HTTP: [(&str, Dialect, &[Auth], Option<&str>); 7] = [
    (
        "openai",
        Dialect::Responses,
        &[Auth::ApiKey, Auth::Oauth],
        Some("https://api.openai.com/v1"),
    ),
    (
        "anthropic",
        Dialect::Messages,
        &[Auth::ApiKey],
        Some("https://api.anthropic.com"),
    ),
    (
        "gemini",
        Dialect::GenerateContent,
        &[Auth::ApiKey, Auth::Oauth],
        Some("https://generativelanguage.googleapis.com/v1beta"),
    ),
    (
        "ollama",
        Dialect::ChatCompletions,
        &[Auth::LocalEndpoint, Auth::ApiKey, Auth::Custom],
        Some("http://localhost:11434/v1"),
    ),
    ("openai-compatible", Dialect::ChatCompletions, ANY, None),
    ("self-hosted-router", Dialect::ChatCompletions, ANY, None),
    ("custom", Dialect::ChatCompletions, ANY, None),
];

pub fn provider_names() -> Vec<&'static str> {
    agents::ALL
        .into_iter()
        .filter(|agent| agent.headless.is_some())
        .map(|agent| agent.provider)
        .chain(["command"])
        .chain(HTTP.map(|(name, ..)| name))
        .collect()
}

impl Provider {
    pub fn named(name: &str) -> Option<Self> {
        if let Some((_, dialect, auths, base_url)) =
            HTTP.into_iter().find(|(known, ..)| *known == name)
        {
            return Some(Self {
                engine: Engine::Http(dialect),
                auths,
                base_url,
            });
        }
        Some(match name {
            "command" => Self {
                engine: Engine::Command,
                auths: &[Auth::Custom, Auth::ApiKey, Auth::Login],
                base_url: None,
            },
            _ => Self {
                engine: Engine::Agent(
                    agents::named(name)?,
                    agents::named(name)?.headless.as_ref()?,
                ),
                auths: &[Auth::Login, Auth::ApiKey],
                base_url: None,
            },
        })
    }
}

impl Auth {
    pub fn suits(self, has_secret: bool) -> bool {
        self == Self::Custom || has_secret == matches!(self, Self::ApiKey | Self::Oauth)
    }
}

pub fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}
