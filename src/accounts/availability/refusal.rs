//! Reading a provider's error: whether waiting will help, and until when.
//!
//! An agent passes on only a message, and sometimes a status. Over HTTP we have the whole response.

use std::time::Duration;

use serde_json::Value;
use ureq::http::HeaderMap;

use super::reset_time::{self, pattern};
use crate::units::Time;

// Patterns for an agent's message.
const NO_CREDIT: &str = "insufficient_quota|credit balance|spend.limit|billing_not_active";
const USAGE_LIMIT: &str =
    r"usage limit|(hit|reached) your [\w -]*limit|(hour|weekly|session) limit|daily quota";
const OUTAGE: &str = "rate.limit|overloaded|connection (error|refused)|unable to connect\
                      |stream disconnected|fetch failed";
const NO_ACCESS: &str = "not logged in|/login|api key|authenticat|quota";

/// What the `error` of a response holds when a quota is used up, whatever the status.
const QUOTA_CODES: [&str; 6] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "billing_not_active",
    "PerDay",
    r#""quotaValue":"0""#,
];

/// Why a provider would not serve a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// A subscription's allowance is used up, and will come back.
    UsageLimit { retry_at: Option<Time> },
    /// There were too many requests, or the provider is overloaded or out of reach.
    Busy { retry_at: Option<Time> },
    /// Waiting will not help, as with a bad key, no credit, or no such model.
    Permanent,
}

impl Refusal {
    /// Reads an agent's error. Returns None if it is not the provider's doing.
    pub fn from_message(message: &str, status: Option<u64>, now: Time) -> Option<Self> {
        let says = |words| pattern(words).is_match(message);
        if says(NO_CREDIT) {
            return Some(Self::Permanent);
        }
        let retry_at = reset_time::in_message(message, now);
        if says(USAGE_LIMIT) {
            return Some(Self::UsageLimit { retry_at });
        }
        match status.or_else(|| quoted_status(message)) {
            Some(status) if is_transient(status) => Some(Self::Busy { retry_at }),
            Some(401..=404) => Some(Self::Permanent),
            _ if says(OUTAGE) => Some(Self::Busy { retry_at }),
            _ if says(NO_ACCESS) => Some(Self::Permanent),
            _ => None,
        }
    }

    /// Reads a model API's response.
    pub fn from_response(response: &ErrorResponse, now: Time) -> Self {
        if response.is_out_of_quota() {
            return Self::Permanent;
        }
        let retry_at = response.retry_at(now);
        let should_retry = match (response.header("x-should-retry"), response.status) {
            (Some(advice), _) => advice == "true",
            // A lock that timed out on the server.
            (None, 409) => true,
            // Credit that is held for other requests, and comes back when they end.
            (None, 402) => retry_at.is_some(),
            (None, status) => is_transient(status.into()),
        };
        if should_retry {
            Self::Busy { retry_at }
        } else {
            Self::Permanent
        }
    }

    /// When the provider said to come back.
    pub fn retry_at(self) -> Option<Time> {
        match self {
            Self::UsageLimit { retry_at } | Self::Busy { retry_at } => retry_at,
            Self::Permanent => None,
        }
    }
}

/// A timeout, a rate limit or a server's error.
fn is_transient(status: u64) -> bool {
    matches!(status, 408 | 429 | 500..)
}

/// `last status: 429`, or `401 {"type":"error"}`.
fn quoted_status(message: &str) -> Option<u64> {
    let found =
        pattern(r"(?:status|error|code)\W{0,3}([45]\d\d)\b|^([45]\d\d)\b").captures(message)?;
    found.get(1).or(found.get(2))?.as_str().parse().ok()
}

/// An HTTP response in which a model API gives an error instead of a reply.
pub struct ErrorResponse<'a> {
    pub status: u16,
    pub headers: &'a HeaderMap,
    /// The body's `error` object, or null.
    pub error: &'a Value,
    pub message: &'a str,
}

