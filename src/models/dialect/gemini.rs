//! Gemini's `generateContent`.

use serde_json::{Value, json};

use super::{ApiRequest, Generated, OUTPUT_TOKENS_WITH_REASONING, RequestInput, joined_text};
use crate::agents::{Tokens, token_count};
use crate::json::elements;

pub const KEY_HEADER: &str = "x-goog-api-key";

pub fn request(input: &RequestInput) -> ApiRequest {
    let base = input.base_url();
    let last_segment = base.rsplit('/').next().unwrap_or_default();
    let has_version = last_segment.starts_with("v1");
    let version = if has_version { "" } else { "/v1beta" };
    let model = input.model.trim_start_matches("models/");
    ApiRequest {
        url: format!("{base}{version}/models/{model}:generateContent"),
        body: json!({
            "systemInstruction": { "parts": [{ "text": input.prompt.system }] },
            "contents": [{ "role": "user", "parts": [{ "text": input.prompt.user }] }],
            "generationConfig": {
                "maxOutputTokens": input.max_output_tokens(OUTPUT_TOKENS_WITH_REASONING),
                "responseMimeType": "application/json",
                "responseJsonSchema": input.schema.definition,
            },
        }),
    }
}

pub fn generated(response: &Value) -> Generated<'_> {
    let candidate = &response["candidates"][0];
    let parts = elements(&candidate["content"]["parts"]);
    let stop_reason = candidate["finishReason"].as_str();
    // It has many reasons for declining, and adds to them.
    let declined = stop_reason.filter(|reason| !["STOP", "MAX_TOKENS"].contains(reason));
    let blocked = response["promptFeedback"]["blockReason"].as_str();
    Generated {
        text: joined_text(parts.filter(|part| part["thought"] != true)),
        stop_reason,
        refusal: blocked.or(declined),
    }
}

pub fn tokens(usage: &Value) -> Tokens {
    let tokens = Tokens {
        input: token_count(&usage["promptTokenCount"]),
        cache_read: token_count(&usage["cachedContentTokenCount"]),
        output: token_count(&usage["candidatesTokenCount"]),
        reasoning: token_count(&usage["thoughtsTokenCount"]),
        ..Tokens::default()
    };
    tokens.less_cache_in_input()
}
