//! One file per session. Its entries form a tree, and every branch was paid for.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::agents::log::{Timeline, UNKNOWN_MODEL, named, resume};
use crate::agents::{Findings, Folder, Format, Logged, Logs, RequestId, Rows, Sieve, Tokens};
use crate::store::Env;
use crate::units::Time;

pub const LOGS: Logs = Logs {
    version: 1,
    variables: &["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"],
    roots,
    folders: |root| {
        let sessions = root.join("sessions");
        vec![Folder { path: if sessions.is_dir() { sessions } else { root.to_owned() }, depth: 1 }]
    },
    format: |file| named(file, ".jsonl").then_some(Format::Lines(open)),
};

pub fn agent_dir(env: &Env) -> Option<PathBuf> {
    env.path_or_home("PI_CODING_AGENT_DIR", ".pi/agent")
}

fn roots(env: &Env) -> Vec<PathBuf> {
    let configured = agent_dir(env).and_then(|dir| {
        let settings: serde_json::Value =
            serde_json::from_slice(&std::fs::read(dir.join("settings.json")).ok()?).ok()?;
        env.expand(Path::new(settings["sessionDir"].as_str()?))
    });
    let default = agent_dir(env).map(|dir| dir.join("sessions"));
    [default, env.path("PI_CODING_AGENT_SESSION_DIR"), configured].into_iter().flatten().collect()
}

fn open(file: &Path, state: &str) -> Box<dyn Rows> {
    let mut reader: Reader = resume(state);
    if reader.id.is_empty() {
        // Stands in only if the header is lost: `<time>_<id>`.
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        reader.id = name.split_once('_').map_or(&*name, |(_, id)| id).to_owned();
    }
    Box::new(reader)
}

#[derive(Default, Serialize, Deserialize)]
struct Reader {
    timeline: Timeline,
    id: String,
    /// A fork repeats its parent's entries with their old timestamps.
    copied_before: Option<Time>,
    /// Summaries name no model; they use the session's.
    model: Option<String>,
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
    usage: Option<Usage>,
    message: Message<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message<'a> {
    role: &'a str,
    model: Option<String>,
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
}

impl Usage {
    fn tokens(self) -> Option<Tokens> {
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
        let entry: Entry = serde_json::from_str(line)?;
        if entry.r#type == "session" {
            if !entry.id.is_empty() {
                self.id = entry.id.into_owned();
            }
            self.copied_before = entry.parent_session.and(entry.timestamp);
            found.thread(&self.id).place(None, entry.cwd.as_deref());
            return Ok(());
        }
        if entry.r#type == "model_change" || entry.message.role == "assistant" {
            self.model = entry.message.model.or(entry.model.clone()).or(self.model.take());
        }
        if entry.timestamp.zip(self.copied_before).is_some_and(|(at, forked)| at < forked) {
            return Ok(());
        }
        let thread = found.thread(&self.id);
        let (usage, open) = match (entry.r#type, entry.message.role) {
            ("message", "assistant") => {
                (entry.message.usage, Some(entry.message.stop_reason == Some("toolUse")))
            }
            ("compaction" | "branch_summary" | "usage", _) => (entry.usage, None),
            ("message", "user") => {
                thread.turn(self.timeline.turn(entry.timestamp));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let (when, tokens) = (self.timeline.row(entry.timestamp), usage.and_then(Usage::tokens));
        let id = RequestId::of(&["pi", &entry.id, &when.0.0.to_string()]);
        let model = entry.model.as_deref().or(self.model.as_deref()).unwrap_or(UNKNOWN_MODEL);
        thread.request(id, when, model, tokens.unwrap_or_default());
        if let Some(open) = open {
            thread.active(when.0, open);
            found.understood = Some(tokens.is_some());
        }
        Ok(())
    }
}
