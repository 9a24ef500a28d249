//! What a log reader reports. Nothing here has room for a prompt, a reply or tool output.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Correction, FormerId, LogClock, Placement, Position, Reading, Request, RequestId, Tokens,
};
use crate::units::Time;

/// What a part of a log said.
#[derive(Default)]
pub struct Findings {
    pub threads: Vec<Thread>,
    pub replies: Replies,
    pub clock: LogClock,
}

impl Findings {
    /// About how many are handed over at once, which bounds memory and what a `kill -9` wastes.
    pub const AT_ONCE: usize = 128;

    pub fn new(clock: LogClock) -> Self {
        Self {
            clock,
            ..Self::default()
        }
    }

    /// How many threads, requests and turns it has.
    pub fn count(&self) -> usize {
        self.threads
            .iter()
            .map(|thread| 1 + thread.requests.len() + thread.turns.len())
            .sum()
    }

    /// The thread to add to. One that comes back after another is listed again.
    pub fn thread(&mut self, id: &str) -> &mut Thread {
        if self.threads.last().is_none_or(|thread| thread.id != id) {
            self.threads.push(Thread {
                id: id.to_owned(),
                clock: self.clock,
                ..Thread::default()
            });
        }
        let last = self.threads.len() - 1;
        &mut self.threads[last]
    }
}

/// Whether a log's replies are showing their usage.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Replies {
    /// How many rows have had usage in a form that the reader knows.
    pub understood: u64,
    /// How many have rightly had none.
    pub excused: u64,
    /// The weight of the evidence, since the last row with usage, that spend is going unseen.
    pub doubt: u64,
}

impl Replies {
    /// The doubt at which a log is blind.
    pub const BLIND: u64 = 100;
    /// For what a healthy log has now and then, but not three times in a row.
    pub const SUSPECT: u64 = Self::BLIND.div_ceil(3);

    /// Notes a reply that the model completed. `None` is usage in an unknown form.
    pub fn note(&mut self, tokens: Option<Tokens>) {
        match tokens {
            None => self.note_unknown_form(),
            Some(tokens) if tokens.total() == 0 => self.note_suspect(),
            Some(_) => self.note_understood(),
        }
    }

    /// Notes a reply that failed or was cut off, and so may rightly have no usage.
    pub fn note_unfinished(&mut self, tokens: Option<Tokens>) {
        if tokens.is_some_and(|tokens| tokens.total() > 0) {
            self.note_understood();
        } else {
            self.excused += 1;
        }
    }

    /// Notes a row from before its reply's end. Some gateways give the usage only then.
    pub fn note_partial(&mut self, tokens: Option<Tokens>) {
        /// Few replies have twenty blocks.
        const EMPTY_BLOCK: u64 = Replies::BLIND / 20;
        match tokens {
            Some(tokens) if tokens.total() == 0 => {
                self.excused += 1;
                self.doubt += EMPTY_BLOCK;
            }
            _ => self.note(tokens),
        }
    }

    /// How many rows the reader has taken for replies in a form that it knows.
    pub fn known(&self) -> u64 {
        self.understood + self.excused
    }

    pub fn note_understood(&mut self) {
        self.understood += 1;
        self.doubt = 0;
    }

    pub fn note_suspect(&mut self) {
        self.doubt += Self::SUSPECT;
    }

    pub fn note_unknown_form(&mut self) {
        self.doubt += Self::BLIND;
    }

    /// Adds what a later part of the log showed.
    pub fn extend(&mut self, later: Self) {
        self.doubt = if later.understood > 0 {
            later.doubt
        } else {
            self.doubt + later.doubt
        };
        self.understood += later.understood;
        self.excused += later.excused;
    }
}

