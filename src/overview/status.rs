//! How things stand, in one workspace and on the machine.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::accounts::{AccountRecord, Accounts, Capability};
use crate::events::{EventRecord, JournalCursor};
use crate::install::coverage::{self, Unguarded};
use crate::meter::{Charged, Spend};
use crate::planner::{Inquiry, QuestionRecord};
use crate::queue::{PlanRecord, Queue};
use crate::settings::Mode;
use crate::store::Workspace;
use crate::text::join;
use crate::units::{Time, Usd};
use crate::watchdog::{Activity, LastPass, SessionStatus, Watchdog};

/// How far back sessions are looked at for alerts.
const RECENT: Duration = Duration::from_hours(1);
const EVENTS_SHOWN: u32 = 8;

/// All that `cuer status` prints.
pub struct Overview {
    pub status: StatusRecord,
    pub accounts: Vec<AccountRecord>,
    pub plan: Option<PlanRecord>,
    pub questions: Vec<QuestionRecord>,
    /// The recent sessions that need attention.
    pub alerts: Vec<SessionStatus>,
    pub events: Vec<EventRecord>,
}

/// The figures of an overview.
#[derive(Serialize)]
#[serde(tag = "type", rename = "status")]
pub struct StatusRecord {
    pub workspace: Option<String>,
    /// The accounts that would be used; null if none may be.
    pub planning: Option<String>,
    pub execution: Option<String>,
    pub mode: Mode,
    /// When the watchdog last made a pass.
    pub watched_at: Option<Time>,
    pub unguarded: Vec<Unguarded>,
    pub working: usize,
    pub alerts: usize,
    pub questions: usize,
    pub today_usd: Option<Usd>,
    pub today_tokens: u64,
    pub today_unpriced_tokens: u64,
    pub plan_usd: Option<Usd>,
    pub plan_tokens: u64,
    pub plan_unpriced_tokens: u64,
    #[serde(skip)]
    pub today: Spend,
    #[serde(skip)]
    pub plan: Spend,
}

impl StatusRecord {
    /// The names of the agents that nothing would stop.
    pub fn unguarded_titles(&self) -> String {
        join(
            self.unguarded.iter().map(|unguarded| unguarded.agent.title),
            ", ",
        )
    }

    /// The mode in words that promise no more than is so.
    pub fn describe_mode(&self) -> String {
        if self.unguarded.is_empty() {
            format!("{} mode", self.mode)
        } else {
            format!(
                "{} mode, but NOT guarding {}",
                self.mode,
                self.unguarded_titles()
            )
        }
    }
}

impl Overview {
    pub fn read(watchdog: &Watchdog, workspace: Option<&Workspace>) -> Result<Self> {
        let machine = watchdog.machine;
        let meter = &watchdog.meter;
        let accounts = Accounts { machine, workspace };
        let gateway = |capability| {
            let account = accounts.resolve(capability, None).ok()?;
            Some(account.name)
        };
        let mut plan = None;
        let mut questions = Vec::new();
        if let Some(workspace) = workspace {
            if let Some(queue) = Queue::current(workspace)? {
                plan = Some(queue.plan()?);
            }
            if let Some(inquiry) = Inquiry::pending(workspace)? {
                questions = inquiry.questions();
            }
        }

        let recent = watchdog.statuses(Time::now() - RECENT, None)?;
        machine.require_history()?;
        let is_working = |session: &&SessionStatus| session.activity == Activity::Working;
        let working = recent.iter().filter(is_working).count();
        let alerts: Vec<_> = recent
            .into_iter()
            .filter(SessionStatus::needs_attention)
            .collect();
        let today = meter.spend_since(Time::now().start_of_day())?;
        let plan_spend = match &plan {
            Some(plan) => meter.charged(&Charged::Plan(&plan.id))?,
            None => Spend::default(),
        };

        let status = StatusRecord {
            workspace: workspace.map(|workspace| workspace.root.to_string_lossy().into_owned()),
            planning: gateway(Capability::Planning),
            execution: gateway(Capability::Execution),
            mode: watchdog.settings.mode,
            watched_at: LastPass::read(machine).at,
            unguarded: coverage::unguarded(watchdog),
            working,
            alerts: alerts.len(),
            questions: questions.len(),
            today_usd: today.cost(),
            today_tokens: today.tokens.fresh(),
            today_unpriced_tokens: today.unpriced_tokens(),
            plan_usd: plan_spend.cost(),
            plan_tokens: plan_spend.tokens.fresh(),
            plan_unpriced_tokens: plan_spend.unpriced_tokens(),
            today,
            plan: plan_spend,
        };
        let events =
            JournalCursor::default().next(machine, workspace, Time::MIN, Some(EVENTS_SHOWN))?;
        Ok(Self {
            status,
            accounts: accounts.list(accounts.all()?, meter)?,
            plan,
            questions,
            alerts,
            events,
        })
    }
}
