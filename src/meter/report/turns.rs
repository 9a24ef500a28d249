//! Numbering a session's turns.

use anyhow::Result;
use rusqlite::Connection;

use crate::agents::Position;
use crate::meter::store::{Requests, ThreadId, threads};

/// Where each turn of a session starts, in order.
pub struct Turns(Vec<Position>);

impl Turns {
    /// Spend from before the first human input is a turn of its own.
    pub fn of(db: &Connection, session: ThreadId) -> Result<Self> {
        let mut starts = threads::turns(db, session)?;
        let first_input = starts.first().copied().unwrap_or(Position::MAX);
        if Requests::of(db).has_any_before(session, first_input)? {
            starts.insert(0, Position::MIN);
        }
        Ok(Self(starts))
    }

    /// The number of the turn that holds this position, from 1.
    pub fn number_at(&self, position: Position) -> usize {
        self.0.partition_point(|start| *start <= position)
    }

    /// Where the turn that holds this position starts.
    pub fn start_at(&self, position: Position) -> Position {
        let begun = &self.0[..self.number_at(position)];
        begun.last().copied().unwrap_or(Position::MIN)
    }
}
