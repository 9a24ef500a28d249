//! Rollouts: one file per thread, live, archived or compressed.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agents::log::{Timeline, UNKNOWN_MODEL, named, resume};
use crate::agents::{Findings, Folder, Format, Logged, Logs, RequestId, Rows, Sieve, Thread, Tokens};
use crate::units::Time;

pub const LOGS: Logs = Logs {
    version: 1,
    variables: &["CODEX_HOME"],
    roots: |env| env.path_or_home("CODEX_HOME", ".codex").into_iter().collect(),
    folders: |root| {
        ["sessions", "archived_sessions"].map(|name| Folder { path: root.join(name), depth: 5 }).into()
    },
    format: |file| {
        let is_rollout = named(file, ".jsonl") || named(file, ".jsonl.zst");
        is_rollout.then_some(Format::Lines(open))
    },
};

fn open(file: &Path, state: &str) -> Box<dyn Rows> {
    let mut reader: Reader = resume(state);
    if reader.id.is_empty() {
        // Stands in only if the first row is lost: `rollout-<19 characters of time>-<id>`.
        let name = file.file_prefix().unwrap_or_default().to_string_lossy();
        reader.id = name.get(28..64).unwrap_or(&name).to_owned();
    }
    Box::new(reader)
}

#[derive(Default, Serialize, Deserialize)]
struct Reader {
    timeline: Timeline,
    id: String,
    has_meta: bool,
    is_subagent: bool,
    model: Option<String>,
    /// Inside another thread's history, which a fork or a sub-agent repeats under new timestamps.
    replaying: bool,
    /// Each request has a `token_usage_record`, which `token_count` only repeats.
    has_records: bool,
    running_total: Usage,
}

