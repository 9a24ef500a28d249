//! What jobs have spent.

use std::collections::HashMap;

use anyhow::Result;

use crate::ids::{PlanId, TaskId};
use crate::meter::Meter;
use crate::meter::prices::Spend;
use crate::meter::store::jobs::{self, BoundThread};
use crate::meter::store::{Charged, SumsOf, Threads};
use crate::units::Time;

impl Meter<'_> {
    pub fn charged(&self, charged: &Charged) -> Result<Spend> {
        let since = match *charged {
            Charged::Account { since, .. } => since,
            _ => Time::MIN,
        };
        self.snapshot(|| {
            let bound = jobs::threads_of(&self.machine.db(), charged)?;
            let (whole, partly): (Vec<_>, Vec<_>) = bound.iter().partition(|bound| bound.is_whole);
            let whole: Vec<_> = whole.iter().map(|bound| bound.thread).collect();
            let mut spend = self.total_of(SumsOf::ThreadsSince(&whole, since))?;
            for bound in partly {
                spend += self.spend_while_bound(bound, since)?;
            }
            Ok(spend)
        })
    }

    /// What all jobs together have spent since any moment.
    pub fn spend_of_jobs_since(&self, since: Time) -> Result<Spend> {
        let bound = jobs::threads_active_since(&self.machine.db(), since)?;
        let spend_of = |bound| self.spend_while_bound(bound, since);
        bound.iter().map(spend_of).sum()
    }

    /// What each task of a plan has spent.
    pub fn spend_by_task(&self, plan: &PlanId) -> Result<HashMap<TaskId, Spend>> {
        self.snapshot(|| {
            let mut by_task = HashMap::new();
            for task in jobs::tasks_of(&self.machine.db(), plan)? {
                by_task.insert(task, self.charged(&Charged::Task { plan, task })?);
            }
            Ok(by_task)
        })
    }

    fn spend_while_bound(&self, bound: &BoundThread, since: Time) -> Result<Spend> {
        let period = bound.interval.start.max(since)..bound.interval.end;
        let mut spend = Spend::default();
        self.requests_during(Threads::One(bound.thread), &period, |item| {
            spend += item.spend;
            Ok(())
        })?;
        Ok(spend)
    }
}
