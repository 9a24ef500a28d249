//! One exchange with a planner, which ends in a plan or in questions.

use std::time::Duration;

use anyhow::Result;

use super::model::Model;
use super::{External, Inquiry, Planned};
use crate::accounts::{Accounts, Capability, Consent};
use crate::store::{Machine, Workspace};
use crate::units::Period;
use crate::watchdog::Watchdog;

pub struct Round<'a> {
    pub machine: &'a Machine,
    pub workspace: &'a Workspace,
    pub account: Option<&'a str>,
    /// What to call the planner of an external response.
    pub planner: Option<&'a str>,
    pub consent: Consent<'a>,
    pub timeout: Duration,
}

impl<'a> Round<'a> {
    pub const USUAL_TIMEOUT: Period = Period(Duration::from_mins(10));

    /// Stores the external response, or else a model's.
    pub fn run(&self, mut inquiry: Inquiry, external: Option<External>) -> Result<Planned<'a>> {
        let Self {
            machine, workspace, ..
        } = *self;
        let response = match external {
            Some((response, name)) => {
                Accounts {
                    machine,
                    workspace: Some(workspace),
                }
                .resolve(Capability::Planning, self.account)?;
                let earlier = inquiry.id.map(|_| inquiry.planner.as_str());
                inquiry.planner = self.planner.or(earlier).unwrap_or(name).to_owned();
                response
            }
            None => {
                // The caps hold even if the store is locked in the meantime.
                let machine = Machine::open_for_guard(&machine.env)?;
                let watchdog = Watchdog::open(&machine)?;
                let account = self.account.or(inquiry.account.as_deref());
                Model::authorize(workspace, &watchdog, account, self.consent, self.timeout)?
                    .respond(&mut inquiry)?
            }
        };
        response.store(workspace, inquiry)
    }
}