impl ErrorResponse<'_> {
    pub fn is_out_of_quota(&self) -> bool {
        let error = self.error.to_string();
        // This is how Gemini says that a plan does not include the model.
        let has_no_allowance = self
            .message
            .split([',', '\n'])
            .any(|part| part.trim_end_matches('.').ends_with("limit: 0"));
        has_no_allowance || QUOTA_CODES.iter().any(|code| error.contains(code))
    }

    fn retry_at(&self, now: Time) -> Option<Time> {
        let milliseconds = || duration(self.header("retry-after-ms")?, 0.001);
        let seconds = || duration(self.header("retry-after")?, 1.0);
        let until_date = || {
            let date = jiff::fmt::rfc2822::parse(self.header("retry-after")?).ok()?;
            Some(Time::from(date.timestamp()).since(now))
        };
        let in_details = || {
            let mut details = self.error["details"].as_array()?.iter();
            details
                .find_map(|detail| duration(detail["retryDelay"].as_str()?.strip_suffix('s')?, 1.0))
        };
        let wait = milliseconds()
            .or_else(seconds)
            .or_else(until_date)
            .or_else(in_details)?;
        Some(now + wait)
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

fn duration(number: &str, seconds_per_unit: f64) -> Option<Duration> {
    let number: f64 = number.trim().parse().ok()?;
    Duration::try_from_secs_f64(number * seconds_per_unit).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Refusal::{Busy, Permanent, UsageLimit};
    use super::*;

    const NOON: Time = Time(1_798_977_600_000);

    fn in_minutes(minutes: u64) -> Option<Time> {
        Some(NOON + Duration::from_mins(minutes))
    }

    fn message(text: &str, status: Option<u64>) -> Option<Refusal> {
        Refusal::from_message(text, status, NOON)
    }

    fn response(status: u16, headers: &[(&'static str, &str)], error: &Value) -> Refusal {
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            map.insert(*name, value.parse().unwrap());
        }
        let response = ErrorResponse {
            status,
            headers: &map,
            error,
            message: "",
        };
        Refusal::from_response(&response, NOON)
    }

    #[test]
    fn a_usage_limit_says_when_it_ends() {
        let in_words = "You've hit your usage limit. Try again in 1 day 2 hours 5 minutes.";
        let in_paris = "You've hit your limit · resets 3:30pm (Europe/Paris)";
        for (text, status, minutes) in [
            ("Claude AI usage limit reached|1798981200", None, 60),
            (in_paris, Some(429), 150),
            ("5-hour limit reached ∙ resets 9am (UTC)", None, 21 * 60),
            (in_words, None, 1565),
        ] {
            let retry_at = in_minutes(minutes);
            let limit = Some(UsageLimit { retry_at });
            assert_eq!(message(text, status), limit, "{text}");
        }
    }

    #[test]
    fn a_status_is_found_in_the_message() {
        let text = "exceeded retry limit, last status: 429 Too Many Requests";
        assert_eq!(message(text, None), Some(Busy { retry_at: None }));
    }

    #[test]
    fn a_quota_that_names_a_wait_is_a_rate_limit() {
        let refusal = message("Quota exceeded. Please retry in 120s.", Some(429));
        let retry_at = in_minutes(2);
        assert_eq!(refusal, Some(Busy { retry_at }));
    }

    #[test]
    fn no_credit_and_no_login_are_permanent() {
        for (text, status) in [
            ("Credit balance is too low", Some(400)),
            (r#"401 {"type":"error"}"#, None),
            ("Not logged in · Please run /login", None),
        ] {
            assert_eq!(message(text, status), Some(Permanent), "{text}");
        }
    }

    #[test]
    fn an_error_about_the_task_is_no_refusal() {
        assert_eq!(message("Prompt is too long", Some(400)), None);
    }

    #[test]
    fn a_response_can_name_its_wait_in_a_header() {
        let retry_at = in_minutes(1);
        for header in [
            ("retry-after", "60"),
            ("retry-after-ms", "60000"),
            ("retry-after", "Sun, 03 Jan 2027 12:01:00 GMT"),
        ] {
            let refusal = response(429, &[header], &Value::Null);
            assert_eq!(refusal, Busy { retry_at }, "{header:?}");
        }
    }

    #[test]
    fn a_used_up_quota_is_permanent_whatever_the_server_advises() {
        let error = json!({ "code": "insufficient_quota" });
        let refusal = response(429, &[("x-should-retry", "true")], &error);
        assert_eq!(refusal, Permanent);
    }
}
