//! `projects/<dir>/<session>.jsonl`, and the sub-agents' files beside and below it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::identity::{LatestReply, Names, Signs};
use super::places;
use super::row::{self, ProgressData, Row};
use super::unmarked::{self, Input};
use crate::agents::log::{UNKNOWN_MODEL, resume};
use crate::agents::timeline::Timeline;
use crate::agents::{
    AnthropicUsage, Billing, Findings, LineReader, LogFormat, Logs, Outline, Placement, Position,
    Reading, Replies, RequestId, Sieve, Thread, Tokens,
};
use crate::units::Time;

pub const LOGS: Logs = Logs {
    version: 2,
    variables: &["CLAUDE_CONFIG_DIR"],
    roots: places::roots,
    folders: places::folders,
    format: |file| places::is_log(file).then_some(LogFormat::Lines(open)),
};

fn open(file: &Path, state: &str) -> Box<dyn LineReader> {
    Box::new(Reader {
        file: file.to_owned(),
        ..resume(state)
    })
}

/// How many threads of one log can take turns to reply without losing their place.
const THREADS_AT_ONCE: usize = 16;

/// What is remembered from one row of a log to the next.
#[derive(Default, Serialize, Deserialize)]
struct Reader {
    #[serde(skip)]
    file: PathBuf,
    timeline: Timeline,
    /// Prompts carry `turnOrigin`, or this is a sub-agent's file: other user rows need
    /// not be looked at.
    prompts_are_marked: bool,
    has_conversation: bool,
    /// A fork's file opens with its own queue row, so what is older than that row was copied.
    copied_before: Option<Time>,
    /// The latest message that was put in the queue is a human's.
    has_queued_prompt: bool,
    /// A message typed mid-turn bears the time of typing; its turn starts with the next request.
    turn_is_due: bool,
    /// The latest reply of each thread in this log, by a hash of the thread's id.
    /// The newest is last.
    replies: Vec<(RequestId, LatestReply)>,
}

/// The rows that matter have one of these words.
const WORDS: [&str; 8] = [
    "assistant",
    "turnOrigin",
    "queued_command",
    "turn_duration",
    "stop_hook_summary",
    "cost-state",
    "[Request interrupted by user]",
    "[Request interrupted by user for tool use]",
];
/// Where prompts are not marked, so do rows with these.
const UNMARKED_WORDS: [&str; 2] = ["queue-operation", "user"];
static MARKED: LazyLock<Sieve> = LazyLock::new(|| Sieve::of(&WORDS));
static UNMARKED: LazyLock<Sieve> =
    LazyLock::new(|| Sieve::of(&[&WORDS[..], &UNMARKED_WORDS].concat()));

/// The types of row that are never replies.
const ROUTINE: &str = "user system attachment progress summary queue-operation last-prompt \
    cost-state mode permission-mode file-history-snapshot file-history-delta attribution-snapshot \
    custom-title ai-title tag pr-link agent-name agent-color agent-setting worktree-state \
    content-replacement api-request api-request-blob api-request-route api-request-shape \
    atis-latch call-started tools-used";

