//! How things stand, in one workspace and on the machine.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::accounts::{AccountRecord, Accounts, Capability};
use crate::events::EventRecord;
use crate::events::JournalCursor;
use crate::install::coverage::{self, Unguarded};
use crate::meter::{Charged, Spend};
use crate::planner::{Inquiry, QuestionRecord};
use crate::queue::{PlanRecord, Queue};
use crate::settings::Mode;
use crate::store::Workspace;
use crate::text::join;
use crate::units::{Time, Usd};
use crate::watchdog::{Activity, LastPass, SessionStatus, Watchdog};

const RECENT: Duration = Duration::from_hours(1);
const EVENTS: u32 = 8;

pub struct Overview {
    pub status: Status,
    pub accounts: Vec<AccountRecord>,
    pub plan: Option<PlanRecord>,
    pub questions: Vec<QuestionRecord>,
    pub alerts: Vec<SessionStatus>,
    pub events: Vec<EventRecord>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "status")]
pub struct Status {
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

impl Status {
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
        let (meter, book) = (
            &watchdog.meter,
            Accounts {
                machine: watchdog.machine,
                workspace,
            },
        );
        let gateway = |capability| {
            book.resolve(capability, None)
                .ok()
                .map(|account| account.name)
        };
        let plan = workspace
            .map(Queue::current)
            .transpose()?
            .flatten()
            .map(|queue| queue.plan())
            .transpose()?;
        let questions = workspace
            .map(Inquiry::pending)
            .transpose()?
            .flatten()
            .map(|inquiry| inquiry.questions())
            .unwrap_or_default();
        let mut alerts = watchdog.statuses(Time::now() - RECENT, None)?;
        watchdog.machine.require_history()?;
        let working = alerts
            .iter()
            .filter(|session| session.activity == Activity::Working)
            .count();
        alerts.retain(SessionStatus::needs_attention);
        let today = meter.spend_since(Time::now().start_of_day())?;
        let spend = plan
            .as_ref()
            .map(|plan| meter.charged(&Charged::Plan(&plan.id)))
            .transpose()?
            .unwrap_or_default();
        let status = Status {
            workspace: workspace.map(|workspace| workspace.root.to_string_lossy().into_owned()),
            planning: gateway(Capability::Planning),
            execution: gateway(Capability::Execution),
            mode: watchdog.settings.mode,
            watched_at: LastPass::read(watchdog.machine).at,
            unguarded: coverage::unguarded(watchdog),
            working,
            alerts: alerts.len(),
            questions: questions.len(),
            today_usd: today.cost(),
            today_tokens: today.tokens.fresh(),
            today_unpriced_tokens: today.unpriced_tokens(),
            plan_usd: spend.cost(),
            plan_tokens: spend.tokens.fresh(),
            plan_unpriced_tokens: spend.unpriced_tokens(),
            today,
            plan: spend,
        };
        let events =
            JournalCursor::default().next(watchdog.machine, workspace, Time::MIN, Some(EVENTS))?;
        Ok(Self {
            status,
            accounts: book.list(book.all()?, meter)?,
            plan,
            questions,
            alerts,
            events,
        })
    }
}