#[derive(Deserialize)]
struct Row<'a, P> {
    #[serde(default)]
    r#type: &'a str,
    timestamp: Option<Time>,
    #[serde(default)]
    payload: P,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload<'a> {
    r#type: &'a str,
    turn_id: Option<&'a str>,
    response_id: Option<&'a str>,
    #[serde(borrow)]
    model: Option<Cow<'a, str>>,
    usage: Option<Usage>,
    info: Option<Counts>,
    item: Option<Tags<'a>>,
    turn_attribution: Option<Tags<'a>>,
    internal_chat_message_metadata_passthrough: Option<Tags<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tags<'a> {
    r#type: &'a str,
    turn_trigger: Option<&'a str>,
    content_item_kinds: Option<Vec<&'a str>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta {
    id: Option<String>,
    session_id: Option<String>,
    parent_thread_id: Option<String>,
    cwd: Option<String>,
    source: Value,
    history_base: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Counts {
    total_token_usage: Option<Usage>,
    last_token_usage: Option<Usage>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Usage {
    input_tokens: Option<Logged>,
    cached_input_tokens: Logged,
    cache_write_input_tokens: Logged,
    output_tokens: Logged,
    reasoning_output_tokens: Logged,
}

impl Usage {
    fn tokens(self) -> Option<Tokens> {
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

const WORDS: [&str; 10] = [
    "token_usage_record",
    "session_meta",
    "turn_context",
    "UserMessage",
    "user_message",
    "user.goal",
    "task_started",
    "task_complete",
    "turn_aborted",
    "token_count",
];
static RECORDS: LazyLock<Sieve> = LazyLock::new(|| Sieve::of(&WORDS[..9]));
static COUNTS: LazyLock<Sieve> = LazyLock::new(|| Sieve::of(&WORDS));

impl Rows for Reader {
    fn sieve(&self) -> &'static Sieve {
        if self.has_records { &RECORDS } else { &COUNTS }
    }

    fn read(&mut self, line: &str, found: &mut Findings) -> serde_json::Result<()> {
        let Row::<Payload> { r#type, timestamp, payload } = serde_json::from_str(line)?;
        if r#type == "session_meta" {
            self.introduce(serde_json::from_str::<Row<Meta>>(line)?.payload, found);
            return Ok(());
        }
        let thread = found.thread(&self.id);
        let kind = if r#type == "event_msg" { payload.r#type } else { r#type };
        // Both are UUIDv7, so the thread's own turns sort after its id.
        self.replaying &= !(kind == "task_started" && payload.turn_id > Some(&self.id));
        match kind {
            "turn_context" => self.model = payload.model.map(Cow::into_owned).or(self.model.take()),
            "token_count" if !self.has_records => {
                if let Some(tokens) =
                    payload.info.and_then(|counts| self.advance(counts)).filter(|_| !self.replaying)
                {
                    found.understood = Some(tokens.is_some());
                    self.spend(found.thread(&self.id), timestamp, None, None, tokens);
                }
            }
            _ if self.replaying => {}
            "token_usage_record" => {
                self.has_records = true;
                let tokens = payload.usage.and_then(Usage::tokens);
                self.spend(thread, timestamp, payload.response_id, payload.model.as_deref(), tokens);
                found.understood = Some(tokens.is_some());
            }
            "task_started" => {
                thread.turn_id = payload.turn_id.map(Into::into);
                // A typed message follows a moment later; until then the old turn's spend would look live.
                if payload.turn_attribution.is_some_and(|tags| tags.turn_trigger == Some("goal")) {
                    thread.active(self.timeline.row(timestamp).0, true);
                }
            }
            "task_complete" | "turn_aborted" => thread.active(self.timeline.row(timestamp).0, false),
            _ if !self.is_subagent && is_human(kind, payload) => thread.turn(self.timeline.turn(timestamp)),
            _ => {}
        }
        Ok(())
    }
}

fn is_human(kind: &str, payload: Payload) -> bool {
    match kind {
        "user_message" => true,
        "item_completed" => payload.item.is_some_and(|item| item.r#type == "UserMessage"),
        "response_item" => {
            (payload.internal_chat_message_metadata_passthrough.and_then(|tags| tags.content_item_kinds))
                .is_some_and(|kinds| kinds.contains(&"user.goal"))
        }
        _ => false,
    }
}

impl Reader {
    fn introduce(&mut self, meta: Meta, found: &mut Findings) {
        let id = meta.id.filter(|id| !id.is_empty()).unwrap_or_else(|| self.id.clone());
        if self.has_meta {
            self.replaying |= id != self.id;
            return;
        }
        let subagent = meta.source.get("subagent");
        let spawner = subagent.and_then(|source| source["thread_spawn"]["parent_thread_id"].as_str());
        let parent = meta.session_id.as_deref().filter(|root| *root != id);
        let parent = subagent.and(parent.or(meta.parent_thread_id.as_deref()).or(spawner));
        found.thread(&id).place(parent, meta.cwd.as_deref());
        // Such a file's first `token_count` can be the last one of the history that it continues.
        self.has_records |= meta.history_base.is_some();
        (self.has_meta, self.is_subagent, self.id) = (true, parent.is_some(), id);
    }

    /// Old files repeat most counts. A new request is one that moves the running total.
    fn advance(&mut self, counts: Counts) -> Option<Option<Tokens>> {
        let Some(total) = counts.total_token_usage.filter(|total| total.input_tokens.is_some()) else {
            return Some(None);
        };
        let before = std::mem::replace(&mut self.running_total, total);
        let growth = || Some(total.tokens()?.minus(before.tokens().unwrap_or_default()));
        (total != before).then(|| counts.last_token_usage.and_then(Usage::tokens).or_else(growth))
    }

    fn spend(
        &mut self,
        thread: &mut Thread,
        at: Option<Time>,
        id: Option<&str>,
        model: Option<&str>,
        tokens: Option<Tokens>,
    ) {
        let when = self.timeline.row(at);
        let id = match id {
            Some(id) => RequestId::of(&["codex", id]),
            None => {
                let total = self.running_total.tokens().unwrap_or_default().total();
                RequestId::of(&["codex", &self.id, &when.0.0.to_string(), &total.to_string()])
            }
        };
        thread.request(
            id,
            when,
            model.or(self.model.as_deref()).unwrap_or(UNKNOWN_MODEL),
            tokens.unwrap_or_default(),
        );
        thread.active(when.0, true);
    }
}
