//! The `token_count` events of older rollouts, most of which repeat the one before.

use serde::{Deserialize, Serialize};

use super::row::{Counts, Usage};
use crate::agents::Tokens;

/// Tells the events that report a new request from the repeats.
#[derive(Default, Serialize, Deserialize)]
pub struct Counter {
    running_total: Usage,
    /// The latest request, while events come without a running total.
    last: Option<Usage>,
    /// The sum of such requests.
    own_total: u64,
    /// The model has written something since the latest request was reported.
    has_new_output: bool,
}

/// What one event adds.
pub enum Count {
    Repeat,
    Request(Tokens),
    UnknownForm,
}

impl Counter {
    pub fn advance(&mut self, counts: Counts) -> Count {
        let total = counts.total_token_usage.filter(|total| total.tokens().is_some());
        match (total, counts.last_token_usage) {
            (Some(total), last) => self.by_total(total, last),
            (None, Some(last)) => self.by_last(last),
            (None, None) => Count::UnknownForm,
        }
    }

    /// All the thread's tokens so far, which tells its requests apart.
    pub fn total(&self) -> u64 {
        self.running_total.tokens().unwrap_or_default().total() + self.own_total
    }

    pub fn needs_output(&self) -> bool {
        self.last.is_some()
    }

    pub fn note_output(&mut self) {
        self.has_new_output = true;
    }

    /// A new request is one that moves the running total.
    fn by_total(&mut self, total: Usage, last: Option<Usage>) -> Count {
        let before = std::mem::replace(&mut self.running_total, total);
        if total == before {
            return Count::Repeat;
        }
        let growth = total.tokens().unwrap_or_default().minus(before.tokens().unwrap_or_default());
        Count::Request(last.and_then(Usage::tokens).unwrap_or(growth))
    }

    /// Two requests can have equal counts, but then the model has written something between them.
    fn by_last(&mut self, last: Usage) -> Count {
        let Some(tokens) = last.tokens() else { return Count::UnknownForm };
        if tokens.total() == 0 || self.last == Some(last) && !self.has_new_output {
            return Count::Repeat;
        }
        self.last = Some(last);
        self.has_new_output = false;
        self.own_total += tokens.total();
        Count::Request(tokens)
    }
}
