//! Rows as Claude Code writes them, for cases that no recording has.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::Lab;

pub struct Session<'a> {
    pub lab: &'a Lab,
    pub id: String,
    pub file: String,
    pub model: &'a str,
}

impl Lab {
    /// A session whose human has just typed a prompt.
    pub fn session(&self, id: &str) -> Session<'_> {
        let session = Session {
            lab: self,
            id: id.into(),
            file: format!(".claude/projects/app/{id}.jsonl"),
            model: "claude-haiku-4-5",
        };
        session.prompt();
        session
    }
}

impl Session<'_> {
    pub fn row(&self, fields: Value) -> Value {
        let now = jiff::Timestamp::now();
        let mut row = json!({ "sessionId": self.id, "cwd": self.lab.project, "timestamp": now });
        row.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        row
    }

    pub fn add(&self, row: &Value) {
        self.lab.append(&self.file, format!("{row}\n"));
    }

    pub fn prompt(&self) {
        let message = json!({ "content": "CANARY-CONTENT" });
        self.add(&self.row(json!({ "type": "user", "turnOrigin": "human", "message": message })));
    }

    /// A reply that calls a tool.
    pub fn reply(&self, usage: Value) -> Value {
        static REPLIES: AtomicU64 = AtomicU64::new(0);
        let id = format!("msg_{}", REPLIES.fetch_add(1, Ordering::Relaxed));
        let message = json!({
            "id": id,
            "model": self.model,
            "stop_reason": "tool_use",
            "content": "CANARY-CONTENT",
            "usage": usage,
        });
        self.row(json!({ "type": "assistant", "message": message }))
    }

    pub fn input(&self, tokens: u64) -> Value {
        self.reply(json!({ "input_tokens": tokens, "output_tokens": 0 }))
    }

    pub fn spend(&self, tokens: u64) -> &Self {
        self.add(&self.input(tokens));
        self
    }

    pub fn spend_at(&self, time: &str, tokens: u64) {
        let mut row = self.input(tokens);
        row["timestamp"] = time.into();
        self.add(&row);
    }

    /// The command with which Claude Code would ask before a tool call.
    pub fn hook(&self) -> String {
        let log = self.lab.home.join(&self.file);
        let call = json!({
            "hook_event_name": "PreToolUse",
            "session_id": self.id,
            "transcript_path": log,
        });
        format!("echo '{call}' | cuer hook claude")
    }

    pub fn finish(&self) {
        let mut row = self.input(1);
        row["message"]["stop_reason"] = "end_turn".into();
        self.add(&row);
    }
}
