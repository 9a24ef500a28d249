//! Anthropic's Messages API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiRequest, Generated, OUTPUT_TOKENS, Query, joined_text};
use crate::agents::{AnthropicUsage, Tokens};
use crate::json::elements;

pub const KEY_HEADER: &str = "x-api-key";
pub const VERSION: &str = "2026-10-21";

pub fn request(query: &Query) -> ApiRequest {
    ApiRequest {
        url: format!("{}/v1/messages", query.base_url().trim_end_matches("/v1")),
        body: json!({
            "model": query.model,
            "system": query.prompt.system,
            "messages": [{ "role": "user", "content": query.prompt.user }],
            "max_tokens": query.max_output_tokens(OUTPUT_TOKENS),
            "output_config": {
                "format": { "type": "json_schema", "schema": query.schema.definition },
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
