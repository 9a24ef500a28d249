//! OpenAI's Responses API, and Chat Completions.

use serde_json::{Value, json};

use super::{
    ApiRequest, Generated, OUTPUT_TOKENS, OUTPUT_TOKENS_WITH_REASONING, RequestInput, joined_text,
};
use crate::agents::{Tokens, token_count};
use crate::json::elements;

pub fn responses_request(input: &RequestInput) -> ApiRequest {
    let mut format = strict_schema(input);
    format["type"] = "json_schema".into();
    ApiRequest {
        url: format!("{}/responses", input.base_url()),
        body: json!({
            "model": input.model,
            "instructions": input.prompt.system,
            "input": input.prompt.user,
            "store": false,
            "max_output_tokens": input.max_output_tokens(OUTPUT_TOKENS_WITH_REASONING),
            "text": { "format": format },
        }),
    }
}

pub fn chat_request(input: &RequestInput) -> ApiRequest {
    let mut body = json!({
        "model": input.model,
        "messages": [
            { "role": "system", "content": input.prompt.system },
            { "role": "user", "content": input.prompt.user },
        ],
        "max_tokens": input.max_output_tokens(OUTPUT_TOKENS),
        "response_format": { "type": "json_schema", "json_schema": strict_schema(input) },
    });
    if input.base_url().contains("://openrouter.ai/") {
        // Otherwise it may choose a provider that ignores the schema.
        body["provider"] = json!({ "require_parameters": true });
    }
    ApiRequest {
        url: format!("{}/chat/completions", input.base_url()),
        body,
    }
}

fn strict_schema(input: &RequestInput) -> Value {
    json!({ "name": input.schema.name, "strict": true, "schema": input.schema.definition })
}

pub fn responses_generated(response: &Value) -> Generated<'_> {
    let mut parts = elements(&response["output"])
        .filter(|item| item["type"] == "message")
        .flat_map(|message| elements(&message["content"]));
    let why_incomplete = response["incomplete_details"]["reason"].as_str();
    Generated {
        text: joined_text(parts.clone()),
        stop_reason: why_incomplete.or(response["status"].as_str()),
        refusal: parts.find_map(|part| part["refusal"].as_str()),
    }
}

pub fn chat_generated(response: &Value) -> Generated<'_> {
    let choice = &response["choices"][0];
    Generated {
        text: match &choice["message"]["content"] {
            Value::String(text) => text.clone(),
            parts => joined_text(elements(parts)),
        },
        stop_reason: choice["finish_reason"].as_str(),
        refusal: choice["message"]["refusal"].as_str(),
    }
}

/// The two APIs differ only in their words for `input` and `output`. A count includes its details.
pub fn tokens(usage: &Value, input: &str, output: &str) -> Tokens {
    let detail = |side, name| token_count(&usage[format!("{side}_tokens_details")][name]);
    let tokens = Tokens {
        input: token_count(&usage[format!("{input}_tokens")]),
        cache_write: detail(input, "cache_write_tokens"),
        cache_read: detail(input, "cached_tokens"),
        output: token_count(&usage[format!("{output}_tokens")]),
        reasoning: detail(output, "reasoning_tokens"),
        cache_write_1h: 0,
    };
    tokens.less_cache_in_input().less_reasoning_in_output()
}
