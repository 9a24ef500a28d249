//! The fields of a Claude Code row that the meter uses.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::agents::AnthropicUsage;
use crate::units::Time;

/// One line of a log. `D` is what its `data` is read as.
#[derive(Default, Deserialize)]
#[serde(
    default,
    rename_all = "camelCase",
    bound(deserialize = "D: Default + Deserialize<'de>")
)]
pub struct Row<'a, D = IgnoredAny> {
    pub r#type: &'a str,
    pub subtype: &'a str,
    pub operation: &'a str,
    pub timestamp: Option<Time>,
    pub session_id: Option<&'a str>,
    pub agent_id: Option<&'a str>,
    #[serde(borrow)]
    pub cwd: Cow<'a, str>,
    pub uuid: Option<&'a str>,
    pub request_id: Option<&'a str>,
    pub request_ref: Option<&'a str>,
    pub request_session_id: Option<&'a str>,
    pub forked_from: Option<IgnoredAny>,
    pub turn_origin: Option<&'a str>,
    pub entrypoint: Option<&'a str>,
    pub is_sidechain: bool,
    pub is_compact_summary: bool,
    pub is_meta: bool,
    pub is_api_error_message: bool,
    pub tool_use_result: Option<IgnoredAny>,
    pub hook_errors: Vec<IgnoredAny>,
    pub message: Message<'a>,
    pub attachment: Attachment<'a>,
    pub data: D,
}

/// The API's message, in a row that is a reply.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message<'a> {
    pub id: Option<&'a str>,
    #[serde(borrow)]
    pub model: Cow<'a, str>,
    pub stop_reason: Option<&'a str>,
    pub usage: Option<AnthropicUsage<'a>>,
}

/// Something added to the conversation, such as a message that was typed mid-turn.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Attachment<'a> {
    pub r#type: &'a str,
    pub command_mode: &'a str,
}

/// The `data` of a `progress` row, in which some releases repeat a sub-agent's row.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProgressData<'a> {
    pub agent_id: Option<&'a str>,
    #[serde(borrow)]
    pub message: Option<Box<Row<'a>>>,
}

/// Other kinds of progress have other things in `data`, which are no reason to lose the row.
pub fn parse(line: &str) -> serde_json::Result<Row<'_, ProgressData<'_>>> {
    serde_json::from_str(line).or_else(|error| match serde_json::from_str::<Row>(line) {
        Ok(row) if !matches!(row.r#type, "assistant" | "user") => Ok(Row::default()),
        _ => Err(error),
    })
}

impl<D> Row<'_, D> {
    pub fn directory(&self) -> Option<&str> {
        Some(&*self.cwd).filter(|cwd| !cwd.is_empty())
    }

    /// Whether a person typed this prompt. Older releases say only how the program was started.
    pub fn is_typed(&self) -> Option<bool> {
        match (self.turn_origin, self.entrypoint) {
            (Some(origin), _) => Some(origin == "human"),
            (None, Some("cli")) => Some(true),
            (None, Some(entrypoint)) if entrypoint.starts_with("sdk") => Some(false),
            _ => None,
        }
    }
}
