//! What each model API takes and gives back.

use serde::Deserialize;
use serde_json::{Value, json};

use super::contract::SCHEMA;
use super::{Request, elements};
use crate::accounts::{Account, Auth, Dialect};
use crate::agents::{AnthropicUsage, Logged, Tokens};

/// Room for 50 tasks. Anthropic wants a longer reply streamed.
const REPLY_TOKENS: u32 = 21_000;
/// Where reasoning comes out of the same limit.
const REASONED_REPLY_TOKENS: u32 = 32_000;

pub struct Call {
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Value,
}

#[derive(Default)]
pub struct Completion {
    pub text: String,
    pub model: Option<String>,
    pub tokens: Tokens,
    pub is_cut_off: bool,
    pub refusal: Option<String>,
}

pub fn call(
    dialect: Dialect,
    account: &Account,
    secret: Option<&str>,
    model: &str,
    request: &Request,
) -> Call {
    let (base, Request { system, user }) = (account.url().unwrap_or_default(), request);
    let limit = |default| account.max_output_tokens.map_or(default, u32::from);
    let named = json!({ "name": "planner_response", "strict": true, "schema": *SCHEMA });
    let (url, key_header, body) = match dialect {
        Dialect::Responses => {
            let mut format = named;
            format["type"] = "json_schema".into();
            let body = json!({
                "model": model, "instructions": system, "input": user, "store": false,
                "max_output_tokens": limit(REASONED_REPLY_TOKENS), "text": { "format": format },
            });
            (format!("{base}/responses"), None, body)
        }
        Dialect::Messages => {
            let body = json!({
                "model": model, "system": system, "messages": [{ "role": "user", "content": user }],
                "max_tokens": limit(REPLY_TOKENS), "output_config": { "format": { "type": "json_schema", "schema": *SCHEMA } },
            });
            (
                format!("{}/v1/messages", base.trim_end_matches("/v1")),
                Some("x-api-key"),
                body,
            )
        }
        Dialect::GenerateContent => {
            let body = json!({
                "systemInstruction": { "parts": [{ "text": system }] },
                "contents": [{ "role": "user", "parts": [{ "text": user }] }],
                "generationConfig": {
                    "maxOutputTokens": limit(REASONED_REPLY_TOKENS), "responseMimeType": "application/json", "responseJsonSchema": *SCHEMA,
                },
            });
            let version = if base
                .rsplit('/')
                .next()
                .is_some_and(|last| last.starts_with("v1"))
            {
                ""
            } else {
                "/v1beta"
            };
            (
                format!(
                    "{base}{version}/models/{}:generateContent",
                    model.trim_start_matches("models/")
                ),
                Some("x-goog-api-key"),
                body,
            )
        }
        Dialect::ChatCompletions => {
            let mut body = json!({
                "model": model, "messages": [{ "role": "system", "content": system }, { "role": "user", "content": user }],
                "max_tokens": limit(REPLY_TOKENS), "response_format": { "type": "json_schema", "json_schema": named },
            });
            if base.contains("://openrouter.ai/") {
                body["provider"] = json!({ "require_parameters": true });
            }
            (format!("{base}/chat/completions"), None, body)
        }
    };
    let key_header = account
        .auth_header
        .as_deref()
        .or(key_header.filter(|_| account.auth == Auth::ApiKey));
    let key = secret.map(|secret| {
        key_header.map_or(("authorization", format!("Bearer {secret}")), |name| {
            (name, secret.to_owned())
        })
    });
    let version =
        (dialect == Dialect::Messages).then(|| ("anthropic-version", "2026-10-21".to_owned()));
    Call {
        url,
        headers: key
            .into_iter()
            .chain(version)
            .map(|(name, value)| (name.to_owned(), value))
            .collect(),
        body,
    }
}

pub fn completion(dialect: Dialect, reply: &Value) -> Completion {
    let (usage, choice, candidate) = (
        &reply["usage"],
        &reply["choices"][0],
        &reply["candidates"][0],
    );
    let (text, tokens, stop, refusal) = match dialect {
        Dialect::Responses => {
            let parts = || {
                elements(&reply["output"])
                    .filter(|item| item["type"] == "message")
                    .flat_map(|item| elements(&item["content"]))
            };
            let stop = reply["incomplete_details"]["reason"]
                .as_str()
                .or(reply["status"].as_str());
            (
                texts(parts()),
                nested(usage, "input", "output"),
                stop,
                parts().find_map(|part| part["refusal"].as_str()),
            )
        }
        Dialect::Messages => {
            let tokens = AnthropicUsage::deserialize(usage)
                .ok()
                .and_then(|usage| usage.tokens());
            (
                texts(elements(&reply["content"])),
                tokens.unwrap_or_default(),
                reply["stop_reason"].as_str(),
                None,
            )
        }
        Dialect::GenerateContent => {
            let [input, cache_read, output, reasoning] =
                ["prompt", "cachedContent", "candidates", "thoughts"]
                    .map(|name| count(&reply["usageMetadata"][format!("{name}TokenCount")]));
            let tokens = Tokens {
                input,
                cache_read,
                output,
                reasoning,
                ..Tokens::default()
            }
            .less_cache_in_input();
            let stop = candidate["finishReason"].as_str();
            let refusal = reply["promptFeedback"]["blockReason"]
                .as_str()
                .or(stop.filter(|stop| !["STOP", "MAX_TOKENS"].contains(stop)));
            (
                texts(
                    elements(&candidate["content"]["parts"]).filter(|part| part["thought"] != true),
                ),
                tokens,
                stop,
                refusal,
            )
        }
        Dialect::ChatCompletions => {
            let content = &choice["message"]["content"];
            let text = content
                .as_str()
                .map_or_else(|| texts(elements(content)), str::to_owned);
            (
                text,
                nested(usage, "prompt", "completion"),
                choice["finish_reason"].as_str(),
                choice["message"]["refusal"].as_str(),
            )
        }
    };
    let cut = [
        "max_output_tokens",
        "incomplete",
        "max_tokens",
        "model_context_window_exceeded",
        "MAX_TOKENS",
        "length",
        "model_length",
    ];
    let refused = [
        "content_filter",
        "refusal",
        "schema_enforcement_failed",
        "failed",
        "error",
    ];
    Completion {
        text,
        model: reply["model"]
            .as_str()
            .or(reply["modelVersion"].as_str())
            .map(str::to_owned),
        tokens,
        is_cut_off: stop.is_some_and(|stop| cut.contains(&stop)),
        refusal: refusal
            .filter(|refusal| !refusal.is_empty())
            .or(stop.filter(|stop| refused.contains(stop)))
            .map(str::to_owned),
    }
}

fn texts<'a>(parts: impl Iterator<Item = &'a Value>) -> String {
    parts.filter_map(|part| part["text"].as_str()).collect()
}

fn count(value: &Value) -> u64 {
    Logged::deserialize(value).unwrap_or_default().0
}

/// OpenAI's counts, which include their own details.
fn nested(usage: &Value, input: &str, output: &str) -> Tokens {
    let detail = |side, name| count(&usage[format!("{side}_tokens_details")][name]);
    let tokens = Tokens {
        input: count(&usage[format!("{input}_tokens")]),
        cache_write: detail(input, "cache_write_tokens"),
        cache_read: detail(input, "cached_tokens"),
        output: count(&usage[format!("{output}_tokens")]),
        reasoning: detail(output, "reasoning_tokens"),
        cache_write_1h: 0,
    };
    tokens.less_cache_in_input().less_reasoning_in_output()
}
