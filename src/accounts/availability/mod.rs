//! Whether an account can be used now, and if not, until when.
//!
//! A provider's error is read as a [`Refusal`], and a [`Backoff`] says how long to wait after it.
//! Over a run, an [`AvailabilityTracker`] is told each attempt's [`AccountOutcome`], and gives the
//! account's [`Availability`].

mod backoff;
mod outcome;
mod refusal;
mod reset_time;

use std::collections::HashSet;

pub use backoff::{Backoff, NextTry};
pub use outcome::AccountOutcome;
pub use refusal::{ErrorResponse, Refusal};

use crate::ids::TaskId;
use crate::units::Time;

/// Whether an account can be given work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Availability {
    Available,
    UnavailableUntil(Time),
    /// Waiting is not expected to help.
    GivenUp,
}

/// One finished attempt, as far as it concerns its account.
pub struct AccountUse<'a> {
    pub outcome: AccountOutcome,
    pub task: TaskId,
    pub started: Time,
    /// Why it failed, in words for the user.
    pub reason: Option<&'a str>,
}

/// What one run has learned about one account.
pub struct AvailabilityTracker {
    backoff: Backoff,
    paused_until: Time,
    is_given_up: bool,
    last_refusal: Time,
    has_worked: bool,
    /// The task of each attempt that failed without spending or changing anything.
    failures_without_work: Vec<TaskId>,
    attempts_per_task: usize,
    last_error: String,
}

impl AvailabilityTracker {
    pub fn new(attempts_per_task: u32) -> Self {
        Self {
            backoff: Backoff::between_attempts(),
            paused_until: Time::default(),
            is_given_up: false,
            last_refusal: Time::default(),
            has_worked: false,
            failures_without_work: Vec::new(),
            attempts_per_task: attempts_per_task as usize,
            last_error: String::new(),
        }
    }

    pub fn availability(&self, now: Time) -> Availability {
        if self.is_given_up || self.fails_every_task() {
            Availability::GivenUp
        } else if self.paused_until > now {
            Availability::UnavailableUntil(self.paused_until)
        } else {
            Availability::Available
        }
    }

    /// Why its latest failed attempt failed.
    pub fn last_error(&self) -> &str {
        &self.last_error
    }

    /// Takes in an attempt. If that pauses the account, or for longer, returns the pause's end.
    pub fn record(&mut self, attempt: &AccountUse, now: Time) -> Option<Time> {
        let was_paused_until = self.paused_until;
        match attempt.outcome {
            AccountOutcome::Unknown => return None,
            AccountOutcome::Worked => {
                self.has_worked = true;
                self.backoff.reset();
                return None;
            }
            AccountOutcome::FailedWithoutWork => {
                self.failures_without_work.push(attempt.task);
            }
            // It ran alongside the attempt that was last refused, and met the same trouble.
            _ if attempt.started < self.last_refusal => {}
            AccountOutcome::FailedToStart => {
                let next = self.backoff.after_failed_start(now);
                self.pause(next, now);
            }
            AccountOutcome::Refused(refusal) => {
                let next = self.backoff.after_refusal(refusal, now);
                self.pause(next, now);
            }
        }
        self.last_error = attempt.reason.unwrap_or_default().to_owned();
        let is_longer = self.paused_until > was_paused_until.max(now);
        is_longer.then_some(self.paused_until)
    }

    fn pause(&mut self, next: NextTry, now: Time) {
        self.last_refusal = now;
        match next {
            NextTry::At(time) => self.paused_until = time,
            NextTry::TooLate(_) | NextTry::Never => self.is_given_up = true,
        }
    }

    /// If one task always fails, that is the task's fault. If a second does too before the account
    /// has done any work, it is the account's.
    fn fails_every_task(&self) -> bool {
        const FAILURES_BY_CHANCE: usize = 2;
        let failures = &self.failures_without_work;
        !self.has_worked
            && failures.len() > self.attempts_per_task.max(FAILURES_BY_CHANCE)
            && failures.iter().collect::<HashSet<_>>().len() > 1
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::AccountOutcome::{FailedWithoutWork, Refused, Worked};
    use super::*;

    const NOON: Time = Time(1_798_977_600_000);
    const BUSY: AccountOutcome = Refused(Refusal::Busy { retry_at: None });

    fn at(seconds: u64) -> Time {
        NOON + Duration::from_secs(seconds)
    }

    fn attempt(outcome: AccountOutcome, task: TaskId, started: Time) -> AccountUse<'static> {
        AccountUse {
            outcome,
            task,
            started,
            reason: Some("no"),
        }
    }

    fn after_failures_of(tasks: &[TaskId]) -> AvailabilityTracker {
        let mut tracker = AvailabilityTracker::new(3);
        for &task in tasks {
            tracker.record(&attempt(FailedWithoutWork, task, NOON), NOON);
        }
        tracker
    }

    #[test]
    fn a_refused_account_is_unavailable_until_its_wait_is_over() {
        let mut tracker = AvailabilityTracker::new(3);
        tracker.record(&attempt(BUSY, TaskId(1), NOON), NOON);
        let paused = Availability::UnavailableUntil(at(2));
        assert_eq!(tracker.availability(at(1)), paused);
        assert_eq!(tracker.availability(at(2)), Availability::Available);
    }

    #[test]
    fn attempts_that_ran_side_by_side_count_as_one_refusal() {
        let mut tracker = AvailabilityTracker::new(3);
        let first = tracker.record(&attempt(BUSY, TaskId(1), NOON), at(1));
        let second = tracker.record(&attempt(BUSY, TaskId(2), NOON), at(2));
        assert_eq!(first, Some(at(3)));
        assert_eq!(second, None);
    }

    #[test]
    fn work_starts_the_waits_afresh() {
        let mut tracker = AvailabilityTracker::new(3);
        tracker.record(&attempt(BUSY, TaskId(1), NOON), NOON);
        tracker.record(&attempt(Worked, TaskId(1), at(2)), at(5));
        let pause = tracker.record(&attempt(BUSY, TaskId(2), at(5)), at(10));
        assert_eq!(pause, Some(at(12)));
    }

    #[test]
    fn one_task_that_always_fails_is_not_held_against_the_account() {
        let tracker = after_failures_of(&[TaskId(1); 5]);
        assert_eq!(tracker.availability(NOON), Availability::Available);
    }

    #[test]
    fn a_second_task_that_fails_before_any_work_gives_the_account_up() {
        let tracker = after_failures_of(&[TaskId(1), TaskId(1), TaskId(1), TaskId(2)]);
        assert_eq!(tracker.availability(NOON), Availability::GivenUp);
    }

    #[test]
    fn an_account_that_has_worked_is_not_blamed_for_tasks() {
        let mut tracker = after_failures_of(&[TaskId(1), TaskId(1), TaskId(1), TaskId(2)]);
        tracker.record(&attempt(Worked, TaskId(3), NOON), NOON);
        assert_eq!(tracker.availability(NOON), Availability::Available);
    }
}
