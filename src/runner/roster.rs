//! Which account works next, and when to wait for one or give it up.

use std::collections::HashSet;
use std::time::Duration;

use crate::accounts::Account;
use crate::agents::{Refusal, Report};
use crate::queue::{Attempt, TaskId};
use crate::units::Time;

/// `EX_TEMPFAIL`: how a command says that it has reached a usage limit.
const TRY_LATER: i32 = 75;
/// Weekly limits are the longest that there are.
const LONGEST_WAIT: Duration = Duration::from_hours(8 * 24);

/// What an attempt showed about its account.
#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Unknown,
    Alive,
    /// It failed without spending or changing anything, which may be the task's fault.
    Lifeless,
    NeverStarted,
    Refused(Refusal),
}

impl Health {
    pub fn after_failure(
        account: &Account,
        report: &Report,
        exit: Option<i32>,
        is_alive: bool,
        now: Time,
    ) -> Self {
        let (is_command, refusal) = (
            account.command.is_some(),
            Refusal::read(
                report.error.as_deref().unwrap_or_default(),
                report.status,
                now,
            ),
        );
        match refusal {
            _ if report.limit_resets.is_some() => Self::Refused(Refusal::UsageLimit {
                resets: report.limit_resets,
            }),
            Some(limit @ Refusal::UsageLimit { .. }) => Self::Refused(limit),
            _ if is_command && exit == Some(TRY_LATER) => {
                Self::Refused(Refusal::Busy { resets: None })
            }
            // Whatever else a command, or a crashing agent, prints may well be about the task.
            Some(refusal) if !report.is_unexplained || !is_alive && !is_command => {
                Self::Refused(refusal)
            }
            _ if is_alive => Self::Alive,
            _ if matches!(exit, Some(126 | 127)) || report.is_unexplained && !is_command => {
                Self::NeverStarted
            }
            _ => Self::Lifeless,
        }
    }

    /// The seconds to wait after each refusal in a row, at least. After the last, the account is given up.
    fn patience(self) -> &'static [u64] {
        match self {
            Self::Refused(Refusal::UsageLimit { resets: None }) => {
                &[30, 120, 300, 900, 1800, 1800, 3600, 3600, 3600, 3600]
            }
            Self::Refused(Refusal::UsageLimit { .. } | Refusal::Busy { resets: Some(_) }) => {
                &[1, 2, 8, 30, 120, 120, 120, 120]
            }
            Self::Refused(Refusal::Busy { .. }) => &[2, 8, 30],
            Self::NeverStarted => &[0, 1],
            _ => &[],
        }
    }
}

#[derive(Default)]
pub struct Standing {
    pub paused_until: Time,
    /// Attempts that began before this tell us nothing new.
    last_refusal: Time,
    refusals: usize,
    given_up: bool,
    has_lived: bool,
    lifeless: Vec<TaskId>,
    pub complaint: String,
}

impl Standing {
    pub fn learn(&mut self, health: Health, attempt: &Attempt, now: Time) {
        match health {
            Health::Unknown => {}
            Health::Alive => (self.has_lived, self.refusals) = (true, 0),
            Health::Lifeless => self.lifeless.push(attempt.task),
            _ if attempt.started < self.last_refusal => {}
            _ => {
                let resets = if let Health::Refused(
                    Refusal::UsageLimit { resets } | Refusal::Busy { resets },
                ) = health
                {
                    resets
                } else {
                    None
                };
                let wait = health
                    .patience()
                    .get(self.refusals)
                    .map(|seconds| Duration::from_secs(*seconds));
                self.paused_until =
                    (now + wait.unwrap_or_default()).max(resets.unwrap_or_default());
                self.given_up = wait.is_none() || self.paused_until > now + LONGEST_WAIT;
                (self.last_refusal, self.refusals) = (now, self.refusals + 1);
            }
        }
        if !matches!(health, Health::Unknown | Health::Alive) {
            self.complaint = attempt.reason.clone().unwrap_or_default();
        }
    }

    /// One task that always fails is that task's fault. A second, before any sign of life, is the account's.
    pub fn is_lost(&self, attempts_allowed: u32) -> bool {
        let is_dead = self.lifeless.len() > (attempts_allowed as usize).max(2)
            && self.lifeless.iter().collect::<HashSet<_>>().len() > 1;
        self.given_up || is_dead && !self.has_lived
    }
}
