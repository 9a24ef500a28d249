//! Rollouts: one file per thread, live, archived or compressed.

use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::counts::{Counter, Increment};
use super::row::{Meta, Payload, Row, Usage};
use crate::agents::billing::is_local;
use crate::agents::log::{UNKNOWN_MODEL, named, resume};
use crate::agents::request::looks_random;
use crate::agents::timeline::Timeline;
use crate::agents::{
    Billing, Findings, Folder, LineReader, LogFormat, Logs, Outline, Reading, RequestId, Sieve,
    Terms, Thread, Tokens,
};
use crate::units::Time;

pub const LOGS: Logs = Logs {
    version: 2,
    variables: &["CODEX_HOME"],
    roots: |env| {
        env.path_or_home("CODEX_HOME", ".codex")
            .into_iter()
            .collect()
    },
    folders: |root| {
        ["sessions", "archived_sessions"]
            .map(|name| Folder::new(root.join(name), 5))
            .into()
    },
    format: |file| {
        let is_rollout = named(file, ".jsonl") || named(file, ".jsonl.zst");
        is_rollout.then_some(LogFormat::Lines(open))
    },
};

fn open(file: &Path, state: &str) -> Box<dyn LineReader> {
    let mut reader: Reader = resume(state);
    if reader.id.is_empty() {
        // Stands in only if the first row is lost.
        const BEFORE_ID: usize = "rollout-2026-01-01T00-00-00-".len();
        const AFTER_ID: usize = BEFORE_ID + uuid::fmt::Hyphenated::LENGTH;
        let name = file.file_prefix().unwrap_or_default().to_string_lossy();
        reader.id = name.get(BEFORE_ID..AFTER_ID).unwrap_or(&name).to_owned();
    }
    Box::new(reader)
}

/// What is remembered from one row of a rollout to the next.
#[derive(Default, Serialize, Deserialize)]
struct Reader {
    timeline: Timeline,
    id: String,
    has_meta: bool,
    is_subagent: bool,
    /// It is a fork, or a sub-agent that may have been given its parent's history.
    may_replay: bool,
    /// Inside another thread's history, which such a thread repeats under new timestamps.
    replaying: bool,
    typed: Option<bool>,
    model: Option<String>,
    service_tier: Terms,
    is_local: bool,
    /// Those made since the last request, whose usage comes after them.
    web_searches: u64,
    /// Each request has a `token_usage_record`, which `token_count` only repeats.
    has_records: bool,
    /// The latest response id, and the full name of the first record to have it.
    response: Option<(RequestId, RequestId)>,
    counter: Counter,
}

/// The rows that matter have one of these words.
const WORDS: [&str; 11] = [
    "token_usage_record",
    "session_meta",
    "turn_context",
    "thread_settings_applied",
    "web_search_call",
    "UserMessage",
    "user_message",
    "user.goal",
    "task_started",
    "task_complete",
    "turn_aborted",
];
/// The rows that the model wrote have one of these.
const OUTPUT_WORDS: [&str; 4] = [
    "assistant",
    "function_call",
    "custom_tool_call",
    "local_shell_call",
];
static RECORDS: LazyLock<Sieve> = LazyLock::new(|| Sieve::of(&WORDS));
static COUNTS: LazyLock<Sieve> =
    LazyLock::new(|| Sieve::of(&[&WORDS[..], &["token_count"]].concat()));
static COUNTS_AND_OUTPUT: LazyLock<Sieve> =
    LazyLock::new(|| Sieve::of(&[&WORDS[..], &["token_count"], &OUTPUT_WORDS].concat()));

impl LineReader for Reader {
    fn sieve(&self) -> &'static Sieve {
        if self.has_records {
            &RECORDS
        } else if self.counter.needs_output() {
            &COUNTS_AND_OUTPUT
        } else {
            &COUNTS
        }
    }

    fn read(&mut self, line: &str, found: &mut Findings) -> serde_json::Result<()> {
        let Row::<Payload> {
            r#type,
            timestamp,
            payload,
        } = serde_json::from_str(line)?;
        if r#type == "session_meta" {
            let meta: Row<Meta> = serde_json::from_str(line)?;
            self.introduce(meta.payload, timestamp, found);
            return Ok(());
        }
        let kind = if r#type == "event_msg" {
            payload.r#type
        } else {
            r#type
        };
        if kind == "task_started" {
            self.note_whose_turn(payload.turn_id);
        }
        if kind == "response_item" && payload.is_output() {
            self.counter.note_output();
        }
        let thread = found.thread(&self.id);
        match kind {
            "turn_context" | "thread_settings_applied" => self.apply_settings(payload),
            "token_count" if !self.has_records => self.count(payload, timestamp, found),
            "token_usage_record" => self.record(&payload, timestamp, found),
            _ if self.replaying => {}
            "response_item" if payload.r#type == "web_search_call" => self.web_searches += 1,
            "task_started" => self.start_task(&payload, timestamp, thread),
            "task_complete" | "turn_aborted" => self.mark(timestamp, thread, false),
            _ if !self.is_subagent && payload.is_human(kind) => {
                let position = self.timeline.turn(timestamp, thread);
                thread.turn(position, self.typed);
            }
            _ => {}
        }
        Ok(())
    }

    fn is_routine(&self, row: &Outline) -> bool {
        const ROWS: &str = "session_meta turn_context response_item compacted world_state \
            inter_agent_communication_metadata";
        // Events are of many kinds. These are the ones whose counts repeat others.
        const EVENTS: &str = "token_count raw_response_completed item_completed task_started \
            task_complete thread_goal_updated thread_settings_applied";
        match row.kind {
            "event_msg" => !row.has_counts || EVENTS.split(' ').any(|kind| kind == row.detail),
            _ => ROWS.split(' ').any(|kind| kind == row.kind),
        }
    }
}

