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
    Billing, Findings, Format, Logged, Logs, Outline, Reading, RequestId, Rows, Sieve, Tokens,
};
use crate::units::Time;

pub use places::agent_dir;

pub const LOGS: Logs = Logs {
    version: 2,
    variables: &["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"],
    roots: places::roots,
    folders: places::folders,
    format: |file| named(file, ".jsonl").then_some(Format::Lines(open)),
};

fn open(file: &Path, state: &str) -> Box<dyn Rows> {
    let mut reader: Reader = resume(state);
    if reader.id.is_empty() {
        // Stands in only if the header is lost: `<time>_<id>`.
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        reader.id = name.split_once('_').map_or(&*name, |(_, id)| id).to_owned();
        reader.parent = places::parent(file).map(Into::into);
    }
    Box::new(reader)
}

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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry<'a> {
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

impl Rows for Reader {
    fn sieve(&self) -> &'static Sieve {
        &SIEVE
    }

    fn read(&mut self, line: &str, found: &mut Findings) -> serde_json::Result<()> {
        let mut entry: Entry = serde_json::from_str(line)?;
        if entry.r#type == "session" {
            self.introduce(entry, found);
            return Ok(());
        }
        let is_reply = entry.message.role == "assistant";
        if entry.r#type == "model_change" || is_reply {
            self.model = entry
                .message
                .model
                .take()
                .or(entry.model.clone())
                .or(self.model.take());
            let provider = entry.message.provider.or(entry.provider);
            if provider != self.provider.as_deref() {
                self.provider = provider.map(Into::into);
            }
        }
        if entry
            .timestamp
            .zip(self.copied_before)
            .is_some_and(|(at, forked)| at < forked)
        {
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
        const ENTRIES: &str = "session session_info model_change thinking_level_change label custom custom_message \
            context_edit compaction branch_summary usage";
        const ROLES: [&str; 5] = ["user", "toolResult", "system", "bashExecution", "custom"];
        ENTRIES.split(' ').any(|kind| kind == row.kind)
            || row.kind == "message" && ROLES.contains(&row.detail)
    }
}

impl Reader {
    fn introduce(&mut self, header: Entry, found: &mut Findings) {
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
            let (at, _) = self.timeline.row(date, thread);
            thread.active(at, true);
        } else {
            let position = self.timeline.turn(date, thread);
            thread.turn(position, None);
        }
        // The copies come first, so an old date after this is only a wrong one.
        if date.is_some_and(|date| !thread.clock.is_future(date)) {
            self.copied_before = None;
        }
    }

    fn reply(&mut self, entry: &Entry, found: &mut Findings) {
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
    fn spend(&mut self, entry: &Entry, usage: Option<&Usage>, found: &mut Findings) -> Time {
        let thread = found.thread(&self.id);
        let when = self.timeline.row(entry.timestamp, thread);
        let cost = usage.and_then(|usage| usage.cost).unwrap_or_default();
        let reading = Reading {
            tokens: usage.and_then(Usage::tokens).unwrap_or_default(),
            billing: Billing::logged(entry.provider.or(self.provider.as_deref()), cost.total),
            is_partial: false,
        };
        let id = RequestId::of(&["pi", &entry.id, &when.0.0.to_string()]);
        let model = entry
            .model
            .as_deref()
            .or(self.model.as_deref())
            .unwrap_or(UNKNOWN_MODEL);
        thread.request(id, when, model, reading);
        when.0
    }
}
