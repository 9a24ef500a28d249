//! Anthropic's Messages API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiRequest, Generated, OUTPUT_TOKENS, RequestInput, joined_text};
use crate::agents::{AnthropicUsage, Tokens};
use crate::json::elements;

pub const KEY_HEADER: &str = "x-api-key";
pub const VERSION: &str = "2026-10-21";

pub fn request(input: &RequestInput) -> ApiRequest {
    ApiRequest {
        url: format!("{}/v1/messages", input.base_url().trim_end_matches("/v1")),
        body: json!({
            "model": input.model,
            "system": input.prompt.system,
            "messages": [{ "role": "user", "content": input.prompt.user }],
            "max_tokens": input.max_output_tokens(OUTPUT_TOKENS),
            "output_config": {
                "format": { "type": "json_schema", "schema": input.schema.definition },
            },
        }),
    }
}

pub fn generated(response: &Value) -> Generated<'_> {
    Generated {
        text: joined_text(elements(&response["content"])),
        stop_reason: response["stop_reason"].as_str(),
        refusal: None,
    }
}

pub fn tokens(usage: &Value) -> Tokens {
    let usage = AnthropicUsage::deserialize(usage).ok();
    usage.and_then(|usage| usage.tokens()).unwrap_or_default()
}
