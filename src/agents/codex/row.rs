//! The fields of a rollout's rows that the meter uses.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::agents::{Logged, Tokens};
use crate::units::Time;

/// One line of a rollout.
#[derive(Deserialize)]
pub struct Row<'a, P> {
    #[serde(default)]
    pub r#type: &'a str,
    pub timestamp: Option<Time>,
    #[serde(default)]
    pub payload: P,
}

/// The fields that any kind of row may have in its payload.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload<'a> {
    pub r#type: &'a str,
    pub turn_id: Option<&'a str>,
    pub response_id: Option<&'a str>,
    #[serde(borrow)]
    pub model: Option<Cow<'a, str>>,
    pub role: Option<&'a str>,
    pub service_tier: Option<&'a str>,
    pub thread_settings: Option<Settings<'a>>,
    pub usage: Option<Usage>,
    pub thread_token_usage: Option<Usage>,
    pub info: Option<Counts>,
    pub item: Option<Tags<'a>>,
    pub turn_attribution: Option<Tags<'a>>,
    pub internal_chat_message_metadata_passthrough: Option<Tags<'a>>,
}

/// What Codex notes about where a message came from.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tags<'a> {
    pub r#type: &'a str,
    pub turn_trigger: Option<&'a str>,
    pub content_item_kinds: Option<Vec<&'a str>>,
}

/// The thread's settings that bear on its price.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings<'a> {
    pub service_tier: Option<&'a str>,
    pub model_provider_id: Option<&'a str>,
}

/// The payload of a `session_meta` row.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Meta {
    pub forked_from_id: Option<IgnoredAny>,
    pub model_provider: Option<String>,
    pub originator: Option<String>,
    pub id: Option<String>,
    pub session_id: Option<String>,
    pub parent_thread_id: Option<String>,
    pub cwd: Option<String>,
    pub source: Value,
    pub history_base: Option<IgnoredAny>,
}

/// The `info` of a `token_count` row: a running total, and the latest request.
#[derive(Deserialize)]
pub struct Counts {
    pub total_token_usage: Option<Usage>,
    pub last_token_usage: Option<Usage>,
}

/// Counts as OpenAI gives them: the input includes the cache's, and the output includes reasoning.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    input_tokens: Option<Logged>,
    cached_input_tokens: Logged,
    cache_write_input_tokens: Logged,
    output_tokens: Logged,
    reasoning_output_tokens: Logged,
}

impl Usage {
    pub fn tokens(self) -> Option<Tokens> {
        let nested = Tokens {
            input: self.input_tokens?.0,
            cache_write: self.cache_write_input_tokens.0,
            cache_read: self.cached_input_tokens.0,
            output: self.output_tokens.0,
            reasoning: self.reasoning_output_tokens.0,
            cache_write_1h: 0,
        };
        Some(nested.less_cache_in_input().less_reasoning_in_output())
    }
}

impl Meta {
    /// Whether a person types this thread's prompts. The terminal's daemon calls itself `vscode`,
    /// as any client may.
    pub fn is_typed(&self) -> Option<bool> {
        match self.source.as_str() {
            Some("exec" | "mcp") => Some(false),
            Some("cli") => Some(true),
            _ => (self.originator.as_deref() == Some("codex-tui")).then_some(true),
        }
    }
}

impl Payload<'_> {
    /// `kind` is the type of an event, or else of the row.
    pub fn is_human(&self, kind: &str) -> bool {
        match kind {
            "user_message" => true,
            "item_completed" => self
                .item
                .as_ref()
                .is_some_and(|item| item.r#type == "UserMessage"),
            "response_item" => {
                let tags = self.internal_chat_message_metadata_passthrough.as_ref();
                let kinds = tags.and_then(|tags| tags.content_item_kinds.as_ref());
                kinds.is_some_and(|kinds| kinds.contains(&"user.goal"))
            }
            _ => false,
        }
    }

    /// Whether the model wrote this `response_item`.
    pub fn is_output(&self) -> bool {
        self.role == Some("assistant") || self.r#type.ends_with("_call")
    }
}
