//! What a run may spend, by its settings and its account.

use std::time::Duration;

use anyhow::Result;

use super::Run;
use crate::accounts::Account;
use crate::ids::TaskId;
use crate::watchdog::{Budget, Threshold};

impl Run<'_> {
    /// The limits that all tasks share: the plan's and the account's.
    pub(super) fn shared_budget(&self, account: &Account) -> Budget {
        let budget = Budget {
            plan: Some(self.queue.id.clone()),
            ..account.budget()
        };
        budget.limit(Threshold::PlanUsd, self.settings.plan_usd.amount())
    }

    /// The shared limits and the task's own, against which all its attempts count together.
    pub(super) fn task_budget(&self, account: &Account, task: TaskId) -> Result<Budget> {
        let attempts = self.queue.attempts(task)?;
        let seconds: f64 = attempts.iter().map(|attempt| attempt.agent_seconds).sum();
        let budget = Budget {
            task: Some(task),
            // A negative time, which only a damaged store could hold, would panic.
            time_spent: Duration::from_secs_f64(seconds.abs()),
            ..self.shared_budget(account)
        };
        Ok(budget
            .limit(Threshold::TaskTokens, self.settings.task_tokens.amount())
            .limit(Threshold::TaskUsd, self.settings.task_usd.amount())
            .limit(Threshold::Timeout, self.settings.timeout.amount()))
    }
}
