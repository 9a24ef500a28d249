//! What each model API takes and gives back.

mod anthropic;
mod gemini;
mod openai;

use serde_json::Value;

use super::{Completion, JsonSchema, Prompt};
use crate::accounts::{Account, Auth, Dialect, Worker};
use crate::agents::Tokens;

/// Room for a long document. Anthropic wants anything longer to be streamed.
const OUTPUT_TOKENS: u32 = 21_000;
/// Where reasoning comes out of the same limit.
const OUTPUT_TOKENS_WITH_REASONING: u32 = 32_000;

// Reasons for stopping. They are not kept apart by dialect, since routers pass on one another's.
const CUT_OFF: [&str; 7] = [
    "max_output_tokens",
    "incomplete",
    "max_tokens",
    "model_context_window_exceeded",
    "MAX_TOKENS",
    "length",
    "model_length",
];
const DECLINED: [&str; 5] = [
    "content_filter",
    "refusal",
    "schema_enforcement_failed",
    "failed",
    "error",
];

/// What a request is made from.
pub struct RequestInput<'a> {
    pub account: &'a Account,
    pub model: &'a str,
    pub prompt: &'a Prompt,
    pub schema: JsonSchema<'a>,
}

impl RequestInput<'_> {
    fn base_url(&self) -> &str {
        self.account.url().unwrap_or_default()
    }

    fn max_output_tokens(&self, default: u32) -> u32 {
        self.account.max_output_tokens.map_or(default, u32::from)
    }
}

/// What to post, and where.
pub struct ApiRequest {
    pub url: String,
    pub body: Value,
}

impl ApiRequest {
    /// Only Chat Completions has servers that know no schemas.
    pub fn has_optional_schema(&self) -> bool {
        self.body.get("response_format").is_some()
    }

    pub fn remove_schema(&mut self) {
        if let Some(body) = self.body.as_object_mut() {
            body.shift_remove("response_format");
        }
    }
}

/// The parts of a response that say what the model wrote, and why it stopped.
struct Generated<'a> {
    text: String,
    stop_reason: Option<&'a str>,
    refusal: Option<&'a str>,
}

pub fn request(dialect: Dialect, input: &RequestInput) -> ApiRequest {
    match dialect {
        Dialect::Responses => openai::responses_request(input),
        Dialect::ChatCompletions => openai::chat_request(input),
        Dialect::Messages => anthropic::request(input),
        Dialect::GenerateContent => gemini::request(input),
    }
}

/// The secret's header, and any other that the API requires.
pub fn headers(dialect: Dialect, worker: &Worker) -> Vec<(&str, String)> {
    let account = &worker.account;
    let key_header = match (dialect, account.auth) {
        (Dialect::Messages, Auth::ApiKey) => Some(anthropic::KEY_HEADER),
        (Dialect::GenerateContent, Auth::ApiKey) => Some(gemini::KEY_HEADER),
        _ => None,
    };
    let mut headers = Vec::new();
    if let Some(secret) = &worker.secret {
        headers.push(match account.auth_header.as_deref().or(key_header) {
            Some(name) => (name, secret.clone()),
            None => ("authorization", format!("Bearer {secret}")),
        });
    }
    if dialect == Dialect::Messages {
        headers.push(("anthropic-version", anthropic::VERSION.to_owned()));
    }
    headers
}

pub fn completion(dialect: Dialect, response: &Value) -> Completion {
    let generated = match dialect {
        Dialect::Responses => openai::responses_generated(response),
        Dialect::ChatCompletions => openai::chat_generated(response),
        Dialect::Messages => anthropic::generated(response),
        Dialect::GenerateContent => gemini::generated(response),
    };
    let stop_reason = generated.stop_reason.unwrap_or_default();
    let refusal = match generated.refusal {
        Some(words) if !words.is_empty() => Some(words),
        _ if DECLINED.contains(&stop_reason) => Some(stop_reason),
        _ => None,
    };
    Completion {
        text: generated.text,
        is_cut_off: CUT_OFF.contains(&stop_reason),
        refusal: refusal.map(str::to_owned),
    }
}

/// What a response says that it used, whether or not it is an error.
pub fn tokens(dialect: Dialect, response: &Value) -> Tokens {
    match dialect {
        Dialect::Responses => openai::tokens(&response["usage"], "input", "output"),
        Dialect::ChatCompletions => openai::tokens(&response["usage"], "prompt", "completion"),
        Dialect::Messages => anthropic::tokens(&response["usage"]),
        Dialect::GenerateContent => gemini::tokens(&response["usageMetadata"]),
    }
}

/// The model that answered, which a router may have chosen.
pub fn served_model(response: &Value) -> Option<&str> {
    let model = response["model"].as_str();
    model.or(response["modelVersion"].as_str())
}

fn joined_text<'a>(parts: impl Iterator<Item = &'a Value>) -> String {
    parts.filter_map(|part| part["text"].as_str()).collect()
}
