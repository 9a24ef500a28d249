//! Giving positions to the rows of a log that is read once, from start to end.
//!
//! Positions follow the order of the rows, and stay close to the clock (see `position.rs`). So one
//! wrong date must not drag the positions after it along:
//!
//! - A row dated before its predecessor takes that one's position.
//! - So does a row dated after the present, or after its log was last written.
//! - Any other leap forward may be a pause. It is believed until the next row goes back to before
//!   it, and then a `Correction` moves the rows that were placed meanwhile.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Correction, Placement, Position, Thread};
use crate::units::Time;

/// How far out of order healthy logs can be.
pub(super) const DISORDER: Duration = Duration::from_mins(1);
/// The most by which two time zones differ.
const A_WRONG_ZONE: Duration = Duration::from_hours(26);

/// What is known of the time while a log is read, apart from what its rows say.
#[derive(Clone, Copy)]
pub struct LogClock {
    now: Time,
    /// When the log was last written.
    written: Time,
}

impl Default for LogClock {
    /// Believes every date.
    fn default() -> Self {
        Self {
            now: Time::MAX,
            written: Time::MAX,
        }
    }
}

impl LogClock {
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

    /// A clock or a time zone can be wrong by a day. A date further ahead says nothing of when the
    /// money was spent, so it is kept, where no line for the present hour or day counts it.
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
    /// The position of the latest row.
    pub fn position(&self) -> Position {
        Position::at(self.latest())
    }

    /// About when the latest row was written.
    pub fn latest(&self) -> Time {
        Time(self.latest)
    }

    /// The position of a turn, which is after that of every row before it.
    pub fn turn(&mut self, date: Option<Time>, thread: &mut Thread) -> Position {
        let before = self.latest;
        match date {
            Some(date) if self.is_impossible(date, thread.clock) => self.guess(thread.clock),
            Some(date) => self.advance(date, thread),
            None => {}
        }
        if self.latest == before {
            self.latest += 1;
        }
        self.position()
    }

    /// Takes the date of a sub-agent's first row, which a wrong one on its first reply is told by.
    /// If the two disagree, either can be the wrong one, and the row after them decides.
    pub fn begin_sub_agent(&mut self, date: Option<Time>, thread: &mut Thread) {
        self.row(date, thread);
        if let Some(leap) = &mut self.leap {
            leap.needs_second_opinion =
                !leap.is_guess && Time(leap.to) <= thread.clock.written + DISORDER;
        }
    }

    /// Places any other row.
    pub fn row(&mut self, date: Option<Time>, thread: &mut Thread) -> Placement {
        match date {
            Some(date) if !self.is_impossible(date, thread.clock) => self.advance(date, thread),
            Some(_) if self.latest == 0 => self.guess(thread.clock),
            _ => {}
        }
        Placement {
            at: date.unwrap_or(self.latest()),
            position: self.position(),
        }
    }

    fn is_impossible(&self, date: Time, clock: LogClock) -> bool {
        // A file's own time proves nothing if its earlier rows contradict it too.
        let last_write = clock.written + DISORDER;
        let is_after_last_write =
            date > last_write && self.latest > 0 && self.latest() <= last_write;
        is_after_last_write || clock.is_future(date)
    }

    /// Takes the log's last write for the date of a row whose own is impossible.
    fn guess(&mut self, clock: LogClock) {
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
            let earliest = Position::at(Time(leap.from)).offset(1);
            // A turn that begins with this row must still come after the rows that are moved.
            let latest = Position::at(date).offset(-1).max(earliest);
            thread.correct(Correction {
                positions: Position::at(Time(leap.to))..=self.position(),
                earliest,
                latest,
            });
            self.leap = None;
            self.latest = date.max(latest.offset(1).time()).0;
        } else if date > self.latest() + DISORDER {
            self.leap = Some(Leap {
                from: self.latest,
                to: date.0,
                is_guess: false,
                needs_second_opinion: false,
            });
            self.latest = date.0;
        } else if date > self.latest() {
            // The rows of one reply can share a wrong date, so it takes a little more than
            // one to bear it out.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::reader_fixture::date;

    const DAY: i64 = 86_400;

    /// The positions of turns with these dates, in a log that was last written after two days.
    fn turns(dates: &[i64]) -> Vec<Position> {
        let now = date(2 * DAY);
        let mut thread = Thread {
            clock: LogClock { now, written: now },
            ..Thread::default()
        };
        let mut timeline = Timeline::default();
        for &seconds in dates {
            let position = timeline.turn(Some(date(seconds)), &mut thread);
            thread.turn(position, None);
        }
        thread.turns
    }

    fn at(seconds: i64) -> Position {
        Position::at(date(seconds))
    }

    #[test]
    fn a_pause_is_believed() {
        assert_eq!(turns(&[0, DAY, DAY + 5]), [at(0), at(DAY), at(DAY + 5)]);
    }

    #[test]
    fn a_row_that_is_dated_too_early_follows_its_predecessor() {
        let expected = [at(0), at(10), at(10).offset(1), at(20)];
        assert_eq!(turns(&[0, 10, -DAY, 20]), expected);
    }

    #[test]
    fn a_leap_is_taken_back_when_the_next_row_refutes_it() {
        assert_eq!(turns(&[10, DAY, 20]), [at(10), at(20).offset(-1), at(20)]);
    }

    #[test]
    fn a_date_in_the_future_drags_nothing_along() {
        assert_eq!(
            turns(&[10, 900 * DAY, 20]),
            [at(10), at(20).offset(-1), at(20)]
        );
    }
}
