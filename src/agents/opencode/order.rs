//! Placing a session's messages among its turns, even if one of them has a wrong date.
//!
//! A database's rows are read more than once, so a position depends on the rows alone and not on when they are read.

use crate::agents::Clock;
use crate::agents::timeline::DISORDER;
use crate::units::Time;

/// The time and the position of each message, given their dates in the order in which they were written.
/// A fork opens with copies, which keep dates from before the session `began`. Those get none.
pub fn place(dates: &[Time], began: Time, clock: Clock) -> Vec<Option<(Time, Time)>> {
    let began = if clock.is_future(began) {
        Time::MIN
    } else {
        began
    };
    let mut latest = None;
    let mut placed = Vec::with_capacity(dates.len());
    for (index, &date) in dates.iter().enumerate() {
        let next = dates.get(index + 1).copied();
        let is_among_copies =
            date < began || next.is_some_and(|next| next < began && began + DISORDER < date);
        if latest.is_none() && is_among_copies {
            placed.push(None);
            continue;
        }
        let previous = latest.unwrap_or(began);
        let just_after = Time(previous.0 + 1);
        let next_goes_back = next.is_some_and(|next| previous <= next && next + DISORDER < date);
        let (at, position) = match date {
            _ if next_goes_back => (just_after, just_after),
            _ if clock.is_future(date) => (date, just_after),
            _ if date < previous => (date, just_after),
            _ => (date, date),
        };
        latest = Some(position);
        placed.push(Some((at, position)));
    }
    placed
}
