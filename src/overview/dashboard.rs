//! What the dashboard shows at one moment.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;

use super::status::{Overview, StatusRecord};
use crate::events::{EventRecord, JournalCursor};
use crate::queue::{PlanRecord, Queue, Status, Task};
use crate::store::{Machine, Workspace};
use crate::units::Time;
use crate::watchdog::{Activity, SessionStatus, Watchdog};

const ALERTS_SINCE: Duration = Duration::from_hours(24);
/// How many of the ledger's last events are searched for alerts.
const LEDGER_ROWS: u32 = 100;

/// All that one frame of the dashboard is drawn from.
pub struct DashboardData {
    pub status: StatusRecord,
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
        let sessions = watchdog.scan(false, None)?;
        let (mut working, idle): (Vec<_>, Vec<_>) = sessions
            .into_iter()
            .partition(|session| session.activity == Activity::Working);
        working.sort_by_key(|session| Reverse((session.alert, session.turn_tokens)));
        let Overview { status, plan, .. } = Overview::read(watchdog, workspace)?;
        Ok(Self {
            status,
            working,
            idle: idle.len(),
            plan,
            running: running_tasks(workspace)?,
            alerts: recent_alerts(watchdog.machine)?,
        })
    }
}

fn running_tasks(workspace: Option<&Workspace>) -> Result<Vec<Task>> {
    let Some(workspace) = workspace else {
        return Ok(Vec::new());
    };
    let Some(queue) = Queue::current(workspace)? else {
        return Ok(Vec::new());
    };
    let ids = queue.ids_in(Status::Running, None)?;
    ids.into_iter().map(|id| queue.task(id)).collect()
}

fn recent_alerts(machine: &Machine) -> Result<Vec<EventRecord>> {
    let since = Time::now() - ALERTS_SINCE;
    let mut events = JournalCursor::default().next(machine, None, since, Some(LEDGER_ROWS))?;
    events.retain(|event| event.kind.is_alert());
    events.reverse();
    Ok(events)
}
