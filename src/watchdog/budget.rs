//! What a job that cuer starts may spend, counting all that its task, plan and account have spent
//! before.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Breach, Threshold};
use crate::ids::{PlanId, TaskId};
use crate::meter::{Charged, Meter, Spend};
use crate::units::Time;

/// The limits on one job, and whose earlier spend counts against them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Budget {
    pub account_id: String,
    pub plan: Option<PlanId>,
    pub task: Option<TaskId>,
    pub limits: Vec<(Threshold, f64)>,
    /// The agent's time in earlier attempts.
    pub time_spent: Duration,
}

impl Budget {
    pub fn limit(mut self, threshold: Threshold, limit: Option<f64>) -> Self {
        if let Some(limit) = limit {
            self.limits.push((threshold, limit));
        }
        self
    }

    /// Whether any of its limits is on tokens or dollars.
    pub fn limits_spend(&self) -> bool {
        self.limits
            .iter()
            .any(|(threshold, _)| *threshold != Threshold::Timeout)
    }

    /// The first limit that has been reached before a job begins.
    pub fn breach(&self, meter: &Meter) -> Result<Option<Breach>> {
        Ok(self
            .overspend(meter, Spend::default())?
            .or(self.overtime(Duration::ZERO)))
    }

    /// The first limit on tokens or dollars that is reached, with `unlogged` added to what the
    /// meter has.
    pub fn overspend(&self, meter: &Meter, unlogged: Spend) -> Result<Option<Breach>> {
        for &(threshold, limit) in &self.limits {
            let charged = match threshold {
                Threshold::TaskTokens | Threshold::TaskUsd
                    if let (Some(plan), Some(task)) = (&self.plan, self.task) =>
                {
                    Charged::Task { plan, task }
                }
                Threshold::PlanUsd if let Some(plan) = &self.plan => Charged::Plan(plan),
                Threshold::DailyUsd => Charged::Account {
                    id: &self.account_id,
                    since: Time::now().start_of_day(),
                },
                Threshold::MonthlyUsd => Charged::Account {
                    id: &self.account_id,
                    since: Time::now().start_of_month(),
                },
                _ => continue,
            };
            let mut spend = meter.charged(&charged)?;
            spend += unlogged;
            if let Some(breach) = threshold.crossed(limit, &spend) {
                return Ok(Some(breach));
            }
        }
        Ok(None)
    }

    pub fn overtime(&self, elapsed: Duration) -> Option<Breach> {
        let spent = (self.time_spent + elapsed).as_secs_f64();
        let &(threshold, limit) = self
            .limits
            .iter()
            .find(|(threshold, limit)| *threshold == Threshold::Timeout && spent >= *limit)?;
        Some(Breach::new(threshold, spent, limit))
    }
}
