//! What the dashboard shows at one moment.

use std::time::Duration;

use anyhow::Result;

use super::status::{Overview, Status};
use crate::events::EventRecord;
use crate::events::JournalCursor;
use crate::queue::{self, PlanRecord, Queue, Task};
use crate::store::Workspace;
use crate::units::Time;
use crate::watchdog::{Activity, SessionStatus, Watchdog};

const ALERTS_SINCE: Duration = Duration::from_hours(24);
const LEDGER_ROWS: u32 = 100;

pub struct DashboardData {
    pub status: Status,
    /// The worst first.
    pub working: Vec<SessionStatus>,
    pub idle: usize,
    pub plan: Option<PlanRecord>,
    pub running: Vec<Task>,
    /// Newest first.
    pub alerts: Vec<EventRecord>,
}

impl DashboardData {
    pub fn read(watchdog: &Watchdog, workspace: Option<&Workspace>) -> Result<Self> {
        let (mut working, idle): (Vec<_>, Vec<_>) = watchdog
            .scan(false, None)?
            .into_iter()
            .partition(|session| session.activity == Activity::Working);
        working.sort_by_key(|session| std::cmp::Reverse((session.alert, session.turn_tokens)));
        let Overview { status, plan, .. } = Overview::read(watchdog, workspace)?;
        let running = match workspace.map(Queue::current).transpose()?.flatten() {
            Some(queue) => queue
                .ids_in(queue::Status::Running, None)?
                .into_iter()
                .map(|id| queue.task(id))
                .collect::<Result<_>>()?,
            None => Vec::new(),
        };
        let ledger = JournalCursor::default().next(
            watchdog.machine,
            None,
            Time::now() - ALERTS_SINCE,
            Some(LEDGER_ROWS),
        )?;
        let alerts = ledger
            .into_iter()
            .rev()
            .filter(|event| event.kind.is_alert())
            .collect();
        Ok(Self {
            status,
            working,
            idle: idle.len(),
            plan,
            running,
            alerts,
        })
    }
}
