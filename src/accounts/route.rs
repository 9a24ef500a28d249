//! An address and its credential stay or go together.
//!
//! An agent that loses a gateway's token but keeps its address sends the gateway whatever else it
//! has: the user's login, or the account's key. So each way of reaching a provider is judged as a
//! whole.

use crate::agents::{CLAUDE_KEY_HELPER, Variables};
use crate::store::Env;

/// The variables that make up one way of reaching a provider.
struct Route {
    /// Each makes an agent use this route instead of its usual one.
    switches: &'static [&'static str],
    addresses: &'static [&'static str],
    /// The first that is set is the one that the address is meant for.
    credentials: &'static [&'static str],
    /// Leaves the cloud's own sign-in out, so that a gateway can take `GATEWAY_TOKEN` instead.
    gateway_switch: Option<&'static str>,
    /// Holds further HTTP headers, which may be credentials themselves.
    headers: Option<&'static str>,
}

const PLAIN: Route = Route {
    switches: &[],
    addresses: &[],
    credentials: &[],
    gateway_switch: None,
    headers: None,
};
const GATEWAY_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
const CREDENTIAL_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
const ANTHROPIC_HEADERS: Option<&str> = Some("ANTHROPIC_CUSTOM_HEADERS");
const GEMINI_HEADERS: Option<&str> = Some("GEMINI_CLI_CUSTOM_HEADERS");

static ROUTES: [Route; 11] = [
    Route {
        addresses: &["ANTHROPIC_BASE_URL"],
        credentials: &[GATEWAY_TOKEN, "ANTHROPIC_API_KEY", CLAUDE_KEY_HELPER],
        headers: ANTHROPIC_HEADERS,
        ..PLAIN
    },
    Route {
        switches: &["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_MANTLE"],
        addresses: &[
            "ANTHROPIC_BEDROCK_BASE_URL",
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        ],
        credentials: &["AWS_BEARER_TOKEN_BEDROCK"],
        gateway_switch: Some("CLAUDE_CODE_SKIP_BEDROCK_AUTH"),
        headers: ANTHROPIC_HEADERS,
    },
    Route {
        switches: &["CLAUDE_CODE_USE_VERTEX"],
        addresses: &["ANTHROPIC_VERTEX_BASE_URL"],
        gateway_switch: Some("CLAUDE_CODE_SKIP_VERTEX_AUTH"),
        headers: ANTHROPIC_HEADERS,
        ..PLAIN
    },
    Route {
        switches: &["CLAUDE_CODE_USE_FOUNDRY"],
        addresses: &["ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE"],
        credentials: &["ANTHROPIC_FOUNDRY_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"],
        gateway_switch: Some("CLAUDE_CODE_SKIP_FOUNDRY_AUTH"),
        headers: ANTHROPIC_HEADERS,
    },
    Route {
        switches: &["CLAUDE_CODE_USE_ANTHROPIC_AWS"],
        addresses: &["ANTHROPIC_AWS_BASE_URL"],
        credentials: &["ANTHROPIC_AWS_API_KEY"],
        headers: ANTHROPIC_HEADERS,
        ..PLAIN
    },
    Route {
        switches: &["CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"],
        addresses: &["ANTHROPIC_GOOGLE_CLOUD_BASE_URL"],
        headers: ANTHROPIC_HEADERS,
        ..PLAIN
    },
    Route {
        addresses: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        credentials: &["OPENAI_API_KEY", "CODEX_API_KEY"],
        headers: Some("OPENAI_CUSTOM_HEADERS"),
        ..PLAIN
    },
    Route {
        addresses: &[
            "AZURE_OPENAI_BASE_URL",
            "AZURE_OPENAI_ENDPOINT",
            "AZURE_OPENAI_RESOURCE_NAME",
        ],
        credentials: &["AZURE_OPENAI_API_KEY"],
        ..PLAIN
    },
    Route {
        addresses: &["AZURE_RESOURCE_NAME"],
        credentials: &["AZURE_API_KEY"],
        ..PLAIN
    },
    Route {
        addresses: &["GOOGLE_GEMINI_BASE_URL"],
        credentials: &[
            "GEMINI_API_KEY",
            "GOOGLE_API_KEY",
            "GOOGLE_GENERATIVE_AI_API_KEY",
        ],
        headers: GEMINI_HEADERS,
        ..PLAIN
    },
    Route {
        switches: &["GOOGLE_GENAI_USE_VERTEXAI"],
        addresses: &["GOOGLE_VERTEX_BASE_URL"],
        credentials: &["GOOGLE_API_KEY"],
        headers: GEMINI_HEADERS,
        ..PLAIN
    },
];

