//! Making a plan: the goal, the planner's questions, and its responses.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Call, Records};
use crate::planner::{self, ExternalResponse, Inquiry, LAST_RESPONSE, Planned, Round};
use crate::queue::Answer;
use crate::store::{Workspace, files};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PlanningInput {
    goal: Option<String>,
    /// By question id.
    answers: BTreeMap<String, String>,
    /// A planner's reply, taken instead of asking a model.
    response: Option<String>,
    account: Option<String>,
    /// Confirms the use of an account that asks for it.
    yes: bool,
}

/// The records that only the page asks for.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum PlanningRecord<'a> {
    /// The goal whose questions are waiting, with the answers that it has so far.
    Inquiry {
        goal: Option<&'a str>,
        summary: &'a str,
        answers: Vec<Answer>,
    },
    /// What a model would be sent.
    Prompt { text: String },
    /// What a model last replied.
    Response { text: String },
}

pub fn start(call: &Call) -> Result<Records> {
    let input: PlanningInput = call.input()?;
    let inquiry = input.new_inquiry()?;
    let workspace = call.workspace()?;
    input.run_round(call, &workspace, inquiry, input.external()?)
}

pub fn resume(call: &Call) -> Result<Records> {
    let input: PlanningInput = call.input()?;
    let workspace = call.workspace()?;
    let inquiry = input.store_answers(&workspace)?;
    let external = input.external()?;
    let unanswered = inquiry.unanswered();
    if !unanswered.is_empty() {
        return Records::of(unanswered);
    }
    input.run_round(call, &workspace, inquiry, external)
}

/// The waiting inquiry, then its questions.
pub fn questions(call: &Call) -> Result<Records> {
    let Some(inquiry) = Inquiry::pending(&call.workspace()?)? else {
        return Ok(Records::default());
    };
    let record = PlanningRecord::Inquiry {
        goal: inquiry.goal.as_deref(),
        summary: &inquiry.summary,
        answers: inquiry.answers(),
    };
    Records::of([record])?.and(inquiry.questions())
}

/// `--print-prompt`: for a goal, or else for the waiting inquiry with these answers.
pub fn prompt(call: &Call) -> Result<Records> {
    let input: PlanningInput = call.input()?;
    let workspace = call.workspace()?;
    let inquiry = match input.goal {
        Some(_) => input.new_inquiry()?,
        None => input.store_answers(&workspace)?,
    };
    let text = planner::prompt(&workspace.root, &inquiry)?.to_string();
    Records::of([PlanningRecord::Prompt { text }])
}

pub fn last_response(call: &Call) -> Result<Records> {
    let file = call.workspace()?.file(LAST_RESPONSE)?;
    match files::read_if_present(&file)? {
        Some(text) => Records::of([PlanningRecord::Response { text }]),
        None => Ok(Records::default()),
    }
}

impl PlanningInput {
    fn external(&self) -> Result<Option<ExternalResponse>> {
        self.response
            .as_deref()
            .map(ExternalResponse::parse)
            .transpose()
    }

    /// A response from outside needs no goal.
    fn new_inquiry(&self) -> Result<Inquiry> {
        let goal = self.goal.as_deref().unwrap_or_default();
        let mut inquiry = Inquiry::default();
        if !goal.is_empty() || self.response.is_none() {
            inquiry.set_goal(goal)?;
        }
        Ok(inquiry)
    }

    /// Returns the waiting inquiry, with those answers.
    fn store_answers(&self, workspace: &Workspace) -> Result<Inquiry> {
        let mut inquiry = Inquiry::require(workspace)?;
        inquiry.answer(workspace, &Vec::from_iter(self.answers.clone()))?;
        Ok(inquiry)
    }

    fn run_round(
        &self,
        call: &Call,
        workspace: &Workspace,
        inquiry: Inquiry,
        external: Option<ExternalResponse>,
    ) -> Result<Records> {
        let round = Round {
            machine: &call.machine,
            workspace,
            account: self.account.as_deref(),
            planner: None,
            consent: &|_| Ok(self.yes),
            timeout: Round::USUAL_TIMEOUT.0,
        };
        match round.run(inquiry, external)? {
            Planned::Plan(queue) => Records::of([queue.plan()?])?.and(queue.tasks()?),
            Planned::Questions(inquiry) => Records::of(inquiry.unanswered()),
        }
    }
}
