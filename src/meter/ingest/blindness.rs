//! Telling a log whose spend cannot be seen from one whose agent is spending nothing.
//!
//! Readers report replies that lack usage. But when a format changes, its replies may not reach the
//! reader at all. So where a log of lines ends in many rows with no usage, those rows are looked at
//! once more, and any of a kind that the reader does not know count against it. A long command or
//! an idle agent writes only known kinds.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::agents::{Findings, LineReader, Outline, Replies, decode, has_counts};

/// More rows than any agent writes before its first reply.
const ROWS_WITHOUT_A_REPLY: u64 = 100;
/// The same, for a log that has not even shown a prompt or a directory.
const ROWS_WITHOUT_A_CONVERSATION: u64 = 10;
/// Fewer rows than this after a reply are usual, and not worth a second look.
const ROWS_WORTH_A_LOOK: u64 = 10;
/// The most bytes that one such look takes.
const LONGEST_LOOK: u64 = 1 << 20;

/// What a log has shown of its format so far.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FormatEvidence {
    replies: Replies,
    has_conversation: bool,
    /// How many lines have come since the last reply.
    quiet_rows: u64,
    /// The offset up to which lines were replies, or have had their second look.
    looked_to: u64,
}

impl FormatEvidence {
    /// Takes in what the reader made of some rows.
    pub fn absorb(&mut self, found: &Findings) {
        self.replies.extend(found.replies);
        self.has_conversation |= found
            .threads
            .iter()
            .any(|thread| thread.cwd.is_some() || thread.activity.is_some());
    }

    /// Notes a line that ends at this offset.
    pub fn note_line(&mut self, end: u64, was_reply: bool) {
        if was_reply {
            self.quiet_rows = 0;
            self.looked_to = end;
        } else {
            self.quiet_rows += 1;
        }
    }

    /// Weighs the lines since the last reply, up to this offset.
    pub fn look_again(&mut self, file: &File, end: u64, reader: &dyn LineReader) {
        if self.quiet_rows < ROWS_WORTH_A_LOOK || end <= self.looked_to {
            return;
        }
        let start = self.looked_to.max(end.saturating_sub(LONGEST_LOOK));
        let mut bytes = vec![0; (end - start) as usize];
        let outcome = file.read_exact_at(&mut bytes, start);
        if outcome.is_err() {
            return;
        }
        let cut_lines = usize::from(start > self.looked_to);
        for line in bytes.split(|byte| *byte == b'\n').skip(cut_lines) {
            let line = line.trim_ascii();
            if !line.is_empty() {
                self.replies.doubt += doubt(line, reader);
            }
        }
        self.looked_to = end;
    }

    /// For a compressed log, whose lines cannot be looked at again.
    pub fn doubt_unless_understood(&mut self) {
        if self.replies.understood == 0 {
            self.replies.doubt += 1;
        }
    }

    pub fn is_blind(&self) -> bool {
        let has_waited_too_long = if self.has_conversation {
            self.quiet_rows >= ROWS_WITHOUT_A_REPLY
        } else {
            self.quiet_rows >= ROWS_WITHOUT_A_CONVERSATION && self.replies.doubt > 0
        };
        self.replies.doubt >= Replies::BLIND || self.replies.understood == 0 && has_waited_too_long
    }
}

type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;

/// How much a line with no known usage suggests that spend is going unseen.
fn doubt(line: &[u8], reader: &dyn LineReader) -> u64 {
    let text = decode(line);
    let fields: Fields = serde_json::from_str(&text).unwrap_or_default();
    let detail = |outer: &str, inner: &str| {
        let nested: Fields = serde_json::from_str(fields.get(outer)?.get()).ok()?;
        text_of(&nested, inner)
    };
    let outline = Outline {
        kind: text_of(&fields, "type")
            .or(fields.keys().next().copied())
            .unwrap_or_default(),
        detail: detail("payload", "type")
            .or_else(|| detail("message", "role"))
            .unwrap_or_default(),
        has_counts: has_counts(line),
    };
    if reader.is_routine(&outline) {
        0
    } else if outline.has_counts {
        Replies::SUSPECT
    } else {
        1
    }
}

fn text_of<'a>(fields: &Fields<'a>, key: &str) -> Option<&'a str> {
    serde_json::from_str(fields.get(key)?.get()).ok()
}
