//! The `token_count` events of older rollouts, most of which repeat the one before.

use serde::{Deserialize, Serialize};

use super::row::{Counts, Usage};
use crate::agents::Tokens;

/// Tells the events that report a new request from the repeats.
#[derive(Default, Serialize, Deserialize)]
pub struct Counter {
    /// As `Tokens::counts`.
    running_total: [u64; 6],
    /// The latest request, while events come without a running total.
    last: Option<[u64; 6]>,
    /// The sum of such requests.
    own_total: u64,
    /// The model has written something since the latest request was reported.
    has_new_output: bool,
}

/// What one event adds.
pub enum Increment {
    Repeat,
    Request(Tokens),
    UnknownForm,
}

impl Counter {
    pub fn advance(&mut self, counts: Counts) -> Increment {
        let total = counts.total_token_usage.and_then(Usage::tokens);
        match (total, counts.last_token_usage) {
            (Some(total), last) => self.by_total(total, last),
            (None, Some(last)) => self.by_last(last),
            (None, None) => Increment::UnknownForm,
        }
    }

    /// All the thread's tokens so far, which tells its requests apart.
    pub fn total(&self) -> u64 {
        Tokens::from(self.running_total).total() + self.own_total
    }

    pub fn needs_output(&self) -> bool {
        self.last.is_some()
    }

    pub fn note_output(&mut self) {
        self.has_new_output = true;
    }

    /// A new request is one that moves the running total.
    fn by_total(&mut self, total: Tokens, last: Option<Usage>) -> Increment {
        let before = Tokens::from(self.running_total);
        if total == before {
            return Increment::Repeat;
        }
        self.running_total = total.counts();
        Increment::Request(last.and_then(Usage::tokens).unwrap_or(total.minus(before)))
    }

    /// Two requests can have equal counts, but then the model has written something between them.
    fn by_last(&mut self, last: Usage) -> Increment {
        let Some(tokens) = last.tokens() else {
            return Increment::UnknownForm;
        };
        if tokens.total() == 0 || self.last == Some(tokens.counts()) && !self.has_new_output {
            return Increment::Repeat;
        }
        self.last = Some(tokens.counts());
        self.has_new_output = false;
        self.own_total += tokens.total();
        Increment::Request(tokens)
    }
}