/// Decides which routes stay, from what the shell and the agent's settings offer and what the
/// account brings itself.
pub struct Router<'a> {
    pub env: &'a Env,
    /// From the agent's settings. These beat the shell's.
    pub configured: &'a Variables,
    /// The shell's variables that no agent inherits.
    pub withheld: &'a [String],
    pub secret: Option<&'a str>,
    pub secret_variable: Option<&'a str>,
    /// The account's `--base-url`, after the variable that it goes in.
    pub base_url: Option<(&'static str, &'a str)>,
    /// The account's secret is the key that has to pay. A command's secret may be anything.
    pub must_pay: bool,
}

/// What becomes of the routes' variables.
#[derive(Default)]
pub struct Routing {
    /// These must not take effect.
    pub overruled: Vec<&'static str>,
    /// Those of them that the user has set to choose an address or a cloud.
    pub ignored_addresses: Vec<&'static str>,
    /// Where the routes that stay expect the account's secret.
    pub secret_variables: Vec<&'static str>,
    /// The secret is for a cloud that is switched on, and not for the agent's usual provider.
    pub is_for_cloud: bool,
}

/// Whose a route is.
#[derive(Clone, Copy)]
enum RouteOwner {
    /// It is not in use, or has no credential of its own, like a proxy that passes on any.
    Anyone,
    /// Its credential, in this variable, is the account's secret.
    Account(&'static str),
    /// It belongs to a credential that this run is not to use.
    Other,
}

impl Router<'_> {
    pub fn routing(&self) -> Routing {
        let mut routing = Routing::default();
        let mut needed = Vec::new();
        for route in &ROUTES {
            let owner = self.owner(route);
            match owner {
                RouteOwner::Other => {
                    routing.overruled.extend(route.variables());
                    let choices = route.switches.iter().chain(route.addresses);
                    let chosen = choices.filter(|name| self.is_on(name));
                    routing.ignored_addresses.extend(chosen);
                }
                // An agent sends every credential that it has, not only the one that counts.
                _ if self.must_pay => routing.overruled.extend(self.rival_credentials(route)),
                _ => {}
            }
            if let RouteOwner::Account(variable) = owner {
                routing.secret_variables.push(variable);
                routing.is_for_cloud |= self.any_is_on(route.switches);
                if let Some(headers) = route.headers {
                    needed.push(headers);
                }
            }
        }
        // Routes share their headers' variable.
        routing.overruled.retain(|name| !needed.contains(name));
        routing
    }

