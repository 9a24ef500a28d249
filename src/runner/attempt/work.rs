//! The second step: running the agent, and judging how it ended.

use std::time::{Duration, Instant};

use super::prepare::Prepared;
use super::{ActiveAttempt, EarlyEnd, StepResult, rounded_seconds};
use crate::accounts::{AccountOutcome, Assignment, Refusal};
use crate::agents::Purpose;
use crate::jobs::AgentRun;
use crate::platform::Ending;
use crate::queue::Outcome;
use crate::store::briefly;
use crate::text::{beginning, one_line};
use crate::units::Time;
use crate::watchdog::Verdict;

/// How often the agent's time is saved, and so how much of it a `kill -9` can leave uncounted.
const SAVE_EVERY: Duration = Duration::from_secs(10);
/// How much of an agent's error goes into the attempt's reason.
const ERROR_BYTES: usize = 2000;

/// An agent that has ended, well or not. It is judged once it is known whether it changed anything.
pub struct Worked {
    ending: Ending<Verdict>,
}

impl ActiveAttempt<'_> {
    pub(super) fn work(&mut self, prepared: Prepared) -> StepResult<Worked> {
        let worker = self.input.worker;
        let assignment = Assignment {
            purpose: Purpose::Work {
                access: worker.account.access,
                checks: &self.checks,
            },
            directory: &prepared.directory,
            prompt: self.input.claim.prompt.clone(),
            variables: &self.variables,
        };
        let began = Instant::now();
        let mut next_save = began;
        let mut save_time_and_ask = || {
            if Instant::now() >= next_save {
                next_save = Instant::now() + SAVE_EVERY;
                self.attempt.agent_seconds = began.elapsed().as_secs_f64();
                // Nobody keeps the budget while this waits, and the next save will do as well.
                let _ = briefly(|| self.queue.save_attempt(&self.attempt));
            }
            self.queue.is_still_wanted(&self.attempt)
        };
        let mut log = |line: &str| self.log.write(line);
        let AgentRun {
            ending,
            report,
            is_metered,
        } = self
            .job
            .run_agent(worker, assignment, &mut log, &mut save_time_and_ask)?;

        self.attempt.agent_seconds = rounded_seconds(began.elapsed());
        self.attempt.session = self.watchdog.meter.session_of(self.job.id())?;
        self.report = report;
        self.is_metered = is_metered;
        Ok(Worked { ending })
    }

    /// Lets through only an agent that finished within its budget, and changed what it had to.
    pub(super) fn judge(&mut self, worked: Worked, has_changed: bool) -> StepResult<()> {
        let has_worked = has_changed || self.report.finished || self.is_metered;
        if has_worked {
            self.account_outcome = AccountOutcome::Worked;
        }
        let status = match worked.ending {
            Ending::Exited(status) => status,
            Ending::Stopped(verdict) => return Err(EarlyEnd::stopped(verdict)),
        };
        self.require_task_budget()?;
        let Some(error) = &self.report.error else {
            return self.require_change(has_changed);
        };

        self.account_outcome = AccountOutcome::after_failure(
            &self.input.worker.account,
            &self.report,
            status.code(),
            has_worked,
            Time::now(),
        );
        let (outcome, what) = match self.account_outcome {
            AccountOutcome::Refused(Refusal::UsageLimit { .. }) => {
                (Outcome::UsageLimit, "the account has reached a usage limit")
            }
            AccountOutcome::Refused(_) => (Outcome::Unavailable, "the provider refused"),
            AccountOutcome::FailedToStart => (Outcome::Unavailable, "the agent failed at launch"),
            _ if self.report.denied.is_empty() => (Outcome::AgentFailed, "the agent failed"),
            _ => (Outcome::PermissionRefused, "the agent gave up"),
        };
        let reason = format!("{what}: {}", beginning(&one_line(error), ERROR_BYTES));
        Err(EarlyEnd::failed(outcome, reason))
    }

    pub(super) fn require_change(&self, has_changed: bool) -> StepResult<()> {
        if has_changed || !self.input.claim.task.spec.kind.must_change_files() {
            return Ok(());
        }
        let outcome = if self.report.denied.is_empty() {
            Outcome::NoChange
        } else {
            Outcome::PermissionRefused
        };
        Err(EarlyEnd::failed(outcome, "the agent changed nothing"))
    }
}
