//! Making one pass after another, as the logs grow.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Watchdog;
use super::pass::Pass;
use crate::events::Event;
use crate::meter::{Follower, RefreshScope, Revision};
use crate::platform;

/// In between, a pass looks only at the sessions that have changed.
const FULL_PASS_EVERY: Duration = Duration::from_secs(2);
/// The watcher wakes at least this often, so that others can see that it is there.
const LONGEST_WAIT: Duration = Duration::from_mins(1);
/// After a pass with no news it rests for this many times its processor time, so that busy agents
/// cost it 3% of a core at most.
const REST_FACTOR: u32 = 32;
const LONGEST_REST: Duration = Duration::from_secs(1);

/// The state of `cuer watch` between passes. Losing it would lose only time.
pub struct Watcher {
    follower: Follower,
    /// What the last pass saw, unless it failed.
    revision: Option<Revision>,
    last_full_pass: Instant,
    /// When the next grace period or ack ends.
    deadline: Option<Instant>,
    rest: Duration,
}

impl Watcher {
    /// It looks for what file events have missed once in each interval.
    pub fn new(interval: Duration) -> Self {
        Self {
            follower: Follower::new(interval),
            revision: None,
            last_full_pass: Instant::now(),
            deadline: None,
            rest: Duration::ZERO,
        }
    }

    /// Ends a wait from another thread.
    pub fn waker(&self) -> impl Fn() + Send + Sync + use<> {
        self.follower.waker()
    }

    /// Waits for a reason to look, and makes a pass. A guard that quits guards nothing, so a
    /// failure is an alert.
    pub fn next(&mut self, watchdog: &mut Watchdog) -> Vec<Event> {
        let until_deadline = || {
            self.deadline.map_or(LONGEST_WAIT, |at| {
                at.saturating_duration_since(Instant::now())
            })
        };
        std::thread::sleep(self.rest.min(until_deadline()));
        let began = platform::cpu_time();
        let followed = self
            .follower
            .follow(&watchdog.meter, until_deadline().min(LONGEST_WAIT));
        let reloaded = watchdog.reload();
        let passed = self.pass(watchdog);
        for error in [
            followed.as_ref().err(),
            reloaded.as_ref().err(),
            passed.as_ref().err(),
        ]
        .into_iter()
        .flatten()
        {
            watchdog.report_failed_pass(error);
        }
        let events = passed.unwrap_or_default();
        let cost = platform::cpu_time() - began;
        self.rest = if events.is_empty() {
            LONGEST_REST.min(REST_FACTOR * cost)
        } else {
            Duration::ZERO
        };
        events
    }

    fn pass(&mut self, watchdog: &Watchdog) -> Result<Vec<Event>> {
        let is_deadline = self.deadline.is_some_and(|at| at <= Instant::now());
        let is_full_due = is_deadline
            || self.last_full_pass.elapsed() >= FULL_PASS_EVERY
            || watchdog.machine.is_on_copy();
        let changed_after = self.revision.take().filter(|_| !is_full_due);
        if changed_after.is_none() {
            self.last_full_pass = Instant::now();
            self.deadline = None;
        }
        let Pass {
            events,
            grace_left,
            ack_left,
            revision,
        } = watchdog.pass(changed_after)?;
        let deadlines = [grace_left, ack_left]
            .into_iter()
            .flatten()
            .map(|left| Instant::now() + left);
        self.deadline = deadlines.chain(self.deadline).min();
        self.revision = Some(revision);
        Ok(events)
    }
}

impl Watchdog<'_> {
    /// Reads the logs and makes one pass. If no later process could learn that a grace period has
    /// begun, this one stays to see it out.
    pub fn watch_once(&self) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        loop {
            let pass = match self
                .meter
                .refresh(&RefreshScope::Urgent)
                .and_then(|()| self.pass(None))
            {
                Ok(pass) => pass,
                Err(error) => {
                    self.report_failed_pass(&error);
                    return Err(error);
                }
            };
            events.extend(pass.events);
            match pass.grace_left.filter(|_| self.machine.has_unsaved()) {
                Some(left) => std::thread::sleep(left),
                None => return Ok(events),
            }
        }
    }

    fn report_failed_pass(&self, error: &anyhow::Error) {
        let message =
            format!("the watchdog could not make a pass, so runaways may go unnoticed: {error:#}");
        self.machine.env.warnings.warn(&message);
        self.report_failure("watch", message);
    }
}
