//! Where a row stands among a session's turns.
//!
//! A turn starts at a human's input, and a request belongs to the last turn that starts at or
//! before its *position*. Dates alone cannot decide that: a clock is set back, a message bears the
//! time when it was typed, or one row is dated years ahead. Nor can line numbers, since a sub-agent
//! has a log of its own, and only the clock relates the two. So a position is a date that has been
//! mended to follow the order of the rows, by `timeline.rs` or by a reader's own rule.
//!
//! The time of a request decides its day and its price. Its position decides only its turn.

use std::ops::RangeInclusive;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

use crate::units::Time;

/// A place in the order of a session's rows. In a healthy log, it is the row's date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(Time);

impl Position {
    pub const MIN: Self = Self(Time::MIN);
    pub const MAX: Self = Self(Time::MAX);

    /// The position of a row that is rightly dated so.
    pub fn at(time: Time) -> Self {
        Self(time)
    }

    /// About when a row in this position was written.
    pub fn time(self) -> Time {
        self.0
    }

    /// The position so many steps later, or earlier if that is negative.
    pub fn offset(self, steps: i64) -> Self {
        Self(Time(self.0.0 + steps))
    }
}

impl ToSql for Position {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(target)
    }
}

impl FromSql for Position {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Time::column_result(value).map(Self)
    }
}

/// When a row says that it was written, and where it stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub at: Time,
    pub position: Position,
}

impl Placement {
    /// That of a row which is rightly dated so.
    pub fn at(at: Time) -> Self {
        let position = Position::at(at);
        Self { at, position }
    }
}

/// Says that the rows which were given some positions belong earlier.
#[derive(Clone)]
pub struct Correction {
    pub positions: RangeInclusive<Position>,
    /// None of them belongs before this.
    pub earliest: Position,
    /// Where the last of them belongs.
    pub latest: Position,
}

impl Correction {
    /// The rows keep their distances, as far as there is room.
    pub fn apply(&self, position: Position) -> Position {
        if !self.positions.contains(&position) {
            return position;
        }
        let before_the_last = self.positions.end().time().0 - position.time().0;
        self.latest.offset(-before_the_last).max(self.earliest)
    }
}
