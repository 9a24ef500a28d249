//! The usage objects of the model APIs, which agents copy into their logs.

use serde::Deserialize;

use super::{Logged, Tokens};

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
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OutputDetails {
    thinking_tokens: Logged,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheLifetimes {
    ephemeral_5m_input_tokens: Logged,
    ephemeral_1h_input_tokens: Logged,
}

impl AnthropicUsage<'_> {
    /// None if this is not a usage object that we know.
    pub fn tokens(&self) -> Option<Tokens> {
        let (brief, long) = (self.cache_creation.as_ref())
            .map_or((0, 0), |split| (split.ephemeral_5m_input_tokens.0, split.ephemeral_1h_input_tokens.0));
        let tokens = Tokens {
            input: self.input_tokens.0,
            cache_write: self.cache_creation_input_tokens.0.max(brief + long),
            cache_read: self.cache_read_input_tokens.0,
            output: self.output_tokens?.0,
            reasoning: self.output_tokens_details.as_ref().map_or(0, |details| details.thinking_tokens.0),
            cache_write_1h: long,
        };
        Some(tokens.less_reasoning_in_output())
    }
}
