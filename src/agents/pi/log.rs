//! One file per session. Its entries form a tree, and every branch was paid for.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::places;
use crate::agents::billing::LoggedCost;
use crate::agents::log::{UNKNOWN_MODEL, named, resume};
use crate::agents::timeline::Timeline;
use crate::agents::{
    Billing, Findings, LineReader, LogFormat, Logged, Logs, Outline, Reading, RequestId, Sieve,
    Tokens,
};
use crate::units::Time;

pub use places::agent_dir;

pub const LOGS: Logs = Logs {
    version: 2,
    variables: &["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"],
    roots: places::roots,
    folders: places::folders,
    format: |file| named(file, ".jsonl").then_some(LogFormat::Lines(open)),
};

fn open(file: &Path, state: &str) -> Box<dyn LineReader> {
    let mut reader: Reader = resume(state);
    if reader.id.is_empty() {
        // Stands in only if the header is lost: `<time>_<id>`.
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        reader.id = name.split_once('_').map_or(&*name, |(_, id)| id).to_owned();
        reader.parent = places::parent(file).map(Into::into);
    }
    Box::new(reader)
}

/// What is remembered from one row of a log to the next.
#[derive(Default, Serialize, Deserialize)]
struct Reader {
    timeline: Timeline,
    id: String,
    /// Set in a sub-agent's log, whose prompts were written by this session.
    parent: Option<String>,
    /// A fork repeats its parent's entries with their old timestamps.
    copied_before: Option<Time>,
    /// Summaries name no model; they use the session's.
    model: Option<String>,
    provider: Option<String>,
}

/// One line of a log, which Pi calls an entry.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    id: Cow<'a, str>,
    timestamp: Option<Time>,
    cwd: Option<String>,
    parent_session: Option<IgnoredAny>,
    #[serde(alias = "modelId")]
    model: Option<String>,
    provider: Option<&'a str>,
    usage: Option<Usage>,
    message: Message<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message<'a> {
    role: &'a str,
    model: Option<String>,
    provider: Option<&'a str>,
    stop_reason: Option<&'a str>,
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Usage {
    input: Logged,
    cache_write: Logged,
    cache_write1h: Logged,
    cache_read: Logged,
    output: Option<Logged>,
    reasoning: Logged,
    cost: Option<Cost>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Cost {
    total: LoggedCost,
}

impl Usage {
    fn tokens(&self) -> Option<Tokens> {
        let tokens = Tokens {
            input: self.input.0,
            cache_write: self.cache_write.0,
            cache_read: self.cache_read.0,
            output: self.output?.0,
            reasoning: self.reasoning.0,
            cache_write_1h: self.cache_write1h.0.min(self.cache_write.0),
        };
        Some(tokens.less_reasoning_in_output())
    }
}

static SIEVE: LazyLock<Sieve> =
    LazyLock::new(|| Sieve::of(&["assistant", "usage", "user", "session", "model_change"]));

impl LineReader for Reader {
    fn sieve(&self) -> &'static Sieve {
        &SIEVE
    }

    fn read(&mut self, line: &str, found: &mut Findings) -> serde_json::Result<()> {
        let mut entry: Row = serde_json::from_str(line)?;
        if entry.r#type == "session" {
            self.introduce(entry, found);
            return Ok(());
        }
        let is_reply = entry.message.role == "assistant";
        if entry.r#type == "model_change" || is_reply {
            if let Some(model) = entry.message.model.take().or(entry.model.clone()) {
                self.model = Some(model);
            }
            let provider = entry.message.provider.or(entry.provider);
            if provider != self.provider.as_deref() {
                self.provider = provider.map(Into::into);
            }
        }
        let dates = entry.timestamp.zip(self.copied_before);
        let is_copy = dates.is_some_and(|(at, forked)| at < forked);
        if is_copy {
            if is_reply {
                found.replies.note_understood();
            }
            return Ok(());
        }
        match (entry.r#type, entry.message.role) {
            ("message", "assistant") => self.reply(&entry, found),
            ("compaction" | "branch_summary" | "usage", _) => {
                self.spend(&entry, entry.usage.as_ref(), found);
            }
            ("message", "user") => self.prompt(entry.timestamp, found),
            _ => {}
        }
        Ok(())
    }

    fn is_routine(&self, row: &Outline) -> bool {
        const ENTRIES: &str = "session session_info model_change thinking_level_change label \
            custom custom_message context_edit compaction branch_summary usage";
        const ROLES: [&str; 5] = ["user", "toolResult", "system", "bashExecution", "custom"];
        ENTRIES.split(' ').any(|kind| kind == row.kind)
            || row.kind == "message" && ROLES.contains(&row.detail)
    }
}

