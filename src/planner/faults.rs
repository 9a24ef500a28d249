//! What is wrong with a planner's response.

use std::fmt::{self, Display};

use crate::error::Failure;
use crate::text::{join, plural};

const MOST_SHOWN: usize = 100;
/// How much of a key or a value a fault quotes.
pub const QUOTED_BYTES: usize = 40;

/// The ways in which a response breaks the contract, each with its path. They are displayed one to
/// a line, for the model and the user alike.
#[derive(Default)]
pub struct ContractFaults {
    shown: Vec<String>,
    count: usize,
}

impl ContractFaults {
    /// One fault of the response as a whole.
    pub fn of(fault: impl Display) -> Self {
        let mut faults = Self::default();
        faults.add("response", fault);
        faults
    }

    pub fn add(&mut self, path: impl Display, fault: impl Display) {
        self.count += 1;
        if self.count <= MOST_SHOWN {
            self.shown.push(format!("  {path}: {fault}"));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn into_failure(self) -> Failure {
        let count = plural(self.count, "fault");
        let message = format!("the planner's response has {count}, so nothing was stored:\n{self}");
        Failure::new(message).hint("`cuer plan --print-prompt GOAL` shows the contract")
    }
}

impl Display for ContractFaults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(&self.shown, "\n"))?;
        if self.count > MOST_SHOWN {
            write!(f, "\n  and {} more", self.count - MOST_SHOWN)?;
        }
        Ok(())
    }
}
