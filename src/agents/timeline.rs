//! Placing rows among the turns, whatever their dates say.
//!
//! A request belongs to the last turn that starts at or before its *position*. Within a log, positions follow the
//! order of the rows. They also stay close to the clock, because a sub-agent has a log of its own and only the
//! clock relates the two. So one wrong date must not drag the positions after it along:
//!
//! - A row dated before its predecessor takes that one's position.
//! - So does a row dated after the present, or after its log was last written.
//! - Any other leap forward may be a pause, and is believed until the next row goes back to before it.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Thread;
use crate::units::Time;

/// How far out of order healthy logs can be.
pub(super) const DISORDER: Duration = Duration::from_mins(1);
/// The most by which two time zones differ.
const A_WRONG_ZONE: Duration = Duration::from_hours(26);

/// What is known of the time while a log is read, apart from what its rows say.
#[derive(Clone, Copy)]
pub struct Clock {
    now: Time,
    /// When the log was last written.
    written: Time,
}

impl Default for Clock {
    /// Believes every date.
    fn default() -> Self {
        Self {
            now: Time::MAX,
            written: Time::MAX,
        }
    }
}

impl Clock {
    pub fn for_log_written(written: Time) -> Self {
        let now = Time::now();
        Self {
            now,
            written: written.min(now),
        }
    }

    pub(super) fn is_future(self, date: Time) -> bool {
        date > self.now + DISORDER
    }

    /// A clock or a time zone can be wrong by a day. A date further ahead says nothing of when the money was spent,
    /// so it is kept, where no line for the present hour or day counts it.
    pub(super) fn time_of_request(self, date: Time) -> Time {
        if date > self.now + A_WRONG_ZONE {
            date
        } else {
            self.no_later_than_now(date)
        }
    }

    /// The date, or the best guess at it if it has not come yet.
    pub(super) fn no_later_than_now(self, date: Time) -> Time {
        match date {
            _ if date <= self.now => date,
            _ if self.is_future(date) => self.written,
            // The row may have been written since the read began.
            _ => date.min(Time::now()),
        }
    }
}

/// Says that rows which were given these positions belong earlier.
#[derive(Clone)]
pub struct Correction {
    pub positions: RangeInclusive<Time>,
    /// Where the first of them belongs.
    earliest: Time,
    /// Where the last of them belongs.
    latest: Time,
}

impl Correction {
    pub fn apply(&self, position: Time) -> Time {
        if !self.positions.contains(&position) {
            return position;
        }
        let before_the_last = self.positions.end().0 - position.0;
        Time(self.latest.0 - before_the_last).max(self.earliest)
    }
}

/// Gives the rows of one log their positions. Its numbers are Unix milliseconds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Timeline {
    latest: i64,
    leap: Option<Leap>,
}

/// A step forward that later rows have not borne out yet.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Leap {
    from: i64,
    to: i64,
    /// `to` is only the time of the log's last write, which stands in for an impossible date.
    is_guess: bool,
    /// One row that goes back is not enough to refute it.
    needs_second_opinion: bool,
}

impl Timeline {
    pub fn latest(&self) -> Time {
        Time(self.latest)
    }

    /// The position of a turn, which is after that of every row before it.
    pub fn turn(&mut self, date: Option<Time>, thread: &mut Thread) -> Time {
        let before = self.latest;
        match date {
            Some(date) if self.is_impossible(date, thread.clock) => self.guess(thread.clock),
            Some(date) => self.advance(date, thread),
            None => {}
        }
        if self.latest == before {
            self.latest += 1;
        }
        self.latest()
    }

    /// Takes the date of a sub-agent's first row, which a wrong one on its first reply is told by. If the two
    /// disagree, either can be the wrong one, and the row after them decides.
    pub fn begin_sub_agent(&mut self, date: Option<Time>, thread: &mut Thread) {
        self.row(date, thread);
        if let Some(leap) = &mut self.leap {
            leap.needs_second_opinion =
                !leap.is_guess && Time(leap.to) <= thread.clock.written + DISORDER;
        }
    }

    /// A row's time and position.
    pub fn row(&mut self, date: Option<Time>, thread: &mut Thread) -> (Time, Time) {
        match date {
            Some(date) if !self.is_impossible(date, thread.clock) => self.advance(date, thread),
            Some(_) if self.latest == 0 => self.guess(thread.clock),
            _ => {}
        }
        (date.unwrap_or(self.latest()), self.latest())
    }

    fn is_impossible(&self, date: Time, clock: Clock) -> bool {
        // A file's own time proves nothing if its earlier rows contradict it too.
        let last_write = clock.written + DISORDER;
        let is_after_last_write =
            date > last_write && self.latest > 0 && self.latest() <= last_write;
        is_after_last_write || clock.is_future(date)
    }

    fn guess(&mut self, clock: Clock) {
        if clock.written > self.latest() {
            self.leap = Some(Leap {
                from: self.latest,
                to: clock.written.0,
                is_guess: true,
                needs_second_opinion: false,
            });
            self.latest = clock.written.0;
        }
    }

    fn advance(&mut self, date: Time, thread: &mut Thread) {
        if let Some(leap) = self.leap.filter(|leap| self.is_refuted(*leap, date)) {
            if leap.needs_second_opinion {
                self.leap = Some(Leap {
                    needs_second_opinion: false,
                    ..leap
                });
                return;
            }
            let earliest = Time(leap.from + 1);
            // A turn that begins with this row must still come after the rows that are moved.
            let latest = Time(date.0 - 1).max(earliest);
            thread.correct(Correction {
                positions: Time(leap.to)..=self.latest(),
                earliest,
                latest,
            });
            self.leap = None;
            self.latest = date.0.max(latest.0 + 1);
        } else if date > self.latest() + DISORDER {
            self.leap = Some(Leap {
                from: self.latest,
                to: date.0,
                is_guess: false,
                needs_second_opinion: false,
            });
            self.latest = date.0;
        } else if date > self.latest() {
            // The rows of one reply can share a wrong date, so it takes a little more than one to bear it out.
            const ONE_REPLY: Duration = Duration::from_millis(500);
            self.leap = self.leap.filter(|leap| date <= Time(leap.to) + ONE_REPLY);
            self.latest = date.0;
        }
    }

    /// Whether a row with this date shows the leap to be wrong, and is not itself the one that is.
    fn is_refuted(&self, leap: Leap, date: Time) -> bool {
        let goes_back = if leap.is_guess {
            date < Time(leap.to)
        } else {
            date + DISORDER < Time(leap.to)
        };
        let is_believable = match leap.from {
            // A log's first row has no predecessor to agree with.
            0 => leap.is_guess || date + A_WRONG_ZONE > Time(leap.to),
            from => date + DISORDER >= Time(from),
        };
        goes_back && is_believable
    }
}
