//! The ways in which a step can end its attempt.

use std::fmt::Display;

use crate::queue::Outcome;
use crate::watchdog::{Breach, Verdict};

/// What a step gives: what the next one needs, or the end of the attempt.
pub type StepResult<T> = Result<T, EarlyEnd>;

/// Why an attempt ends without its task being done.
pub enum EarlyEnd {
    /// The attempt did not succeed, and the run goes on. The outcome decides whether the task is
    /// tried again.
    Failed { outcome: Outcome, reason: String },
    /// Something is wrong with cuer or the machine, such as a full disk. It ends the run.
    Fault(anyhow::Error),
}

impl EarlyEnd {
    pub fn failed(outcome: Outcome, reason: impl Display) -> Self {
        Self::Failed {
            outcome,
            reason: reason.to_string(),
        }
    }

    /// For a process that was stopped before it had ended by itself.
    pub fn stopped(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Over(breach) => Self::over_budget(breach),
            Verdict::Asked => Self::failed(Outcome::Stopped, verdict),
            _ => Self::failed(Outcome::Interrupted, verdict),
        }
    }

    pub fn over_budget(breach: Breach) -> Self {
        Self::failed(Outcome::OverBudget, breach.with_flag())
    }

    /// Puts the circumstances before the reason for a failure.
    pub fn happened(self, circumstances: &str) -> Self {
        match self {
            Self::Failed { outcome, reason } => {
                Self::failed(outcome, format!("{circumstances}, {reason}"))
            }
            fault @ Self::Fault(_) => fault,
        }
    }
}

impl From<anyhow::Error> for EarlyEnd {
    fn from(error: anyhow::Error) -> Self {
        Self::Fault(error)
    }
}
