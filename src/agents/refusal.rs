//! Reading a provider's "no": whether waiting will help, and until when.

use std::time::Duration;

use jiff::{ToSpan, civil};
use regex_lite::Regex;

use crate::units::Time;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// A subscription's allowance, which comes back.
    UsageLimit { resets: Option<Time> },
    /// Too many requests, or an overloaded provider.
    Busy { resets: Option<Time> },
    /// A bad key, no credit, or no such model.
    Lasting,
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is a valid constant")
}

impl Refusal {
    /// None if the error is not the provider's doing.
    pub fn read(message: &str, status: Option<u64>, now: Time) -> Option<Self> {
        let says = |source| pattern(source).is_match(message);
        let quoted = || {
            pattern(r"(?:status|error|code)\W{0,3}([45]\d\d)\b|^([45]\d\d)\b")
                .captures(message)?
                .iter()
                .flatten()
                .nth(1)?
                .as_str()
                .parse()
                .ok()
        };
        let resets = reset_time(message, now);
        match status.or_else(quoted) {
            _ if says("insufficient_quota|credit balance|spend.limit|billing_not_active") => {
                Some(Self::Lasting)
            }
            _ if says(
                r"usage limit|(hit|reached) your [\w -]*limit|(hour|weekly|session) limit|daily quota",
            ) =>
            {
                Some(Self::UsageLimit { resets })
            }
            Some(408 | 429 | 500..) => Some(Self::Busy { resets }),
            Some(401..=404) => Some(Self::Lasting),
            _ if says(
                "rate.limit|overloaded|connection (error|refused)|unable to connect|stream disconnected|fetch failed",
            ) =>
            {
                Some(Self::Busy { resets })
            }
            _ => says(r"not logged in|/login|api key|authenticat|quota").then_some(Self::Lasting),
        }
    }
}

fn reset_time(message: &str, now: Time) -> Option<Time> {
    let stamp = || {
        Some(Time(
            pattern(r"\|(\d{10})\b").captures(message)?[1]
                .parse::<i64>()
                .ok()?
                * 1000,
        ))
    };
    stamp()
        .or_else(|| Some(now + wait(message)?))
        .or_else(|| next_time_of_day(message, now))
}

/// `try again in 2 hours 5 minutes`, `retry in 36.5s`.
fn wait(message: &str) -> Option<Duration> {
    let phrase = pattern(r"(?:again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+[, ]*)+)")
        .captures(message)?;
    let units = [
        ("d", 86_400.0),
        ("h", 3600.0),
        ("ms", 0.001),
        ("m", 60.0),
        ("s", 1.0),
    ];
    let seconds = |part: regex_lite::Captures| {
        Some(
            part[1].parse::<f64>().ok()?
                * units.iter().find(|(unit, _)| part[2].starts_with(unit))?.1,
        )
    };
    Duration::try_from_secs_f64(
        pattern(r"([\d.]+) ?([a-z]+)")
            .captures_iter(&phrase[1])
            .map(seconds)
            .sum::<Option<f64>>()?,
    )
    .ok()
}

/// `resets 3pm (Europe/Paris)`, `try again at 3:05 PM`. A date before it is ignored: we then ask again too early.
fn next_time_of_day(message: &str, now: Time) -> Option<Time> {
    let found =
        pattern(r"(?:resets?|again).*?\b(\d\d?)(?::(\d\d))? ?([ap])m\b(?: \(([\w/+-]+)\))?")
            .captures(message)?;
    let hour = found[1].parse::<i8>().ok()? % 12
        + if found[3].eq_ignore_ascii_case("p") {
            12
        } else {
            0
        };
    let minute = found
        .get(2)
        .map_or(Ok(0), |minute| minute.as_str().parse())
        .ok()?;
    let zone = found
        .get(4)
        .and_then(|name| name.as_str().parse().ok())
        .unwrap_or_default();
    let today = now
        .in_zone(&zone)
        .with()
        .time(civil::Time::new(hour, minute, 0, 0).ok()?)
        .build()
        .ok()?;
    let tomorrow = today.checked_add(1.day()).ok()?;
    // Times are rounded, so one that has only just passed is today's.
    [today, tomorrow]
        .into_iter()
        .map(|time| Time::from(time.timestamp()))
        .find(|time| *time > now - Duration::from_hours(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_say_whether_and_when_to_come_back() {
        let noon = Time(1_798_977_600_000);
        let after = |minutes| Some(noon + Duration::from_mins(minutes));
        for (message, status, refusal) in [
            (
                "Claude AI usage limit reached|1798981200",
                None,
                Some(Refusal::UsageLimit { resets: after(60) }),
            ),
            (
                "You've hit your limit · resets 3:30pm (Europe/Paris)",
                Some(429),
                Some(Refusal::UsageLimit { resets: after(150) }),
            ),
            (
                "5-hour limit reached ∙ resets 9am (UTC)",
                None,
                Some(Refusal::UsageLimit {
                    resets: after(21 * 60),
                }),
            ),
            (
                "You've hit your usage limit. Try again in 1 day 2 hours 5 minutes.",
                None,
                Some(Refusal::UsageLimit {
                    resets: after(1565),
                }),
            ),
            (
                "exceeded retry limit, last status: 429 Too Many Requests",
                None,
                Some(Refusal::Busy { resets: None }),
            ),
            (
                "Quota exceeded. Please retry in 120s.",
                Some(429),
                Some(Refusal::Busy { resets: after(2) }),
            ),
            (
                "Credit balance is too low",
                Some(400),
                Some(Refusal::Lasting),
            ),
            (r#"401 {"type":"error"}"#, None, Some(Refusal::Lasting)),
            (
                "Not logged in · Please run /login",
                None,
                Some(Refusal::Lasting),
            ),
            ("Prompt is too long", Some(400), None),
        ] {
            assert_eq!(Refusal::read(message, status, noon), refusal, "{message}");
        }
    }
}
