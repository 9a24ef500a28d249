//! How a run went.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::error::Exit;
use crate::ids::PlanId;
use crate::meter::Spend;
use crate::queue::PlanProgress;
use crate::text::plural;

/// The last record of a run. The progress is the plan's, and the other figures are the run's own.
#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct RunSummary {
    pub plan: PlanId,
    /// `None` for a run in place.
    pub branch: Option<String>,
    #[serde(flatten)]
    pub progress: PlanProgress,
    pub attempts: usize,
    /// The tasks that it finished without a check.
    pub unverified: usize,
    /// The attempts whose agent or command did its work while nothing showed what that cost.
    pub unknown_spend: usize,
    pub seconds: f64,
    #[serde(flatten)]
    pub spend: Spend,
    /// Why it ended before its work was done.
    pub stopped: Option<String>,
    /// `None` if its work was done.
    #[serde(skip)]
    pub exit: Option<Exit>,
}

impl RunSummary {
    pub(super) fn new(plan: PlanId) -> Self {
        Self {
            plan,
            branch: None,
            progress: PlanProgress::default(),
            attempts: 0,
            unverified: 0,
            unknown_spend: 0,
            seconds: 0.0,
            spend: Spend::default(),
            stopped: None,
            exit: None,
        }
    }

    /// Notes that a budget has kept some work from being done.
    pub(super) fn refuse(&mut self, reason: String) {
        self.stopped = Some(reason);
        self.exit = Some(Exit::Refused);
    }
}

impl Display for RunSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; ", self.plan, self.progress)?;
        let attempts = plural(self.attempts, "attempt");
        let spend = self.spend;
        match self.unknown_spend {
            0 => write!(f, "{attempts} in this run spent {spend}")?,
            _ if spend.requests == 0 => {
                write!(f, "the spend of {attempts} in this run is unknown")?;
            }
            unknown => write!(
                f,
                "{attempts} in this run spent at least {spend}: the spend of {unknown} is unknown"
            )?,
        }
        if self.unverified > 0 {
            write!(f, "; {} unverified", self.unverified)?;
        }
        if let Some(reason) = &self.stopped {
            write!(f, "; {reason}")?;
        }
        Ok(())
    }
}