impl Reader {
    /// Reads a `session_meta`. Any after the first opens another thread's history.
    fn introduce(&mut self, meta: Meta, date: Option<Time>, found: &mut Findings) {
        let id = meta
            .id
            .clone()
            .filter(|id| !id.is_empty())
            .unwrap_or_else(|| self.id.clone());
        if self.has_meta {
            self.replaying |= id != self.id;
            return;
        }
        let subagent = meta.source.get("subagent");
        let spawner =
            subagent.and_then(|source| source["thread_spawn"]["parent_thread_id"].as_str());
        let parent = meta.session_id.as_deref().filter(|root| *root != id);
        let parent = subagent.and(parent.or(meta.parent_thread_id.as_deref()).or(spawner));
        let thread = found.thread(&id);
        thread.place(parent, meta.cwd.as_deref());
        if parent.is_some() {
            self.timeline.begin_sub_agent(date, thread);
        }
        // Such a file's first `token_count` can be the last one of the history that it continues.
        self.has_records |= meta.history_base.is_some();
        self.may_replay = meta.forked_from_id.is_some() || spawner.is_some();
        self.is_local = meta.model_provider.as_deref().is_some_and(is_local);
        self.typed = meta.is_typed();
        self.is_subagent = parent.is_some();
        self.has_meta = true;
        self.id = id;
    }

    /// Ids are UUIDv7, so a thread's own turns sort after its id, and a turn from before it
    /// is its parent's.
    fn note_whose_turn(&mut self, turn: Option<&str>) {
        let Some(turn) = turn else { return };
        match uuid_time(turn).zip(uuid_time(&self.id)) {
            Some((began, created)) if began < created => self.replaying |= self.may_replay,
            Some(_) => self.replaying = false,
            None => self.replaying &= turn <= self.id.as_str(),
        }
    }

    fn apply_settings(&mut self, payload: Payload) {
        if let Some(model) = payload.model {
            self.model = Some(model.into_owned());
        }
        if let Some(settings) = payload.thread_settings {
            self.service_tier = Terms::of_service_tier(settings.service_tier);
            self.is_local = settings.model_provider_id.map_or(self.is_local, is_local);
        } else if payload.service_tier.is_some() {
            self.service_tier = Terms::of_service_tier(payload.service_tier);
        }
    }

    fn start_task(&mut self, payload: &Payload, date: Option<Time>, thread: &mut Thread) {
        thread.turn_id = payload.turn_id.map(Into::into);
        match payload
            .turn_attribution
            .as_ref()
            .and_then(|tags| tags.turn_trigger)
        {
            // Otherwise a message follows a moment later; until then the old turn's spend
            // would look live.
            Some("goal") => self.mark(date, thread, true),
            // One thread can be continued from the terminal and by `codex exec` in turn.
            Some("exec") => self.typed = Some(false),
            Some("user") => self.typed = Some(true),
            _ => {}
        }
    }

    fn mark(&mut self, date: Option<Time>, thread: &mut Thread, open: bool) {
        let when = self.timeline.row(date, thread);
        thread.active(when.at, open);
    }

    /// Reads a `token_count`.
    fn count(&mut self, mut payload: Payload, date: Option<Time>, found: &mut Findings) {
        let Some(counts) = payload.info.take() else {
            return;
        };
        match self.counter.advance(counts) {
            Increment::Repeat => {}
            Increment::UnknownForm => found.replies.note_unknown_form(),
            Increment::Request(tokens) => {
                found.replies.note(Some(tokens));
                let id = self.id_by_time(date);
                self.spend(id, None, &payload, date, tokens, found.thread(&self.id));
            }
        }
    }

