//! Placing a session's messages among its turns, even if one of them has a wrong date.
//!
//! A database's rows are read more than once, so a position depends on the rows alone and not on
//! when they are read.

use crate::agents::timeline::DISORDER;
use crate::agents::{LogClock, Placement, Position};
use crate::units::Time;

/// Places each message, given their dates in the order in which they were written.
/// A fork opens with copies, which keep dates from before the session `began`. Those get none.
pub fn place(dates: &[Time], began: Time, clock: LogClock) -> Vec<Option<Placement>> {
    let began = if clock.is_future(began) {
        Time::MIN
    } else {
        began
    };
    let mut latest: Option<Position> = None;
    let mut placed = Vec::with_capacity(dates.len());
    for (index, &date) in dates.iter().enumerate() {
        let next = dates.get(index + 1).copied();
        let is_among_copies =
            date < began || next.is_some_and(|next| next < began && began + DISORDER < date);
        if latest.is_none() && is_among_copies {
            placed.push(None);
            continue;
        }
        let previous = latest.unwrap_or(Position::at(began));
        let just_after = previous.offset(1);
        let next_goes_back =
            next.is_some_and(|next| previous.time() <= next && next + DISORDER < date);
        let placement = if next_goes_back {
            Placement::at(just_after.time())
        } else if clock.is_future(date) || date < previous.time() {
            Placement {
                at: date,
                position: just_after,
            }
        } else {
            Placement::at(date)
        };
        latest = Some(placement.position);
        placed.push(Some(placement));
    }
    placed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::reader_fixture::date;

    /// For a session that began at second zero.
    fn positions<const N: usize>(seconds: [i64; N]) -> Vec<Option<Position>> {
        let placed = place(&seconds.map(date), date(0), LogClock::default());
        placed.iter().map(|when| Some((*when)?.position)).collect()
    }

    #[test]
    fn the_copies_that_open_a_fork_have_no_position() {
        assert_eq!(
            positions([-9, -8, 1]),
            [None, None, Some(Position::at(date(1)))]
        );
    }

    #[test]
    fn a_message_with_a_wrong_date_stays_between_its_neighbours() {
        let first = Position::at(date(1));
        let expected = [first, first.offset(1), Position::at(date(3))].map(Some);
        assert_eq!(positions([1, 9000, 3]), expected);
        assert_eq!(positions([1, -9000, 3]), expected);
    }
}
