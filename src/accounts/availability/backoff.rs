//! How long to wait for a provider, and when to stop waiting.

use std::time::Duration;

use super::Refusal;
use crate::random;
use crate::units::Time;

// The least number of seconds between attempts, after each failure in a row.
/// Asks again for the five hours that a subscription's window lasts.
const LIMIT_OF_UNKNOWN_LENGTH: &[u64] = &[30, 120, 300, 900, 1800, 1800, 3600, 3600, 3600, 3600];
/// The provider has named a time. These matter only when it proves too early.
const NAMED_TIME: &[u64] = &[1, 2, 8, 30, 120, 120, 120, 120];
/// The agent has already made retries of its own.
const OUTAGE: &[u64] = &[2, 8, 30];
const FAILED_START: &[u64] = &[0, 1];
/// Weekly limits are the longest that there are.
const LONGEST_BETWEEN_ATTEMPTS: Duration = Duration::from_hours(8 * 24);

/// The waits between HTTP requests, when the server names none.
const BETWEEN_REQUESTS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];
const LONGEST_BETWEEN_REQUESTS: Duration = Duration::from_mins(2);

/// Counts failures in a row, and says after each when to try again.
pub struct Backoff {
    between: Between,
    failures: usize,
}

#[derive(Clone, Copy)]
enum Between {
    Attempts,
    Requests,
}

/// When to try again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NextTry {
    At(Time),
    /// The provider named this time, which is too far off to wait for.
    TooLate(Time),
    Never,
}

impl Backoff {
    /// For an agent's attempts, which nobody is watching. It may wait for days.
    pub fn between_attempts() -> Self {
        Self {
            between: Between::Attempts,
            failures: 0,
        }
    }

    /// For one question to a model's API, whose answer somebody is waiting for.
    pub fn between_requests() -> Self {
        Self {
            between: Between::Requests,
            failures: 0,
        }
    }

    /// Forgets the failures so far.
    pub fn reset(&mut self) {
        self.failures = 0;
    }

    pub fn after_refusal(&mut self, refusal: Refusal, now: Time) -> NextTry {
        let earlier_failures = self.count_failure();
        let longest = match self.between {
            Between::Attempts => LONGEST_BETWEEN_ATTEMPTS,
            Between::Requests => LONGEST_BETWEEN_REQUESTS,
        };
        let named = refusal.retry_at();
        if let Some(time) = named.filter(|time| *time > now + longest) {
            return NextTry::TooLate(time);
        }
        let wait = match (self.between, refusal) {
            (_, Refusal::Permanent) => None,
            (Between::Requests, _) => BETWEEN_REQUESTS.get(earlier_failures).copied(),
            _ if named.is_some() => wait_in(NAMED_TIME, earlier_failures),
            (_, Refusal::UsageLimit { .. }) => wait_in(LIMIT_OF_UNKNOWN_LENGTH, earlier_failures),
            (_, Refusal::Busy { .. }) => wait_in(OUTAGE, earlier_failures),
        };
        let Some(wait) = wait else {
            return NextTry::Never;
        };
        NextTry::At(match (self.between, named) {
            (Between::Attempts, Some(time)) => time.max(now + wait),
            (Between::Attempts, None) => now + wait,
            (Between::Requests, Some(time)) => time,
            (Between::Requests, None) => now + with_jitter(wait),
        })
    }

    /// For an agent that could not be started, perhaps because it was being upgraded.
    pub fn after_failed_start(&mut self, now: Time) -> NextTry {
        let earlier_failures = self.count_failure();
        match wait_in(FAILED_START, earlier_failures) {
            Some(wait) => NextTry::At(now + wait),
            None => NextTry::Never,
        }
    }

    /// Returns how many came before it.
    fn count_failure(&mut self) -> usize {
        self.failures += 1;
        self.failures - 1
    }
}

