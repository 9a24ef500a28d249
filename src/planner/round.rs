//! One exchange with a planner, which ends in a plan or in questions.

use std::time::Duration;

use anyhow::{Result, bail};

use super::repair::ModelPlanner;
use super::response::PlannerResponse;
use super::{ExternalResponse, Inquiry, prompt, store};
use crate::accounts::{Accounts, Capability, Consent, Engine};
use crate::error::Failure;
use crate::queue::{NewPlan, Queue};
use crate::store::{Machine, Workspace};
use crate::units::{Period, Time};
use crate::watchdog::Watchdog;

/// One exchange with a planner: where it takes place, and with whom.
pub struct Round<'a> {
    pub machine: &'a Machine,
    pub workspace: &'a Workspace,
    /// By default, that of the round before, or else the gateway for planning.
    pub account: Option<&'a str>,
    /// What to call the planner of an external response.
    pub planner: Option<&'a str>,
    pub consent: Consent<'a>,
    /// For each of a model's responses.
    pub timeout: Duration,
}

/// What a round has stored.
pub enum Planned<'a> {
    Plan(Queue<'a>),
    Questions(Inquiry),
}

impl<'a> Round<'a> {
    pub const USUAL_TIMEOUT: Period = Period(Duration::from_mins(10));

    /// Stores the external response, or else a model's, wholly or not at all.
    pub fn run(
        &self,
        mut inquiry: Inquiry,
        external: Option<ExternalResponse>,
    ) -> Result<Planned<'a>> {
        let response = match external {
            Some(external) => self.take_external(&mut inquiry, external)?,
            None => self.ask_model(&mut inquiry)?,
        };
        store::close(self.workspace, inquiry.id, || match response {
            PlannerResponse::Questions { summary, questions } => {
                inquiry.begin_round(self.workspace, summary, questions)?;
                Ok(Planned::Questions(inquiry))
            }
            PlannerResponse::Plan(plan) => self.create_plan(*plan, inquiry).map(Planned::Plan),
        })
    }

    fn take_external(
        &self,
        inquiry: &mut Inquiry,
        external: ExternalResponse,
    ) -> Result<PlannerResponse> {
        let accounts = Accounts {
            machine: self.machine,
            workspace: Some(self.workspace),
        };
        // Nothing is spent, but a policy that denies planning still holds.
        accounts.resolve(Capability::Planning, self.account)?;
        if let Some(name) = self.planner {
            inquiry.planner = name.to_owned();
        } else if inquiry.id.is_none() {
            inquiry.planner = external.planner.to_owned();
        }
        Ok(external.response)
    }

    fn ask_model(&self, inquiry: &mut Inquiry) -> Result<PlannerResponse> {
        // Opened in this way, the caps hold even if the store is locked in the meantime.
        let machine = Machine::open_for_guard(&self.machine.env)?;
        let watchdog = Watchdog::open(&machine)?;
        let accounts = Accounts {
            machine: &machine,
            workspace: Some(self.workspace),
        };
        let name = self.account.or(inquiry.account.as_deref());
        let account = accounts.resolve(Capability::Planning, name)?;
        if let Engine::Manual = account.engine() {
            let hint = "add one, such as `cuer add-account --provider claude-code --name main`, \
                        or import a reply with --planner-response";
            bail!(Failure::new("there is no account to plan with").hint(hint));
        }
        inquiry.account = Some(account.name.clone());
        inquiry.planner = match &account.model {
            Some(model) => format!("{}:{model}", account.provider),
            None => account.provider.clone(),
        };
        let meter = &watchdog.meter;
        let worker = accounts.authorize(account, Capability::Planning, meter, self.consent)?;
        let planner = ModelPlanner {
            workspace: self.workspace,
            watchdog: &watchdog,
            worker: &worker,
            timeout: self.timeout,
        };
        planner.respond(&prompt(&self.workspace.root, inquiry)?)
    }

    fn create_plan(&self, mut plan: NewPlan, inquiry: Inquiry) -> Result<Queue<'a>> {
        let body = &mut plan.body;
        body.answers = inquiry.answers();
        body.created = Time::now();
        body.goal = inquiry.goal.unwrap_or_else(|| body.summary.clone());
        body.planner = inquiry.planner;
        Queue::create(self.workspace, &plan)
    }
}
