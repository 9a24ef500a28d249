//! The usage objects of the model APIs, which agents copy into their logs.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Billing, Logged, Terms, Tokens};

/// The `usage` of a reply from Anthropic's API.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AnthropicUsage<'a> {
    input_tokens: Logged,
    cache_creation_input_tokens: Logged,
    cache_read_input_tokens: Logged,
    output_tokens: Option<Logged>,
    output_tokens_details: Option<OutputDetails>,
    cache_creation: Option<CacheLifetimes>,
    pub speed: Option<&'a str>,
    inference_geo: Option<&'a str>,
    server_tool_use: Option<ServerTools>,
    /// Parsed only if it has something to add, which is rare.
    #[serde(borrow)]
    iterations: Option<&'a RawValue>,
}

/// One of the calls to a model that the API made to produce a reply.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Iteration {
    r#type: String,
    model: Option<String>,
}

/// The iterations that are billed besides the reply's own counts.
const BILLED_APART: [&str; 2] = ["advisor_message", "compaction"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerTools {
    web_search_requests: Logged,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OutputDetails {
    thinking_tokens: Logged,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct CacheLifetimes {
    ephemeral_5m_input_tokens: Logged,
    ephemeral_1h_input_tokens: Logged,
}

impl AnthropicUsage<'_> {
    pub fn billing(&self) -> Billing {
        Billing {
            terms: Terms::default().with(Terms::US_ONLY, self.inference_geo == Some("us")),
            web_searches: self
                .server_tool_use
                .as_ref()
                .map_or(0, |tools| tools.web_search_requests.0),
            logged_nanodollars: 0,
        }
    }

    /// The calls that `tokens` leaves out, such as those to an advisor, each with its model
    /// if it names one.
    pub fn side_calls(&self) -> Vec<(Option<String>, Tokens)> {
        let iterations = self.iterations.map_or("", RawValue::get);
        if !BILLED_APART.iter().any(|kind| iterations.contains(kind)) {
            return Vec::new();
        }
        let side_call = |json: &RawValue| {
            let iteration: Iteration = serde_json::from_str(json.get()).ok()?;
            let tokens = serde_json::from_str::<AnthropicUsage>(json.get())
                .ok()?
                .tokens()?;
            BILLED_APART
                .contains(&&*iteration.r#type)
                .then_some((iteration.model, tokens))
        };
        serde_json::from_str::<Vec<_>>(iterations)
            .unwrap_or_default()
            .into_iter()
            .filter_map(side_call)
            .collect()
    }

    /// None if this is not a usage object that we know.
    pub fn tokens(&self) -> Option<Tokens> {
        let lifetimes = self.cache_creation.unwrap_or_default();
        let brief = lifetimes.ephemeral_5m_input_tokens.0;
        let long = lifetimes.ephemeral_1h_input_tokens.0;
        let tokens = Tokens {
            input: self.input_tokens.0,
            cache_write: self.cache_creation_input_tokens.0.max(brief + long),
            cache_read: self.cache_read_input_tokens.0,
            output: self.output_tokens?.0,
            reasoning: self
                .output_tokens_details
                .as_ref()
                .map_or(0, |details| details.thinking_tokens.0),
            cache_write_1h: long,
        };
        Some(tokens.less_reasoning_in_output())
    }
}