    /// The shell's credentials for addresses in the settings. They must stay wherever those
    /// addresses cannot be overruled.
    pub fn credentials_for_configured_addresses(&self) -> Vec<&'static str> {
        let is_configured = |name: &&str| self.configured.contains_key(*name);
        let routes = ROUTES
            .iter()
            .filter(|route| route.addresses.iter().any(is_configured));
        routes
            .filter_map(|route| self.credential(route))
            .filter(|name| !is_configured(name))
            .collect()
    }

    fn owner(&self, route: &Route) -> RouteOwner {
        let is_switched_on = self.any_is_on(route.switches);
        if !is_switched_on && !self.any_is_on(route.addresses) {
            return RouteOwner::Anyone;
        }
        match self.base_url {
            Some(_) if is_switched_on => return RouteOwner::Other,
            Some((variable, url)) if route.addresses.contains(&variable) => {
                let is_same = self
                    .value(variable)
                    .is_some_and(|set| set.trim_end_matches('/') == url);
                return if is_same {
                    RouteOwner::Anyone
                } else {
                    RouteOwner::Other
                };
            }
            _ => {}
        }
        let Some(credential) = self.credential(route) else {
            // A secret in the keychain remembers the variable that it came from.
            let mut credentials = route.credentials.iter();
            return match credentials.find(|name| self.secret_variable == Some(name)) {
                Some(variable) => RouteOwner::Account(variable),
                // The cloud's own sign-in would pay.
                None if is_switched_on && self.must_pay => RouteOwner::Other,
                None => RouteOwner::Anyone,
            };
        };
        if self.value(credential) == self.secret {
            RouteOwner::Account(credential)
        } else if self.must_pay || self.is_withheld(credential) || route.headers == Some(credential)
        {
            RouteOwner::Other
        } else {
            RouteOwner::Anyone
        }
    }

    /// The variable with the credential that the route's address is meant for.
    fn credential(&self, route: &Route) -> Option<&'static str> {
        let is_set = |name: &&str| self.value(name).is_some();
        if let Some(own) = route.credentials.iter().copied().find(is_set) {
            return Some(own);
        }
        let uses_gateway = route.gateway_switch.is_some_and(|name| self.is_on(name));
        if uses_gateway && is_set(&GATEWAY_TOKEN) {
            return Some(GATEWAY_TOKEN);
        }
        self.credential_headers(route)
    }

    /// The route's variable for headers, if one of them takes the place of a key.
    fn credential_headers(&self, route: &Route) -> Option<&'static str> {
        let headers = self.value(route.headers?)?;
        let mut names = headers
            .split(['\n', ','])
            .filter_map(|header| Some(header.split_once(':')?.0));
        let has_credential =
            names.any(|name| CREDENTIAL_HEADERS.contains(&name.trim().to_lowercase().as_str()));
        route.headers.filter(|_| has_credential)
    }

    /// The route's credentials that are not the account's. Headers that go with the account's own
    /// address are left alone.
    fn rival_credentials(&self, route: &Route) -> Vec<&'static str> {
        let mut variables = route.credentials.to_vec();
        if self.base_url.is_none()
            && let Some(headers) = self.credential_headers(route)
        {
            variables.push(headers);
        }
        let is_rival = |value| Some(value) != self.secret;
        variables.retain(|name| self.value(name).is_some_and(is_rival));
        variables
    }

    /// As the agent would see it.
    fn value(&self, name: &str) -> Option<&str> {
        let value = match self.configured.get(name) {
            Some(value) => value.trim(),
            None => self.env.text(name)?.trim(),
        };
        (!value.is_empty()).then_some(value)
    }

    fn is_on(&self, name: &str) -> bool {
        self.value(name)
            .is_some_and(|value| !["0", "false"].contains(&value))
    }

    fn any_is_on(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.is_on(name))
    }

    fn is_withheld(&self, name: &str) -> bool {
        !self.configured.contains_key(name) && self.withheld.iter().any(|withheld| withheld == name)
    }
}

impl Route {
    fn variables(&self) -> impl Iterator<Item = &'static str> {
        let lists = [self.switches, self.addresses, self.credentials];
        lists
            .into_iter()
            .flatten()
            .copied()
            .chain(self.gateway_switch)
            .chain(self.headers)
    }
}

/// Every variable that a route may have its credential in.
pub fn credential_variables() -> Vec<&'static str> {
    let variables = ROUTES.iter().flat_map(|route| route.credentials);
    variables.copied().collect()
}