impl Reader {
    fn introduce(&mut self, header: Row, found: &mut Findings) {
        if !header.id.is_empty() {
            self.id = header.id.into_owned();
        }
        let thread = found.thread(&self.id);
        thread.place(self.parent.as_deref(), header.cwd.as_deref());
        if self.parent.is_some() {
            self.timeline.begin_sub_agent(header.timestamp, thread);
        }
        // A date that is too late would make copies of the session's own entries.
        self.copied_before = header
            .parent_session
            .and(header.timestamp)
            .filter(|at| !thread.clock.is_future(*at));
    }

    fn prompt(&mut self, date: Option<Time>, found: &mut Findings) {
        let thread = found.thread(&self.id);
        if self.parent.is_some() {
            let when = self.timeline.row(date, thread);
            thread.active(when.at, true);
        } else {
            let position = self.timeline.turn(date, thread);
            thread.turn(position, None);
        }
        // The copies come first, so an old date after this is only a wrong one.
        if date.is_some_and(|date| !thread.clock.is_future(date)) {
            self.copied_before = None;
        }
    }

    fn reply(&mut self, entry: &Row, found: &mut Findings) {
        let message = &entry.message;
        let at = self.spend(entry, message.usage.as_ref(), found);
        found
            .thread(&self.id)
            .active(at, message.stop_reason == Some("toolUse"));
        let tokens = message.usage.as_ref().and_then(Usage::tokens);
        match message.stop_reason {
            Some("error" | "aborted") => found.replies.note_unfinished(tokens),
            _ => found.replies.note(tokens),
        }
    }

    /// Returns the entry's time.
    fn spend(&mut self, entry: &Row, usage: Option<&Usage>, found: &mut Findings) -> Time {
        let thread = found.thread(&self.id);
        let when = self.timeline.row(entry.timestamp, thread);
        let cost = usage.and_then(|usage| usage.cost).unwrap_or_default();
        let reading = Reading {
            tokens: usage.and_then(Usage::tokens).unwrap_or_default(),
            billing: Billing::logged(entry.provider.or(self.provider.as_deref()), cost.total),
            is_partial: false,
        };
        let id = RequestId::of(&["pi", &entry.id, &when.at.0.to_string()]);
        let model = entry
            .model
            .as_deref()
            .or(self.model.as_deref())
            .unwrap_or(UNKNOWN_MODEL);
        thread.request(id, when, model, reading);
        when.at
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::agents::reader_fixture::{date, read_rows, summary};

    fn read(rows: &[Value]) -> Findings {
        read_rows(&LOGS, "sessions/app/2026_a.jsonl", rows)
    }

    fn prompt(second: i64) -> Value {
        json!({ "type": "message", "timestamp": date(second), "message": { "role": "user" } })
    }

    fn reply(second: i64, output: u64, stop_reason: &str) -> Value {
        let message = json!({
            "role": "assistant",
            "model": "m",
            "stopReason": stop_reason,
            "usage": { "input": 100, "output": output },
        });
        json!({ "type": "message", "timestamp": date(second), "message": message })
    }

    #[test]
    fn a_turn_is_open_while_the_model_calls_tools() {
        let rows = [prompt(0), reply(1, 1, "toolUse"), reply(2, 2, "stop")];
        assert_eq!(summary(&read(&rows[..2])), "a: turn 101 (open)");
        assert_eq!(summary(&read(&rows)), "a: turn 101 102");
    }

    #[test]
    fn what_a_fork_has_copied_is_not_counted() {
        let header = json!({ "type": "session", "timestamp": date(5), "parentSession": "p" });
        let rows = [
            header,
            prompt(0),
            reply(1, 1, "stop"),
            prompt(6),
            reply(7, 2, "stop"),
        ];
        assert_eq!(summary(&read(&rows)), "a: turn 102");
    }

    #[test]
    fn a_compaction_is_a_request_to_the_model_of_the_session() {
        let usage = json!({ "input": 50, "output": 5 });
        let compaction = json!({ "type": "compaction", "timestamp": date(2), "usage": usage });
        let found = read(&[reply(1, 1, "stop"), compaction]);
        assert_eq!(summary(&found), "a: 101 55");
        assert_eq!(&*found.threads[0].requests[1].model, "m");
    }

    #[test]
    fn a_reply_with_usage_in_an_unknown_form_is_reported() {
        let mut unknown = reply(1, 1, "stop");
        unknown["message"]["usage"] = json!({ "spent": 5 });
        assert_eq!(
            read(&[unknown]).replies.doubt,
            crate::agents::Replies::BLIND
        );
    }
}
