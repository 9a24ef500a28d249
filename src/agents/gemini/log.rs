//! `tmp/<project>/chats/`: a file per session, and a folder per session for its sub-agents.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::agents::log::{UNKNOWN_MODEL, has_counts, named, read_document, resume};
use crate::agents::timeline::Timeline;
use crate::agents::{
    Findings, Folder, LineReader, LogFormat, Logged, Logs, Outline, Position, RequestId, Sieve,
    Tokens,
};
use crate::store::Env;
use crate::units::Time;

/// How many directories deep a sub-agent's log can lie.
const DEPTH: usize = 4;

pub const LOGS: Logs = Logs {
    version: 2,
    variables: &["GEMINI_CLI_HOME"],
    roots: |env| root(env).into_iter().collect(),
    folders: |root| vec![Folder::new(root.join("tmp"), DEPTH)],
    format: |file| match chats(file) {
        Some(_) if named(file, ".jsonl") => Some(LogFormat::Lines(|file, state| {
            Box::new(Reader::open(file, state))
        })),
        Some(_) if named(file, ".json") => Some(LogFormat::Document(read_whole)),
        _ => None,
    },
};

pub fn root(env: &Env) -> Option<PathBuf> {
    Some(env.path_or_home("GEMINI_CLI_HOME", "")?.join(".gemini"))
}

/// The `chats` directory that holds the file.
fn chats(file: &Path) -> Option<&Path> {
    file.ancestors()
        .take(DEPTH)
        .find(|dir| dir.ends_with("chats"))
}

/// What is remembered from one row of a log to the next.
#[derive(Default, Serialize, Deserialize)]
struct Reader {
    timeline: Timeline,
    id: String,
    parent: Option<String>,
    cwd: Option<String>,
    /// The first turn since the last request. Compression writes old prompts again, and
    /// only then says so.
    unconfirmed_since: Option<Position>,
    /// The user interrupted the latest tool call. Its result is logged, but goes to no model.
    is_cancelled: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    id: Cow<'a, str>,
    session_id: Option<String>,
    timestamp: Option<Time>,
    model: Option<String>,
    tokens: Option<Usage>,
    content: Option<Content>,
    tool_calls: Option<Vec<ToolCall<'a>>>,
    #[serde(rename = "$patch")]
    patch: Option<Patch>,
    /// Older releases kept all the rows in one document.
    messages: Option<Vec<Row<'a>>>,
    start_time: Option<Time>,
}

#[derive(Deserialize)]
struct ToolCall<'a> {
    status: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Patch {
    remove_ids: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    input: Option<Logged>,
    output: Logged,
    cached: Logged,
    thoughts: Logged,
    tool: Logged,
}

impl Usage {
    fn tokens(self) -> Option<Tokens> {
        let tokens = Tokens {
            input: self.input?.0 + self.tool.0,
            cache_read: self.cached.0,
            output: self.output.0,
            reasoning: self.thoughts.0,
            ..Tokens::default()
        };
        Some(tokens.less_cache_in_input())
    }
}

const CANCELLED: &str = "Request cancelled.";
static SIEVE: LazyLock<Sieve> =
    LazyLock::new(|| Sieve::of(&["tokens", "user", "removeIds", "startTime", CANCELLED]));

impl LineReader for Reader {
    fn sieve(&self) -> &'static Sieve {
        &SIEVE
    }

    fn read(&mut self, line: &str, found: &mut Findings) -> serde_json::Result<()> {
        self.row(serde_json::from_str(line)?, found);
        Ok(())
    }

    fn is_routine(&self, row: &Outline) -> bool {
        // Compression writes old replies again, without their usage.
        let is_copied_reply = row.kind == "gemini" && !row.has_counts;
        NOT_REPLIES.contains(&row.kind)
            || row.kind.starts_with('$')
            || row.kind == "kind"
            || is_copied_reply
    }
}

const NOT_REPLIES: [&str; 4] = ["user", "info", "warning", "error"];

fn read_whole(file: &Path, found: &mut Findings) -> anyhow::Result<()> {
    let text = read_document(file)?;
    let mut document: Row = serde_json::from_str(&text)?;
    let Some(messages) = document.messages.take() else {
        found.replies.note_unknown_form();
        return Ok(());
    };
    let mut reader = Reader::open(file, "");
    reader.row(document, found);
    for message in messages {
        if message.tokens.is_none() && !NOT_REPLIES.contains(&message.r#type) {
            // One reply among others can have been cut off before its usage came.
            if found.replies.understood == 0 && message.r#type != "gemini" {
                found.replies.note_unknown_form();
            }
            found.replies.note_suspect();
        }
        reader.row(message, found);
    }
    if found.replies.understood == 0 && found.replies.doubt > 0 && has_counts(text.as_bytes()) {
        found.replies.note_unknown_form();
    }
    Ok(())
}

impl Reader {
    fn open(file: &Path, state: &str) -> Self {
        let reader: Self = resume(state);
        if !reader.id.is_empty() {
            return reader;
        }
        let name = |path: &Path| {
            path.file_stem()
                .map(|name| name.to_string_lossy().into_owned())
        };
        let project = chats(file)
            .and_then(|chats| fs::read_to_string(chats.with_file_name(".project_root")).ok());
        Self {
            id: name(file).unwrap_or_default(),
            parent: file
                .parent()
                .filter(|dir| !dir.ends_with("chats"))
                .and_then(name),
            cwd: project.map(|path| path.trim().to_owned()),
            ..reader
        }
    }