impl LineReader for Reader {
    fn sieve(&self) -> &'static Sieve {
        let needs_answers = self
            .replies
            .last()
            .is_some_and(|(_, reply)| reply.needs_answers());
        if self.prompts_are_marked && !needs_answers {
            &MARKED
        } else {
            &UNMARKED
        }
    }

    fn read(&mut self, line: &str, found: &mut Findings) -> serde_json::Result<()> {
        let row = row::parse(line)?;
        let Some(session) = row.session_id else {
            return Ok(());
        };
        if row.r#type == "progress" {
            self.progress(&row, session, found);
            return Ok(());
        }
        let mut replies = found.replies;
        let thread = if row.is_sidechain {
            found.thread(&sub_agent_id(session, row.agent_id))
        } else {
            found.thread(session)
        };
        thread.place(row.is_sidechain.then_some(session), row.directory());
        self.prompts_are_marked |=
            row.turn_origin.is_some() || row.is_sidechain && row.agent_id.is_some();
        if row.r#type == "user" {
            self.note_answer(thread);
        }

        let is_copy = self.is_copy(&row, session);
        match row.r#type {
            "assistant" if is_copy => {
                // `--fork-session` leaves the prompts that it copies unmarked; only their
                // replies give them away.
                thread.retract(Position::MIN..=self.timeline.position());
                self.turn_is_due = false;
                replies.note_understood();
            }
            _ if is_copy => {}
            "assistant" => self.reply(&row, line, thread, &mut replies),
            "user" if row.is_sidechain && !self.has_conversation => {
                self.timeline.begin_sub_agent(row.timestamp, thread);
            }
            _ if row.is_sidechain => {}
            "user" => self.input(&row, line, thread)?,
            "attachment" if row.attachment.r#type == "queued_command" => {
                self.turn_is_due |= row.attachment.command_mode == "prompt";
            }
            "queue-operation" => self.queue(&row, line, thread)?,
            "system" if row.subtype == "stop_hook_summary" => {
                self.mark(&row, thread, !row.hook_errors.is_empty())
            }
            "system" if row.subtype == "turn_duration" => self.mark(&row, thread, false),
            "cost-state" => self.mark(&row, thread, false),
            _ => {}
        }
        if row.r#type == "user" && !is_copy && !self.has_conversation {
            // A fork's copies come before its own prompt.
            self.copied_before = self
                .copied_before
                .filter(|_| row.timestamp.is_some_and(|at| thread.clock.is_future(at)));
        }
        self.has_conversation |= matches!(row.r#type, "user" | "assistant");
        found.replies = replies;
        Ok(())
    }

    fn is_routine(&self, row: &Outline) -> bool {
        ROUTINE.split(' ').any(|kind| kind == row.kind)
    }
}

impl Reader {
    /// Whether a fork has copied the row from the session that paid for it.
    fn is_copy<D>(&self, row: &Row<D>, session: &str) -> bool {
        row.forked_from.is_some()
            || row.request_session_id.is_some_and(|payer| payer != session)
            || row
                .timestamp
                .zip(self.copied_before)
                .is_some_and(|(at, opened)| at < opened)
    }

    fn reply<D>(&mut self, row: &Row<D>, line: &str, thread: &mut Thread, replies: &mut Replies) {
        self.copied_before = None;
        let stop_reason = row.message.stop_reason;
        let tokens = tokens(row);
        match stop_reason {
            // Claude Code makes up replies of its own, such as for an error.
            _ if row.message.model == "<synthetic>" || row.is_api_error_message => {
                replies.note_unfinished(tokens)
            }
            None => replies.note_partial(tokens),
            Some(_) => replies.note(tokens),
        }
        if let Some(tokens) = tokens.filter(|tokens| tokens.total() > 0) {
            let signs = signs(row, tokens, line);
            let (names, is_new) = self.identify(&signs, thread);
            if is_new && self.turn_is_due {
                self.turn_is_due = false;
                self.turn(row, thread);
            }
            let when = self.timeline.row(row.timestamp, thread);
            report(row, &signs, names, when, tokens, thread);
        }
        let has_ended_turn = matches!(stop_reason, Some("end_turn" | "stop_sequence" | "refusal"));
        self.mark(row, thread, !has_ended_turn);
    }

    /// Counts a sub-agent's reply from its parent's log, in case the sub-agent's own is missing.
    fn progress(&mut self, row: &Row<ProgressData>, session: &str, found: &mut Findings) {
        let Some(inner) = row
            .data
            .message
            .as_deref()
            .filter(|_| !self.is_copy(row, session))
        else {
            return;
        };
        let agent = row.data.agent_id.unwrap_or(UNNAMED_AGENT);
        let thread = found.thread(&sub_agent_id(session, row.data.agent_id));
        thread.place(Some(session), row.directory());
        let Some(tokens) = tokens(inner).filter(|tokens| tokens.total() > 0) else {
            return self.note_answer(thread);
        };
        let signs = signs(inner, tokens, "");
        let (names, _) = self.identify(&signs, thread);
        // Only some of a reply's rows are repeated, so a name that comes from a row may not match.
        if names.is_of_row && places::has_own_log(&self.file, agent) {
            return;
        }
        let when = self.timeline.row(inner.timestamp.or(row.timestamp), thread);
        report(inner, &signs, names, when, tokens, thread);
        thread.active(when.at, inner.message.stop_reason != Some("end_turn"));
        found.replies.note_understood();
    }

