//! A message and its parts, which look the same in the tables, the event log and the older JSON files.

use serde::Deserialize;

use crate::agents::log::UNKNOWN_MODEL;
use crate::agents::{Findings, Logged, RequestId, Tokens};
use crate::units::Time;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: String,
    #[serde(rename = "sessionID")]
    pub session: String,
    role: String,
    #[serde(rename = "modelID")]
    model: Option<String>,
    pub time: Times,
    finish: Option<String>,
    tokens: Option<Usage>,
    #[serde(skip)]
    pub parts: Vec<Part>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Times {
    pub created: i64,
    completed: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part {
    #[serde(rename = "messageID")]
    pub message: String,
    r#type: String,
    synthetic: Option<bool>,
    overflow: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    input: Option<Logged>,
    output: Logged,
    reasoning: Logged,
    cache: Cache,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cache {
    read: Logged,
    write: Logged,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Session {
    pub id: String,
    #[serde(rename = "parentID")]
    pub parent: Option<String>,
    pub directory: Option<String>,
    pub time: Times,
}

impl Part {
    pub fn is_overflow(&self) -> bool {
        self.overflow == Some(true)
    }
}

impl Message {
    pub fn is_user(&self) -> bool {
        self.role == "user"
    }

    fn tokens(&self) -> Option<Tokens> {
        let Usage { input, output, reasoning, cache } = self.tokens.as_ref()?;
        let (input, output, reasoning) = (input.as_ref()?.0, output.0, reasoning.0);
        Some(Tokens {
            input,
            output,
            reasoning,
            cache_read: cache.read.0,
            cache_write: cache.write.0,
            cache_write_1h: 0,
        })
    }
}

impl Session {
    /// Reports a run of this session's messages, oldest first.
    pub fn report(
        &self,
        messages: impl IntoIterator<Item = Message>,
        after_overflow: &mut bool,
        found: &mut Findings,
    ) {
        // A fork copies messages under new ids, but with their old times.
        for message in messages.into_iter().filter(|message| message.time.created >= self.time.created) {
            let thread = found.thread(&self.id);
            thread.place(self.parent.as_deref(), self.directory.as_deref());
            let at = Time(message.time.created);
            if message.is_user() {
                let typed = message
                    .parts
                    .iter()
                    .any(|part| part.r#type != "compaction" && part.synthetic != Some(true));
                // After a request was refused as too large, the prompt is written again as if typed.
                if typed && self.parent.is_none() && !*after_overflow {
                    thread.turn(at);
                }
                *after_overflow = message.parts.iter().any(Part::is_overflow);
            } else if message.role == "assistant" {
                let (model, tokens) = (message.model.as_deref().unwrap_or(UNKNOWN_MODEL), message.tokens());
                thread.request(
                    RequestId::of(&["opencode", &message.id]),
                    (at, at),
                    model,
                    tokens.unwrap_or_default(),
                );
                thread.active(at, true);
                if let Some(completed) = message.time.completed {
                    thread.active(Time(completed), message.finish.as_deref() == Some("tool-calls"));
                }
                found.understood = Some(tokens.is_some());
            }
        }
    }
}
