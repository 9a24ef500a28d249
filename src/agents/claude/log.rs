//! `projects/<dir>/<session>.jsonl`, and the sub-agents' files beside and below it.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::unmarked::{self, Input};
use crate::agents::log::{Timeline, UNKNOWN_MODEL, named, resume};
use crate::agents::{AnthropicUsage, Findings, Folder, Format, Logs, RequestId, Rows, Sieve, Thread};
use crate::units::Time;

pub const LOGS: Logs = Logs {
    version: 1,
    variables: &["CLAUDE_CONFIG_DIR"],
    roots: |env| env.path_or_home("CLAUDE_CONFIG_DIR", ".claude").into_iter().collect(),
    folders: |root| vec![Folder { path: root.join("projects"), depth: 6 }],
    format: |file| {
        named(file, ".jsonl").then_some(Format::Lines(|_, state| Box::new(resume::<Reader>(state))))
    },
};

#[derive(Default, Serialize, Deserialize)]
struct Reader {
    timeline: Timeline,
    /// Prompts carry `turnOrigin`, or this is a sub-agent's file: other user rows need not be looked at.
    prompts_are_marked: bool,
    has_conversation: bool,
    /// A fork's file opens with its own queue row, so what is older than that row was copied.
    copied_before: Option<Time>,
    has_queued_prompt: bool,
    /// A message typed mid-turn bears the time of typing; its turn starts with the next request.
    turn_is_due: bool,
    last_request: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row<'a> {
    r#type: &'a str,
    subtype: &'a str,
    operation: &'a str,
    timestamp: Option<Time>,
    session_id: Option<&'a str>,
    agent_id: Option<&'a str>,
    #[serde(borrow)]
    cwd: Cow<'a, str>,
    uuid: Option<&'a str>,
    request_id: Option<&'a str>,
    request_session_id: Option<&'a str>,
    forked_from: Option<IgnoredAny>,
    turn_origin: Option<&'a str>,
    is_sidechain: bool,
    is_compact_summary: bool,
    is_meta: bool,
    tool_use_result: Option<IgnoredAny>,
    hook_errors: Vec<IgnoredAny>,
    message: Message<'a>,
    attachment: Attachment<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message<'a> {
    id: Option<&'a str>,
    #[serde(borrow)]
    model: Cow<'a, str>,
    stop_reason: Option<&'a str>,
    usage: Option<AnthropicUsage<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attachment<'a> {
    r#type: &'a str,
    command_mode: &'a str,
}

const WORDS: [&str; 10] = [
    "assistant",
    "turnOrigin",
    "queued_command",
    "turn_duration",
    "stop_hook_summary",
    "cost-state",
    "[Request interrupted by user]",
    "[Request interrupted by user for tool use]",
    "queue-operation",
    "user",
];
static MARKED: LazyLock<Sieve> = LazyLock::new(|| Sieve::of(&WORDS[..8]));
static UNMARKED: LazyLock<Sieve> = LazyLock::new(|| Sieve::of(&WORDS));

impl Rows for Reader {
    fn sieve(&self) -> &'static Sieve {
        if self.prompts_are_marked { &MARKED } else { &UNMARKED }
    }

    fn read(&mut self, line: &str, found: &mut Findings) -> serde_json::Result<()> {
        let row: Row = serde_json::from_str(line)?;
        let Some(session) = row.session_id else { return Ok(()) };
        let thread = if row.is_sidechain {
            found.thread(&format!("{session}/{}", row.agent_id.unwrap_or("sidechain")))
        } else {
            found.thread(session)
        };
        thread.place(row.is_sidechain.then_some(session), Some(&*row.cwd).filter(|cwd| !cwd.is_empty()));
        self.prompts_are_marked |= row.turn_origin.is_some() || row.is_sidechain && row.agent_id.is_some();

        let is_copy = row.forked_from.is_some()
            || row.request_session_id.is_some_and(|payer| payer != session)
            || row.timestamp.zip(self.copied_before).is_some_and(|(at, opened)| at < opened);
        match row.r#type {
            "assistant" if is_copy => {
                // `--fork-session` leaves the prompts that it copies unmarked; only their replies give them away.
                thread.retract(Time::MIN..=self.timeline.row(None).1);
                self.turn_is_due = false;
            }
            _ if is_copy => {}
            "assistant" => found.understood = Some(self.reply(&row, thread)),
            _ if row.is_sidechain => {}
            "user" => self.input(&row, line, thread)?,
            "attachment" if row.attachment.r#type == "queued_command" => {
                self.turn_is_due |= row.attachment.command_mode == "prompt";
            }
            "queue-operation" => self.queue(&row, line)?,
            "system" if row.subtype == "stop_hook_summary" => {
                self.mark(&row, thread, !row.hook_errors.is_empty())
            }
            "system" if row.subtype == "turn_duration" => self.mark(&row, thread, false),
            "cost-state" => self.mark(&row, thread, false),
            _ => {}
        }
        self.has_conversation |= matches!(row.r#type, "user" | "assistant");
        Ok(())
    }
}

impl Reader {
    /// Returns whether its usage was understood.
    fn reply(&mut self, row: &Row, thread: &mut Thread) -> bool {
        let Message { id, model, stop_reason, usage } = &row.message;
        self.copied_before = None;
        let id = id.or(row.request_id).or(row.uuid).map(|id| RequestId::of(&["claude", id]));
        let tokens = usage.as_ref().and_then(AnthropicUsage::tokens);
        if let Some((id, tokens)) = id.zip(tokens) {
            if std::mem::replace(&mut self.last_request, id.0) != id.0
                && std::mem::take(&mut self.turn_is_due)
            {
                thread.turn(self.timeline.turn(row.timestamp));
            }
            // Fast mode has prices of its own, so it must not pass for the plain model.
            let model = match usage.as_ref().and_then(|usage| usage.speed) {
                Some("fast") => &format!("{model}-fast"),
                _ if model.is_empty() => UNKNOWN_MODEL,
                _ => &**model,
            };
            thread.request(id, self.timeline.row(row.timestamp), model, tokens);
        }
        self.mark(row, thread, !matches!(stop_reason, Some("end_turn" | "stop_sequence" | "refusal")));
        id.and(tokens).is_some()
    }

    fn input(&mut self, row: &Row, line: &str, thread: &mut Thread) -> serde_json::Result<()> {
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
                thread.turn(self.timeline.turn(row.timestamp));
            }
            Input::Automatic => self.mark(row, thread, true),
            Input::Interrupt => self.mark(row, thread, false),
            Input::Other => {}
        }
        Ok(())
    }

    /// Before 2.1, a message absorbed mid-turn left only an `enqueue` and a `remove`.
    fn queue(&mut self, row: &Row, line: &str) -> serde_json::Result<()> {
        if !self.has_conversation {
            self.copied_before = self.copied_before.or(row.timestamp);
        }
        if row.operation == "enqueue" {
            self.has_queued_prompt |= unmarked::classify(line)? == Input::Human;
        } else if std::mem::take(&mut self.has_queued_prompt) {
            self.turn_is_due |= row.operation == "remove" && !self.prompts_are_marked;
        }
        Ok(())
    }

    fn mark(&mut self, row: &Row, thread: &mut Thread, open: bool) {
        let at = row.timestamp.unwrap_or(self.timeline.row(None).0);
        if at > Time::MIN {
            thread.active(at, open);
        }
    }
}