    /// The names of the row's request, and whether the thread's last row had others.
    fn identify(&mut self, signs: &Signs, thread: &Thread) -> (Names, bool) {
        let key = RequestId::of(&[&thread.id]);
        let place = self.replies.iter().rposition(|(known, _)| *known == key);
        let mut before = None;
        if let Some(place) = place {
            before = Some(self.replies.remove(place).1);
        }
        let reply = LatestReply::of(signs, before.as_ref());
        let names = reply.names();
        if self.replies.len() == THREADS_AT_ONCE {
            self.replies.remove(0);
        }
        self.replies.push((key, reply));
        let is_new = before.is_none_or(|before| before.names().id != names.id);
        (names, is_new)
    }

    fn note_answer(&mut self, thread: &Thread) {
        let key = RequestId::of(&[&thread.id]);
        if let Some((_, reply)) = self.replies.iter_mut().rfind(|(known, _)| *known == key) {
            reply.note_answer();
        }
    }

    fn turn<D>(&mut self, row: &Row<D>, thread: &mut Thread) {
        let position = self.timeline.turn(row.timestamp, thread);
        thread.turn(position, row.is_typed());
    }

    /// Reads a `user` row, which need not be a human's.
    fn input<D>(
        &mut self,
        row: &Row<D>,
        line: &str,
        thread: &mut Thread,
    ) -> serde_json::Result<()> {
        let input = match row.turn_origin {
            _ if row.is_compact_summary => Input::Other,
            Some("human" | "sdk") => Input::Human,
            Some(_) => Input::Automatic,
            None if row.is_meta || row.tool_use_result.is_some() => Input::Other,
            // Nothing but its text marks an interrupt, and without one the turn would look open.
            None => match unmarked::classify(line)? {
                input if input == Input::Interrupt || !self.prompts_are_marked => input,
                _ => Input::Other,
            },
        };
        match input {
            Input::Human => {
                self.turn_is_due = false;
                self.turn(row, thread);
            }
            Input::Automatic => self.mark(row, thread, true),
            Input::Interrupt => self.mark(row, thread, false),
            Input::Other => {}
        }
        Ok(())
    }

    /// Before 2.1, a message absorbed mid-turn left only an `enqueue` and a `remove`.
    fn queue<D>(&mut self, row: &Row<D>, line: &str, thread: &Thread) -> serde_json::Result<()> {
        if !self.has_conversation {
            // A date that is too late would make copies of the session's own rows.
            let opened = row.timestamp.filter(|at| !thread.clock.is_future(*at));
            if let Some(opened) = opened {
                self.copied_before = Some(self.copied_before.unwrap_or(opened).min(opened));
            }
        }
        if row.operation == "enqueue" {
            self.has_queued_prompt |= unmarked::classify(line)? == Input::Human;
        } else if self.has_queued_prompt {
            self.has_queued_prompt = false;
            self.turn_is_due |= row.operation == "remove" && !self.prompts_are_marked;
        }
        Ok(())
    }

    /// Notes a sign of life, and whether the agent means to go on.
    fn mark<D>(&mut self, row: &Row<D>, thread: &mut Thread, open: bool) {
        let at = row.timestamp.unwrap_or(self.timeline.latest());
        if at > Time::MIN {
            thread.active(at, open);
        }
    }
}

/// Stands for the id of a sub-agent, in releases that gave it none.
const UNNAMED_AGENT: &str = "sidechain";

fn sub_agent_id(session: &str, agent: Option<&str>) -> String {
    format!("{session}/{}", agent.unwrap_or(UNNAMED_AGENT))
}

fn tokens<D>(row: &Row<D>) -> Option<Tokens> {
    row.message.usage.as_ref().and_then(AnthropicUsage::tokens)
}

fn signs<'a, D>(row: &Row<'a, D>, tokens: Tokens, line: &'a str) -> Signs<'a> {
    Signs {
        message_id: row.message.id,
        request_id: row.request_id,
        request_ref: row.request_ref,
        uuid: row.uuid,
        timestamp: row.timestamp,
        stop_reason: row.message.stop_reason,
        context: tokens.context(),
        line,
    }
}

