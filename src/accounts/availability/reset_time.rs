//! Finding, in a provider's message, the time at which to come back.

use std::time::Duration;

use jiff::{ToSpan, civil};
use regex_lite::Regex;

use crate::units::Time;

/// How each unit's name begins, and its seconds. `ms` has to be tried before `m`.
const UNITS: [(&str, f64); 5] = [
    ("d", 86_400.0),
    ("h", 3600.0),
    ("ms", 0.001),
    ("m", 60.0),
    ("s", 1.0),
];

pub fn in_message(message: &str, now: Time) -> Option<Time> {
    unix_time(message)
        .or_else(|| Some(now + wait(message)?))
        .or_else(|| next_time_of_day(message, now))
}

/// A regular expression that ignores case.
pub fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is a valid constant")
}

/// `usage limit reached|1798981200`.
fn unix_time(message: &str) -> Option<Time> {
    let found = pattern(r"\|(\d{10})\b").captures(message)?;
    let seconds: i64 = found[1].parse().ok()?;
    Some(Time(seconds * 1000))
}

/// `try again in 2 hours 5 minutes`, `retry in 36.5s`.
fn wait(message: &str) -> Option<Duration> {
    let phrase = pattern(r"(?:again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+[, ]*)+)")
        .captures(message)?;
    let mut seconds = 0.0;
    for part in pattern(r"([\d.]+) ?([a-z]+)").captures_iter(&phrase[1]) {
        let amount: f64 = part[1].parse().ok()?;
        let (_, unit) = UNITS.iter().find(|(name, _)| part[2].starts_with(name))?;
        seconds += amount * unit;
    }
    Duration::try_from_secs_f64(seconds).ok()
}

/// `resets 3pm (Europe/Paris)`, `try again at 3:05 PM`. A date before the time is ignored, which
/// at worst makes us ask again too early.
fn next_time_of_day(message: &str, now: Time) -> Option<Time> {
    let found =
        pattern(r"(?:resets?|again).*?\b(\d\d?)(?::(\d\d))? ?([ap])m\b(?: \(([\w/+-]+)\))?")
            .captures(message)?;
    let mut hour = found[1].parse::<i8>().ok()? % 12;
    if found[3].eq_ignore_ascii_case("p") {
        hour += 12;
    }
    let minute = match found.get(2) {
        Some(minute) => minute.as_str().parse().ok()?,
        None => 0,
    };
    let zone = found.get(4).and_then(|name| name.as_str().parse().ok());
    let time_of_day = civil::Time::new(hour, minute, 0, 0).ok()?;
    let local_now = now.in_zone(&zone.unwrap_or_default());
    let today = local_now.with().time(time_of_day).build().ok()?;
    let tomorrow = today.checked_add(1.day()).ok()?;
    // Times are rounded, so one that has only just passed is today's.
    [today, tomorrow]
        .into_iter()
        .map(|time| Time::from(time.timestamp()))
        .find(|time| *time > now - Duration::from_hours(1))
}