    fn row(&mut self, row: Row, found: &mut Findings) {
        if let Some(id) = row.session_id {
            self.id = id;
        }
        let thread = found.thread(&self.id);
        thread.place(self.parent.as_deref(), self.cwd.as_deref());
        match (row.r#type, row.tokens, row.content) {
            ("gemini", Some(usage), content) => {
                let when = self.timeline.row(row.timestamp, thread);
                let tokens = usage.tokens();
                let model = row.model.as_deref().unwrap_or(UNKNOWN_MODEL);
                thread.request(
                    RequestId::of(&["gemini", &row.id]),
                    when,
                    model,
                    tokens.unwrap_or_default(),
                );
                let calls = row.tool_calls.unwrap_or_default();
                self.is_cancelled = calls.iter().any(|call| call.status == Some("cancelled"));
                let is_final_answer = calls.is_empty() && content == Some(Content::Text);
                thread.active(when.at, !self.is_cancelled && !is_final_answer);
                self.unconfirmed_since = None;
                found.replies.note(tokens);
            }
            ("user", _, Some(Content::ToolResult)) => {
                let when = self.timeline.row(row.timestamp, thread);
                thread.active(when.at, !self.is_cancelled);
            }
            ("user", _, Some(Content::Text))
                if self.parent.is_none() && !is_opening_context(&row.id) =>
            {
                let position = self.timeline.turn(row.timestamp, thread);
                self.unconfirmed_since.get_or_insert(position);
                thread.turn(position, None);
            }
            ("info", _, Some(Content::Cancelled)) => {
                let when = self.timeline.row(row.timestamp, thread);
                thread.active(when.at, false);
            }
            _ if self.parent.is_some() && row.start_time.is_some() => {
                self.timeline.begin_sub_agent(row.start_time, thread);
            }
            _ => {}
        }
        if row.patch.is_some_and(|patch| patch.remove_ids.is_some()) {
            if let Some(since) = self.unconfirmed_since {
                let position = self.timeline.position();
                found.thread(&self.id).retract(since..=position);
            }
            self.unconfirmed_since = None;
        }
        for message in row.messages.unwrap_or_default() {
            self.row(message, found);
        }
    }
}

/// Typed rows have a UUID, with dashes.
fn is_opening_context(id: &str) -> bool {
    id.len() == uuid::fmt::Simple::LENGTH && !id.contains('-')
}

/// What kind of content a row has. The text itself is not kept.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Empty,
    Text,
    ToolResult,
    Cancelled,
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // As bytes, because the text need not be valid Unicode.
        deserializer.deserialize_bytes(Self::Empty)
    }
}

impl<'de> Visitor<'de> for Content {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("text or parts")
    }

    fn visit_bytes<E>(self, text: &[u8]) -> Result<Self, E> {
        Ok(match text {
            [] => Self::Empty,
            _ if text == CANCELLED.as_bytes() => Self::Cancelled,
            _ => Self::Text,
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut parts: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Part {
            function_response: Option<IgnoredAny>,
        }

        while let Some(part) = parts.next_element::<Part>()? {
            self = if part.function_response.is_some() || self == Self::ToolResult {
                Self::ToolResult
            } else {
                Self::Text
            };
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::agents::reader_fixture::{date, read_rows, summary};

    const LOG: &str = "tmp/app/chats/a.jsonl";

    fn read(file: &str, rows: &[Value]) -> String {
        summary(&read_rows(&LOGS, file, rows))
    }

    fn prompt(second: i64) -> Value {
        json!({ "type": "user", "id": "u-1", "timestamp": date(second), "content": "go" })
    }

    fn reply(second: i64, id: &str) -> Value {
        json!({
            "type": "gemini",
            "id": id,
            "timestamp": date(second),
            "content": "done",
            "tokens": { "input": 100, "cached": 60, "output": 5, "thoughts": 2 },
        })
    }

    #[test]
    fn a_reply_that_is_written_again_with_its_tool_calls_counts_once() {
        let mut again = reply(1, "g1");
        again["toolCalls"] = json!([{ "status": "success" }]);
        let rows = [prompt(0), reply(1, "g1"), again];
        assert_eq!(read(LOG, &rows), "a: turn 47 (open)");
    }

    #[test]
    fn a_cancelled_tool_call_closes_the_turn() {
        let mut cancelled = reply(1, "g1");
        cancelled["toolCalls"] = json!([{ "status": "cancelled" }]);
        assert_eq!(read(LOG, &[prompt(0), cancelled]), "a: turn 47");
    }

    #[test]
    fn prompts_that_compression_writes_again_start_no_turn() {
        let compressed = json!({ "$patch": { "removeIds": ["u-1"] } });
        let rows = [
            prompt(0),
            reply(1, "g1"),
            prompt(2),
            compressed,
            reply(3, "g2"),
        ];
        assert_eq!(read(LOG, &rows), "a: turn 47 47");
    }

    #[test]
    fn a_log_in_a_folder_is_that_of_a_sub_agent() {
        let rows = [prompt(0), reply(1, "g1")];
        assert_eq!(read("tmp/app/chats/a/b.jsonl", &rows), "b under a: 47");
    }
}