/// Adds a reply's request to its thread, and those that the API made on the side.
fn report<D>(
    row: &Row<D>,
    signs: &Signs,
    names: Names,
    when: Placement,
    tokens: Tokens,
    thread: &mut Thread,
) {
    let Some(usage) = &row.message.usage else {
        return;
    };
    let plain_model = if row.message.model.is_empty() {
        UNKNOWN_MODEL
    } else {
        &row.message.model
    };
    // Fast mode has prices of its own, so it must not pass for the plain model.
    let model = if usage.speed == Some("fast") {
        &format!("{plain_model}-fast")
    } else {
        plain_model
    };
    let reading = Reading {
        tokens,
        billing: usage.billing(),
        is_partial: signs.stop_reason.is_none(),
    };
    thread.request_with_spare(names.id, names.spare, when, model, reading);
    if let Some(former) = signs.plain_id().filter(|former| *former != names.id) {
        thread.formerly(former, tokens);
    }
    for (number, (side_model, tokens)) in (0u64..).zip(usage.side_calls()) {
        let numbered = |id: RequestId| id.and(number.to_le_bytes());
        let reading = Reading {
            tokens,
            billing: Billing {
                web_searches: 0,
                ..reading.billing
            },
            ..reading
        };
        let model = side_model.as_deref().unwrap_or(model);
        thread.request_with_spare(
            numbered(names.id),
            names.spare.map(numbered),
            when,
            model,
            reading,
        );
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::agents::reader_fixture::{date, read_rows, summary};

    fn read(rows: &[Value]) -> String {
        summary(&read_rows(&LOGS, "projects/app/a.jsonl", rows))
    }

    fn prompt(second: i64, text: &str) -> Value {
        let message = json!({ "content": text });
        json!({ "type": "user", "sessionId": "a", "timestamp": date(second), "message": message })
    }

    fn reply(second: i64, id: &str, output: u64, stop_reason: Option<&str>) -> Value {
        let usage = json!({ "input_tokens": 100, "output_tokens": output });
        json!({
            "type": "assistant",
            "sessionId": "a",
            "timestamp": date(second),
            "uuid": format!("row-{second}"),
            "message": { "id": id, "model": "m", "stop_reason": stop_reason, "usage": usage },
        })
    }

    #[test]
    fn the_rows_of_one_reply_are_one_request_with_the_last_counts() {
        let rows = [
            prompt(0, "go"),
            reply(1, "m1", 1, None),
            reply(2, "m1", 9, Some("tool_use")),
        ];
        assert_eq!(read(&rows), "a: turn 109 (open)");
    }

    #[test]
    fn replies_behind_one_constant_id_are_told_apart_by_what_lies_between() {
        let rows = [
            prompt(0, "go"),
            reply(1, "same", 1, Some("end_turn")),
            prompt(2, "again"),
            reply(3, "same", 2, Some("end_turn")),
        ];
        assert_eq!(read(&rows), "a: turn 101 turn 102");
    }

    #[test]
    fn a_notice_sets_the_agent_going_but_starts_no_turn() {
        let rows = [
            prompt(0, "go"),
            reply(1, "m1", 1, Some("end_turn")),
            prompt(2, "<task-notification>done"),
        ];
        assert_eq!(read(&rows), "a: turn 101 (open)");
    }

    #[test]
    fn an_interrupt_closes_the_turn() {
        let rows = [prompt(0, "go"), prompt(1, "[Request interrupted by user]")];
        assert_eq!(read(&rows), "a: turn");
    }

    #[test]
    fn what_a_fork_has_copied_is_not_counted() {
        let mut copy = reply(1, "m1", 1, Some("end_turn"));
        copy["forkedFrom"] = json!({ "sessionId": "parent" });
        let rows = [
            prompt(0, "copied"),
            copy,
            prompt(2, "go"),
            reply(3, "m2", 2, Some("end_turn")),
        ];
        assert_eq!(read(&rows), "a: turn 102");
    }

    #[test]
    fn a_sub_agent_is_a_thread_under_its_session_and_has_no_turns() {
        let mut rows = [prompt(0, "go"), reply(1, "m1", 1, Some("end_turn"))];
        for row in &mut rows {
            row["isSidechain"] = json!(true);
            row["agentId"] = json!("b");
        }
        assert_eq!(read(&rows), "a/b under a: 101");
    }
}
