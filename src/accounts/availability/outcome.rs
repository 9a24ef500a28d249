//! Telling whether a failed attempt is its account's fault or its task's.

use super::Refusal;
use crate::accounts::Account;
use crate::agents::AgentReport;
use crate::units::Time;

/// How a command says that it has reached a usage limit, as in `sysexits.h`.
const EX_TEMPFAIL: i32 = 75;
/// The shell's exit codes for a program that it could not start.
const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;

/// What an attempt showed about its account.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AccountOutcome {
    Unknown,
    /// Its agent spent, changed something or finished, whatever became of the task.
    Worked,
    /// It failed without spending or changing anything, which may be the task's fault.
    FailedWithoutWork,
    FailedToStart,
    Refused(Refusal),
}

impl AccountOutcome {
    /// For an agent or command that ended with an error.
    pub fn after_failure(
        account: &Account,
        report: &AgentReport,
        exit_code: Option<i32>,
        has_worked: bool,
        now: Time,
    ) -> Self {
        if let Some(time) = report.limit_resets {
            return Self::Refused(Refusal::UsageLimit {
                retry_at: Some(time),
            });
        }
        let message = report.error.as_deref().unwrap_or_default();
        let refusal = Refusal::from_message(message, report.status, now);
        if let Some(limit @ Refusal::UsageLimit { .. }) = refusal {
            return Self::Refused(limit);
        }
        let is_command = account.command.is_some();
        if is_command && exit_code == Some(EX_TEMPFAIL) {
            return Self::Refused(Refusal::Busy { retry_at: None });
        }
        // What a command prints, or an agent that crashes in mid-work, may well be about the task.
        let crashed_at_launch = report.is_unexplained && !is_command && !has_worked;
        if let Some(refusal) = refusal
            && (!report.is_unexplained || crashed_at_launch)
        {
            return Self::Refused(refusal);
        }
        if has_worked {
            Self::Worked
        } else if crashed_at_launch || matches!(exit_code, Some(NOT_EXECUTABLE | NOT_FOUND)) {
            Self::FailedToStart
        } else {
            Self::FailedWithoutWork
        }
    }
}
