//! Planning, and the tasks that come of it.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::{Call, Records, list_of};
use crate::meter::Meter;
use crate::overview::{TaskDetail, nodes};
use crate::planner::{self, ExternalResponse, Inquiry, LAST_RESPONSE, Planned, Round};
use crate::queue::{Queue, Status, StatusReport, TaskId, Trigger};
use crate::store::{Workspace, files};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OnTask {
    plan: Option<String>,
    task: TaskId,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Planning {
    goal: Option<String>,
    /// By question id.
    answers: BTreeMap<String, String>,
    /// A planner's reply, taken instead of asking a model.
    response: Option<String>,
    account: Option<String>,
    /// Confirms the use of an account that asks for it.
    yes: bool,
}

pub fn list(call: &Call) -> Result<Records> {
    Records::of(
        Queue::all(&call.workspace()?)?
            .iter()
            .map(Queue::plan)
            .collect::<Result<Vec<_>>>()?,
    )
}

pub fn show(call: &Call) -> Result<Records> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Input {
        plan: Option<String>,
    }
    let (Input { plan }, workspace) = (call.input()?, call.workspace()?);
    let queue = Queue::open(&workspace, plan.as_deref())?;
    Records::of([queue.plan()?])?.and(nodes(&queue, &Meter::current(&call.machine)?)?)
}

pub fn tasks(call: &Call) -> Result<Records> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Input {
        plan: Option<String>,
        status: String,
    }
    let (Input { plan, status }, workspace) = (call.input()?, call.workspace()?);
    let queue = Queue::find(&workspace, plan.as_deref())?;
    let (tasks, wanted) = (
        queue.map(|queue| queue.tasks()).transpose()?,
        list_of::<Status>(&status)?,
    );
    Records::of(
        tasks
            .iter()
            .flatten()
            .filter(|task| wanted.is_empty() || wanted.contains(&task.status)),
    )
}

pub fn task(call: &Call) -> Result<Records> {
    let (OnTask { plan, task }, workspace) = (call.input()?, call.workspace()?);
    let TaskDetail {
        node,
        attempts,
        artifacts,
    } = TaskDetail::read(
        &Queue::open(&workspace, plan.as_deref())?,
        &Meter::current(&call.machine)?,
        task,
    )?;
    Records::of([node])?.and(attempts)?.and(artifacts)
}

/// `update-task --status ready`, and none of its edits: one of those is the task's check.
pub fn retry(call: &Call) -> Result<Records> {
    let (OnTask { plan, task }, workspace) = (call.input()?, call.workspace()?);
    let update = StatusReport::new(
        Status::Ready,
        Trigger::Update,
        Some("retried from the page".into()),
    );
    Records::of([Queue::open(&workspace, plan.as_deref())?.report(task, &update)?])
}

/// The waiting inquiry, with the answers that it has so far, then its questions.
pub fn questions(call: &Call) -> Result<Records> {
    let Some(inquiry) = Inquiry::pending(&call.workspace()?)? else {
        return Ok(Records::default());
    };
    let Inquiry { goal, summary, .. } = &inquiry;
    Records::of([
        json!({ "type": "inquiry", "goal": goal, "summary": summary, "answers": inquiry.answers() }),
    ])?
    .and(inquiry.questions())
}

pub fn start(call: &Call) -> Result<Records> {
    let planning: Planning = call.input()?;
    let inquiry = planning.new_inquiry()?;
    planning.run(call, &call.workspace()?, inquiry, planning.external()?)
}

pub fn resume(call: &Call) -> Result<Records> {
    let (planning, workspace): (Planning, _) = (call.input()?, call.workspace()?);
    let (inquiry, external) = (planning.answered_inquiry(&workspace)?, planning.external()?);
    match inquiry.unanswered() {
        open if open.is_empty() => planning.run(call, &workspace, inquiry, external),
        open => Records::of(open),
    }
}

/// `--print-prompt`: for a goal, or else for the waiting inquiry with these answers.
pub fn prompt(call: &Call) -> Result<Records> {
    let (planning, workspace): (Planning, _) = (call.input()?, call.workspace()?);
    let inquiry = if planning.goal.is_some() {
        planning.new_inquiry()
    } else {
        planning.answered_inquiry(&workspace)
    };
    Records::of([
        json!({ "type": "prompt", "text": planner::prompt(&workspace.root, &inquiry?)?.to_string() }),
    ])
}

pub fn last_response(call: &Call) -> Result<Records> {
    let text = files::read_if_present(&call.workspace()?.file(LAST_RESPONSE)?)?;
    Records::of(text.map(|text| json!({ "type": "response", "text": text })))
}

impl Planning {
    fn external(&self) -> Result<Option<ExternalResponse>> {
        self.response
            .as_deref()
            .map(ExternalResponse::parse)
            .transpose()
    }

    /// A response from outside needs no goal.
    fn new_inquiry(&self) -> Result<Inquiry> {
        let (mut inquiry, goal) = (Inquiry::default(), self.goal.as_deref().unwrap_or_default());
        if !goal.is_empty() || self.response.is_none() {
            inquiry.set_goal(goal)?;
        }
        Ok(inquiry)
    }

    fn answered_inquiry(&self, workspace: &Workspace) -> Result<Inquiry> {
        let mut inquiry = Inquiry::require(workspace)?;
        inquiry
            .answer(workspace, &Vec::from_iter(self.answers.clone()))
            .map(|()| inquiry)
    }

    fn run(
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