fn wait_in(schedule: &[u64], earlier_failures: usize) -> Option<Duration> {
    let seconds = schedule.get(earlier_failures)?;
    Some(Duration::from_secs(*seconds))
}

/// Up to a quarter longer, so that clients that were refused together do not return together.
fn with_jitter(wait: Duration) -> Duration {
    let fraction = f64::from(random::uuid().as_bytes()[0]) / 256.0;
    wait.mul_f64(1.0 + fraction / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: Time = Time(1_798_977_600_000);
    const BUSY: Refusal = Refusal::Busy { retry_at: None };

    /// The seconds that it waits after each of these refusals in a row, until it gives up.
    fn waits(mut backoff: Backoff, refusal: Refusal) -> Vec<f64> {
        let mut waits = Vec::new();
        while let NextTry::At(time) = backoff.after_refusal(refusal, NOON) {
            waits.push(time.since(NOON).as_secs_f64());
        }
        waits
    }

    fn busy_for(wait: Duration) -> Refusal {
        Refusal::Busy {
            retry_at: Some(NOON + wait),
        }
    }

    #[test]
    fn an_outage_is_tried_three_more_times_over_40_seconds() {
        assert_eq!(waits(Backoff::between_attempts(), BUSY), [2.0, 8.0, 30.0]);
    }

    #[test]
    fn a_limit_of_unknown_length_is_waited_out_for_five_hours() {
        let limit = Refusal::UsageLimit { retry_at: None };
        let seconds: f64 = waits(Backoff::between_attempts(), limit).iter().sum();
        assert_eq!(Duration::from_secs_f64(seconds).as_secs() / 3600, 5);
    }

    #[test]
    fn a_named_time_that_keeps_proving_too_early_is_stretched() {
        let refusal = busy_for(Duration::from_secs(5));
        assert_eq!(
            waits(Backoff::between_attempts(), refusal),
            [5.0, 5.0, 8.0, 30.0, 120.0, 120.0, 120.0, 120.0]
        );
    }

    #[test]
    fn a_permanent_refusal_is_never_waited_for() {
        for mut backoff in [Backoff::between_attempts(), Backoff::between_requests()] {
            let next = backoff.after_refusal(Refusal::Permanent, NOON);
            assert_eq!(next, NextTry::Never);
        }
    }

    #[test]
    fn a_run_waits_for_a_weekly_limit_and_no_longer() {
        let after = |wait| Backoff::between_attempts().after_refusal(busy_for(wait), NOON);
        let week = Duration::from_hours(7 * 24);
        assert_eq!(after(week), NextTry::At(NOON + week));
        assert_eq!(after(2 * week), NextTry::TooLate(NOON + 2 * week));
    }

    #[test]
    fn an_agent_that_does_not_start_is_tried_twice_more() {
        let mut backoff = Backoff::between_attempts();
        let second_later = NOON + Duration::from_secs(1);
        assert_eq!(backoff.after_failed_start(NOON), NextTry::At(NOON));
        assert_eq!(backoff.after_failed_start(NOON), NextTry::At(second_later));
        assert_eq!(backoff.after_failed_start(NOON), NextTry::Never);
    }

    #[test]
    fn a_request_is_retried_twice_with_growing_waits() {
        let waits = waits(Backoff::between_requests(), BUSY);
        assert!(matches!(waits[..], [0.5..0.625, 1.0..1.25]), "{waits:?}");
    }

    #[test]
    fn a_request_waits_exactly_as_long_as_the_server_says() {
        let refusal = busy_for(Duration::from_millis(250));
        assert_eq!(waits(Backoff::between_requests(), refusal), [0.25, 0.25]);
    }

    #[test]
    fn a_request_waits_two_minutes_at_most() {
        let wait = Duration::from_secs(121);
        let next = Backoff::between_requests().after_refusal(busy_for(wait), NOON);
        assert_eq!(next, NextTry::TooLate(NOON + wait));
    }
}
