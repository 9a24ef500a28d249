//! Asking an account for a plan, and then for repairs until its response passes the contract.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use super::faults::ContractFaults;
use super::response::PlannerResponse;
use super::{contract, schema};
use crate::accounts::Worker;
use crate::agents::Tokens;
use crate::error::Failure;
use crate::events::{Event, EventKind, Journal};
use crate::meter::JobInfo;
use crate::models::{self, AskOutcome, Asker, Completion, JsonSchema, Prompt};
use crate::progress::Progress;
use crate::store::{Workspace, files};
use crate::text::{beginning, printable};
use crate::watchdog::Watchdog;

/// In `.cuer/`, for whoever wants to see what the model really said.
pub const LAST_RESPONSE: &str = "logs/planner-response.txt";
const MOST_REPAIRS: usize = 2;
/// How much of a faulty response the model is shown again.
const QUOTED_BYTES: usize = 200_000;
/// Enough to recognise a text that is of no further use.
const EXCERPT_BYTES: usize = 500;

/// An account that has been authorized to plan in a workspace.
pub struct ModelPlanner<'a> {
    pub workspace: &'a Workspace,
    pub watchdog: &'a Watchdog<'a>,
    pub worker: &'a Worker,
    /// For each response.
    pub timeout: Duration,
}

impl ModelPlanner<'_> {
    pub fn respond(&self, prompt: &Prompt) -> Result<PlannerResponse> {
        let mut completion = self.ask(prompt)?;
        for _ in 0..MOST_REPAIRS {
            let faults = match check(&completion) {
                Ok(response) => return Ok(response),
                Err(faults) => faults,
            };
            let note = format!("asking the model to repair its reply:\n{faults}");
            self.watchdog.machine.env.warnings.note(note);
            completion = self.ask(&repair_prompt(prompt, &completion, &faults))?;
        }
        check(&completion).map_err(|faults| {
            let advice = if completion.is_cut_off {
                "narrow the goal, or raise the account's --max-output-tokens"
            } else {
                "try again, or another model"
            };
            let hint = format!("{advice}; the reply is in .cuer/{LAST_RESPONSE}");
            faults.into_failure().hint(hint).into()
        })
    }

    /// Fails unless the model wrote something that is worth checking.
    fn ask(&self, prompt: &Prompt) -> Result<Completion> {
        let account = &self.worker.account;
        account.check_caps(&self.watchdog.meter)?;
        let completion = match self.call(prompt)? {
            AskOutcome::Completed(completion) => completion,
            AskOutcome::TimedOut => {
                let seconds = self.timeout.as_secs_f64();
                let message = format!("the planner timed out after {seconds}s");
                bail!(Failure::new(message).hint("allow more with --timeout"));
            }
            AskOutcome::Failed(error) => {
                bail!("account `{}` could not plan: {error}", account.name);
            }
        };
        files::replace(&self.workspace.file(LAST_RESPONSE)?, &completion.text)?;
        if let Some(refusal) = &completion.refusal {
            let message = format!("the model refused: {}", beginning(refusal, EXCERPT_BYTES));
            bail!(Failure::new(message).hint("reword the goal, or try another model"));
        }
        Ok(completion)
    }

    fn call(&self, prompt: &Prompt) -> Result<AskOutcome> {
        let account = &self.worker.account;
        let _spinner = Progress::spinner(format!("planning with {}", printable(&account.name)));
        let schema = JsonSchema {
            name: "planner_response",
            definition: &schema::SCHEMA,
        };
        let asker = Asker {
            watchdog: self.watchdog,
            charged_to: JobInfo {
                project: &self.workspace.root,
                plan: None,
                task: None,
                account: &account.name,
                account_id: &account.id,
            },
            budget: account.budget(),
            timeout: self.timeout,
            on_call: &|ending, tokens| self.record_call(ending, tokens),
        };
        models::ask(self.worker, prompt, schema, &asker)
    }

    fn record_call(&self, ending: &str, tokens: Tokens) -> Result<()> {
        let name = &self.worker.account.name;
        let event = Event::new(EventKind::PlannerCalled, format!("{name}: {ending}"))
            .with(json!({ "account": name }))
            .with(tokens);
        Journal::append(self.workspace, &event)
    }
}

fn check(completion: &Completion) -> Result<PlannerResponse, ContractFaults> {
    if completion.is_cut_off {
        let fault = "it was cut off at the model's token limit; use fewer words, or fewer tasks";
        return Err(ContractFaults::of(fault));
    }
    contract::read(&completion.text)
}

/// Each repair starts from the first prompt, and quotes only the latest response.
fn repair_prompt(first: &Prompt, faulty: &Completion, faults: &ContractFaults) -> Prompt {
    let quoted = if faulty.is_cut_off {
        beginning(&faulty.text, EXCERPT_BYTES)
    } else {
        beginning(&faulty.text, QUOTED_BYTES)
    };
    Prompt {
        system: first.system.clone(),
        user: format!(
            "{}\n\nYou replied:\n\n{quoted}\n\n\
             That has these faults. Reply again, in full, without them.\n\n{faults}",
            first.user
        ),
    }
}