/// One conversation: a session's own, or a sub-agent's.
#[derive(Default)]
pub struct Thread {
    pub id: String,
    pub parent: Option<String>,
    pub cwd: Option<String>,
    pub requests: Vec<Request>,
    pub former_ids: Vec<FormerId>,
    /// The positions at which a human's input starts a turn.
    pub turns: Vec<Position>,
    /// Whether a person typed the prompt of the last of `turns`, if the log says.
    pub typed: Option<bool>,
    /// Positions reported earlier that turned out not to start turns.
    pub retracted: Vec<RangeInclusive<Position>>,
    /// For positions reported earlier. They have been applied to those here.
    pub corrections: Vec<Correction>,
    pub activity: Option<Activity>,
    /// The agent's own name for its latest turn, where that is needed to interrupt it.
    pub turn_id: Option<String>,
    pub clock: LogClock,
}

/// When a thread was at work.
#[derive(Clone, Copy)]
pub struct Activity {
    pub first: Time,
    pub last: Time,
    /// The agent means to go on without the human.
    pub open: bool,
}

impl Thread {
    /// Notes whose sub-agent it is and where it works, unless that is known.
    pub fn place(&mut self, parent: Option<&str>, cwd: Option<&str>) {
        if self.parent.is_none() {
            self.parent = parent.map(Into::into);
        }
        if self.cwd.is_none() {
            self.cwd = cwd.map(Into::into);
        }
    }

    /// Adds a request, unless it has no tokens. Rows of one reply repeat its id.
    pub fn request(
        &mut self,
        id: RequestId,
        when: Placement,
        model: &str,
        reading: impl Into<Reading>,
    ) {
        self.request_with_spare(id, None, when, model, reading.into());
    }

    /// Likewise, for an id that came from a provider and so may not be unique.
    pub(super) fn request_with_spare(
        &mut self,
        id: RequestId,
        spare_id: Option<RequestId>,
        when: Placement,
        model: &str,
        reading: Reading,
    ) {
        if reading.tokens.total() == 0 {
            return;
        }
        // Most requests have the model of the one before, and can share its name.
        let shared = self
            .requests
            .last()
            .map(|last| &last.model)
            .filter(|last| ***last == *model);
        let model = shared.map_or_else(|| model.into(), Arc::clone);
        match self.requests.last_mut().filter(|last| last.id == id) {
            Some(same) if reading.supersedes(&same.reading) => {
                same.model = model;
                same.reading = reading;
            }
            Some(_) => {}
            None => {
                let at = self.clock.time_of_request(when.at);
                self.requests.push(Request {
                    id,
                    spare_id,
                    at,
                    position: when.position,
                    model,
                    reading,
                });
            }
        }
    }

    /// Says that an earlier reader counted a row with these tokens under `id`, and that
    /// this one does not.
    pub(super) fn formerly(&mut self, id: RequestId, tokens: Tokens) {
        self.former_ids.push(FormerId {
            id,
            context: tokens.context(),
        });
    }

    /// Notes a human's input, which starts a turn and leaves the thread open.
    pub fn turn(&mut self, position: Position, typed: Option<bool>) {
        self.turns.push(position);
        self.typed = typed;
        self.active(position.time(), true);
    }

    /// Takes back the turns in these positions, here and in the store.
    pub(super) fn retract(&mut self, positions: RangeInclusive<Position>) {
        self.turns.retain(|turn| !positions.contains(turn));
        if !self.retracted.contains(&positions) {
            self.retracted.push(positions);
        }
    }

    /// Moves turns and requests, here and in the store.
    pub(super) fn correct(&mut self, correction: Correction) {
        for turn in &mut self.turns {
            *turn = correction.apply(*turn);
        }
        for request in &mut self.requests {
            request.position = correction.apply(request.position);
        }
        self.corrections.push(correction);
    }

    /// Notes a row, and whether the agent means to go on after it.
    pub fn active(&mut self, at: Time, open: bool) {
        let at = self.clock.no_later_than_now(at);
        let first = self.activity.map_or(at, |known| known.first.min(at));
        let last = self.activity.map_or(at, |known| known.last.max(at));
        self.activity = Some(Activity { first, last, open });
    }
}
