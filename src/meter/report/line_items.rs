//! Reading requests, or sums of them, with their prices.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use crate::agents::Position;
use crate::meter::Meter;
use crate::meter::prices::Spend;
use crate::meter::store::{Requests, StoredRequest, SumsOf, ThreadId, Threads, whole_quarters};
use crate::units::Time;

/// How far ahead of the clock a stored request can be dated, and still be taken for the present.
const SKEW: Duration = Duration::from_mins(30);

/// One request, or the sum of like ones in a quarter hour, with its price.
pub struct LineItem<'a> {
    pub thread: ThreadId,
    pub at: Time,
    /// Where it falls among the turns, if it is one request.
    pub position: Option<Position>,
    pub model: &'a str,
    pub spend: Spend,
}

impl Meter<'_> {
    /// All that the machine has spent since then, but for rows that are dated in the future.
    pub fn spend_since(&self, since: Time) -> Result<Spend> {
        let mut spend = Spend::default();
        self.items_during(&(since..Time::now() + SKEW), |item| {
            spend += item.spend;
            Ok(())
        })?;
        Ok(spend)
    }

    pub(super) fn total_of(&self, sums: SumsOf) -> Result<Spend> {
        let mut spend = Spend::default();
        self.sums(sums, |item| {
            spend += item.spend;
            Ok(())
        })?;
        Ok(spend)
    }

    /// Whole quarter hours come as sums, and the ragged ends of the period as requests.
    pub(super) fn items_during(
        &self,
        period: &Range<Time>,
        mut each: impl FnMut(LineItem) -> Result<()>,
    ) -> Result<()> {
        let period = period.start.max(Time::MIN)..period.end;
        let whole = whole_quarters(&period);
        self.snapshot(|| {
            self.sums(SumsOf::Period(whole.clone()), &mut each)?;
            for end in [period.start..whole.start, whole.end..period.end] {
                if !end.is_empty() {
                    self.requests_during(Threads::SpendingAround(end.start), &end, &mut each)?;
                }
            }
            Ok(())
        })
    }

    fn sums(&self, which: SumsOf, mut each: impl FnMut(LineItem) -> Result<()>) -> Result<()> {
        let prices = &self.prices;
        Requests::of(&self.machine.db()).scan_sums(which, |sum| {
            let mut spend = prices.of_tokens(sum.model, sum.at, sum.tier, sum.tokens, sum.billing);
            spend.requests = sum.requests;
            each(LineItem {
                thread: sum.thread,
                at: sum.at,
                position: None,
                model: sum.model,
                spend,
            })
        })
    }

    /// Each request that those threads made during a period.
    pub(super) fn requests_during(
        &self,
        threads: Threads,
        period: &Range<Time>,
        mut each: impl FnMut(LineItem) -> Result<()>,
    ) -> Result<()> {
        Requests::of(&self.machine.db()).scan(threads, period.start, |stored| {
            let request = &stored.request;
            if !period.contains(&request.at) {
                return Ok(());
            }
            each(LineItem {
                thread: stored.thread,
                at: request.at,
                position: Some(request.position),
                model: &request.model,
                spend: self.prices.of_request(request),
            })
        })
    }

    /// Each request of a session from a position on, for a view of the present.
    pub(super) fn requests_from(
        &self,
        session: ThreadId,
        from: Position,
        mut each: impl FnMut(StoredRequest),
    ) -> Result<()> {
        let now = Time::now();
        let threads = Threads::OfSession(session);
        Requests::of(&self.machine.db()).scan(threads, from.time(), |mut stored| {
            let request = &mut stored.request;
            // A date that was too wrong to mend must not pass for a request that is yet to come.
            if request.at > now + SKEW {
                request.at = request.position.time().min(now);
            }
            if request.position >= from {
                each(stored);
            }
            Ok(())
        })
    }
}