    /// Reads a `token_usage_record`.
    fn record(&mut self, payload: &Payload, date: Option<Time>, found: &mut Findings) {
        let tokens = payload.usage.and_then(Usage::tokens);
        found.replies.note(tokens);
        if self.replaying {
            return;
        }
        self.has_records = true;
        let tokens = tokens.unwrap_or_default();
        let thread = found.thread(&self.id);
        let Some(response) = payload.response_id else {
            return self.spend(self.id_by_time(date), None, payload, date, tokens, thread);
        };
        // A gateway can give every response one id. The thread's running total still
        // tells them apart.
        let plain = RequestId::of(&["codex", response]);
        let running_total = payload
            .thread_token_usage
            .and_then(Usage::tokens)
            .unwrap_or_default()
            .total();
        let full = plain
            .and(&self.id)
            .and(running_total.to_le_bytes())
            .and(tokens.total().to_le_bytes());
        let first = self
            .response
            .filter(|(id, _)| *id == plain)
            .map_or(full, |(_, first)| first);
        self.response = Some((plain, first));
        if first == full && looks_random(response) {
            self.spend(plain, Some(full), payload, date, tokens, thread);
        } else {
            thread.formerly(plain, tokens);
            self.spend(full, None, payload, date, tokens, thread);
        }
    }

    /// The id of a request that has none from its provider.
    fn id_by_time(&self, date: Option<Time>) -> RequestId {
        let at = date.unwrap_or(self.timeline.latest());
        RequestId::of(&[
            "codex",
            &self.id,
            &at.0.to_string(),
            &self.counter.total().to_string(),
        ])
    }

    fn spend(
        &mut self,
        id: RequestId,
        spare_id: Option<RequestId>,
        payload: &Payload,
        date: Option<Time>,
        tokens: Tokens,
        thread: &mut Thread,
    ) {
        if self.replaying {
            // The first release counted a replay that did not open with the
            // parent's `session_meta`.
            return thread.formerly(id, tokens);
        }
        let tier = payload
            .service_tier
            .map_or(self.service_tier, |tier| Terms::of_service_tier(Some(tier)));
        let web_searches = std::mem::take(&mut self.web_searches);
        let billing = Billing {
            terms: tier.with(Terms::LOCAL, self.is_local),
            web_searches,
            logged_nanodollars: 0,
        };
        let model = payload
            .model
            .as_deref()
            .or(self.model.as_deref())
            .unwrap_or(UNKNOWN_MODEL);
        let when = self.timeline.row(date, thread);
        thread.request_with_spare(
            id,
            spare_id,
            when,
            model,
            Reading {
                tokens,
                billing,
                is_partial: false,
            },
        );
        thread.active(when.at, true);
    }
}

/// The millisecond in which a UUIDv7 was made.
fn uuid_time(id: &str) -> Option<(u64, u32)> {
    let id = uuid::Uuid::try_parse(id)
        .ok()
        .filter(|id| id.get_version_num() == 7)?;
    Some(id.get_timestamp()?.to_unix())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::agents::reader_fixture::{date, read_rows, summary};

    fn read(rows: &[Value]) -> String {
        summary(&read_rows(&LOGS, "sessions/rollout.jsonl", rows))
    }

    fn row(second: i64, kind: &str, payload: Value) -> Value {
        json!({ "type": kind, "timestamp": date(second), "payload": payload })
    }

    fn meta(id: &str) -> Value {
        row(0, "session_meta", json!({ "id": id }))
    }

    fn event(second: i64, kind: &str) -> Value {
        row(second, "event_msg", json!({ "type": kind }))
    }

    fn running_total(second: i64, input: u64) -> Value {
        let mut count = event(second, "token_count");
        count["payload"]["info"] = json!({ "total_token_usage": { "input_tokens": input } });
        count
    }

    fn record(second: i64, response: &str, input: u64) -> Value {
        let payload = json!({ "response_id": response, "usage": { "input_tokens": input } });
        row(second, "token_usage_record", payload)
    }

    #[test]
    fn a_request_is_a_rise_of_the_running_total() {
        let rows = [
            meta("a"),
            event(1, "user_message"),
            running_total(2, 100),
            running_total(3, 100),
            running_total(4, 250),
            event(5, "task_complete"),
        ];
        assert_eq!(read(&rows), "a: turn 100 150");
    }

    #[test]
    fn a_count_only_repeats_a_record() {
        let rows = [meta("a"), record(1, "r1", 100), running_total(2, 100)];
        assert_eq!(read(&rows), "a: 100 (open)");
    }

    #[test]
    fn records_behind_one_constant_id_all_count() {
        let rows = [meta("a"), record(1, "same", 100), record(2, "same", 200)];
        assert_eq!(read(&rows), "a: 100 200 (open)");
    }

    #[test]
    fn the_history_that_a_fork_replays_is_not_counted() {
        let mut own_turn = event(3, "task_started");
        own_turn["payload"]["turn_id"] = json!("c");
        let rows = [
            meta("b"),
            meta("a"),
            event(1, "user_message"),
            running_total(2, 100),
            own_turn,
            event(4, "user_message"),
            running_total(5, 130),
        ];
        assert_eq!(read(&rows), "b: turn 30 (open)");
    }
}
