//! A message and its parts, which look much the same in both sets of tables, the event log and the
//! older JSON files.

use anyhow::Result;
use rusqlite::Connection;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::agents::billing::LoggedCost;
use crate::agents::log::UNKNOWN_MODEL;
use crate::agents::{Billing, Findings, Logged, Placement, Reading, RequestId, Thread, Tokens};
use crate::store::Sql;
use crate::units::Time;

/// A prompt or a reply.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: String,
    #[serde(rename = "sessionID")]
    pub session: String,
    role: String,
    /// As OpenCode 2 names it.
    pub model: Option<Model>,
    #[serde(rename = "modelID")]
    model_id: Option<String>,
    #[serde(rename = "providerID")]
    provider_id: Option<String>,
    pub time: Times,
    finish: Option<String>,
    error: Option<IgnoredAny>,
    tokens: Option<Usage>,
    cost: LoggedCost,
    #[serde(skip)]
    pub parts: Vec<Part>,
}

/// A model and its provider.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Model {
    id: Option<String>,
    #[serde(rename = "providerID")]
    provider_id: Option<String>,
}

/// When a message began and ended, in milliseconds.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Times {
    pub created: i64,
    completed: Option<i64>,
}

/// A piece of a message in OpenCode 1.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part {
    #[serde(rename = "messageID")]
    pub message: String,
    r#type: String,
    synthetic: Option<bool>,
    overflow: Option<bool>,
    tokens: Option<Usage>,
    cost: LoggedCost,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    total: Logged,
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

/// A conversation. One with a parent is a sub-agent's.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SessionRow {
    pub id: String,
    #[serde(rename = "parentID")]
    pub parent: Option<String>,
    pub directory: Option<String>,
    pub time: Times,
}

impl Usage {
    fn tokens(&self) -> Option<Tokens> {
        let tokens = Tokens {
            input: self.input?.0,
            output: self.output.0,
            reasoning: self.reasoning.0,
            cache_read: self.cache.read.0,
            cache_write: self.cache.write.0,
            cache_write_1h: 0,
        };
        // Older releases left reasoning inside the output too, which shows where they give the
        // provider's total.
        let counts_reasoning_twice = self.total.0 + tokens.reasoning == tokens.total();
        Some(if counts_reasoning_twice {
            tokens.less_reasoning_in_output()
        } else {
            tokens
        })
    }
}

impl Part {
    pub fn is_overflow(&self) -> bool {
        self.overflow == Some(true)
    }

    fn is_typed(&self) -> bool {
        self.r#type != "compaction" && self.synthetic != Some(true)
    }
}

impl Message {
    /// Stands for a row that is not the JSON of a message: a finished reply whose
    /// usage is not known.
    pub fn unreadable() -> Self {
        Self {
            finish: Some("unknown".into()),
            ..Self::default()
        }
    }

    pub fn is_user(&self) -> bool {
        self.role == "user"
    }

    pub fn has_usage(&self) -> bool {
        self.tokens().is_some_and(|tokens| tokens.total() > 0)
    }

    pub fn has_ended(&self) -> bool {
        self.finish.is_some() || self.error.is_some()
    }

    /// Prompts are told by their parts. So are the steps of a reply from before `finish` was
    /// logged, when one message could span many requests and kept the counts of the last alone.
    pub fn needs_parts(&self) -> bool {
        self.is_user() || self.finish.is_none() && self.time.completed.is_some()
    }

    fn tokens(&self) -> Option<Tokens> {
        self.tokens.as_ref()?.tokens()
    }

    fn model_name(&self) -> &str {
        let name = self.model.as_ref().and_then(|model| model.id.as_deref());
        name.or(self.model_id.as_deref()).unwrap_or(UNKNOWN_MODEL)
    }

    fn reading(&self, usage: Option<&Usage>, cost: LoggedCost) -> Reading {
        let provider = self
            .model
            .as_ref()
            .and_then(|model| model.provider_id.as_deref());
        Reading {
            tokens: usage.and_then(Usage::tokens).unwrap_or_default(),
            billing: Billing::logged(provider.or(self.provider_id.as_deref()), cost),
            is_partial: false,
        }
    }

    fn report_requests(&self, when: Placement, thread: &mut Thread) {
        let id = RequestId::of(&["opencode", &self.id]);
        let mut steps: Vec<_> = self
            .parts
            .iter()
            .filter(|part| part.r#type == "step-finish")
            .collect();
        let last_step = steps.pop();
        for (number, step) in (0u64..).zip(steps) {
            let reading = self.reading(step.tokens.as_ref(), step.cost);
            thread.request(
                id.and(number.to_le_bytes()),
                when,
                self.model_name(),
                reading,
            );
        }
        // The message's own cost is that of all its steps.
        let cost = last_step.map_or(self.cost, |step| step.cost);
        thread.request(
            id,
            when,
            self.model_name(),
            self.reading(self.tokens.as_ref(), cost),
        );
    }
}

impl SessionRow {
    pub fn load(db: &Connection, table: &str, id: &str) -> Result<Option<Self>> {
        let sql = format!("SELECT parent_id, directory, time_created FROM {table} WHERE id = ?");
        db.row(&sql, [id], |row| {
            let (parent, directory, created) = row.try_into()?;
            Ok(Self {
                id: id.to_owned(),
                parent,
                directory,
                time: Times {
                    created,
                    completed: None,
                },
            })
        })
    }

    pub fn began(&self) -> Time {
        Time(self.time.created)
    }

    pub fn thread<'a>(&self, found: &'a mut Findings) -> &'a mut Thread {
        let thread = found.thread(&self.id);
        thread.place(self.parent.as_deref(), self.directory.as_deref());
        thread
    }

    /// Reports a message of OpenCode 1. They must come oldest first.
    pub fn report(
        &self,
        message: &Message,
        when: Placement,
        is_news: bool,
        after_overflow: &mut bool,
        found: &mut Findings,
    ) {
        if message.is_user() {
            // After a request was refused as too large, the prompt is written again as if typed.
            if message.parts.iter().any(Part::is_typed) && self.parent.is_none() && !*after_overflow
            {
                self.thread(found).turn(when.position, None);
            }
            *after_overflow = message.parts.iter().any(Part::is_overflow);
        } else if message.role == "assistant" {
            self.report_reply(message, when, is_news, found);
        } else if is_news {
            found.replies.note_unknown_form();
        }
    }

    /// Rows are read again while they are recent. Only one that `is_news` says anything
    /// about blindness.
    pub fn report_reply(
        &self,
        message: &Message,
        when: Placement,
        is_news: bool,
        found: &mut Findings,
    ) {
        let tokens = message.tokens();
        let thread = self.thread(found);
        message.report_requests(when, thread);
        thread.active(when.at, true);
        if let Some(completed) = message.time.completed {
            thread.active(
                Time(completed),
                message.finish.as_deref() == Some("tool-calls"),
            );
        }
        match message.finish {
            _ if !is_news => {}
            Some(_) if message.error.is_none() => found.replies.note(tokens),
            // A command that the user ran is logged as a reply with no finish, and
            // with counts of zero.
            None if message.error.is_none()
                && message.time.completed.is_some()
                && tokens.is_none() =>
            {
                found.replies.note_unknown_form();
            }
            _ => found.replies.note_unfinished(tokens),
        }
    }
}
