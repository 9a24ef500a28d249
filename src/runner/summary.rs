//! How a run went.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::error::Exit;
use crate::ids::PlanId;
use crate::meter::Spend;
use crate::queue::PlanProgress;
use crate::text::plural;

#[derive(Default, Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct Summary {
    pub plan: Option<PlanId>,
    pub branch: Option<String>,
    #[serde(flatten)]
    pub progress: PlanProgress,
    /// These, and the spend, are this run's own.
    pub attempts: usize,
    pub unverified: usize,
    /// The attempts whose agent or command did its work while nothing showed what that cost.
    pub unknown_spend: usize,
    pub seconds: f64,
    #[serde(flatten)]
    pub spend: Spend,
    /// Why it ended before its work was done.
    pub stopped: Option<String>,
    #[serde(skip)]
    pub exit: Option<Exit>,
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}; ",
            self.plan.as_ref().map_or("", PlanId::as_str),
            self.progress
        )?;
        let attempts = plural(self.attempts, "attempt");
        match self.unknown_spend {
            0 => write!(f, "{attempts} in this run spent {}", self.spend)?,
            _ if self.spend.requests == 0 => {
                write!(f, "the spend of {attempts} in this run is unknown")?
            }
            unknown => write!(
                f,
                "{attempts} in this run spent at least {}: the spend of {unknown} is unknown",
                self.spend
            )?,
        }
        if self.unverified > 0 {
            write!(f, "; {} unverified", self.unverified)?;
        }
        self.stopped
            .iter()
            .try_for_each(|reason| write!(f, "; {reason}"))
    }
}
