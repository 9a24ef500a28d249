//! A planner's response, once it has passed the contract.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::contract;
use super::faults::ContractFaults;
use super::inquiry::Question;
use crate::ids::TaskId;
use crate::queue::{NewPlan, NewTask, Patch, PlanBody, SearchTerms, Spec, TaskKind};

/// What a planner says: either that it needs answers first, or a plan.
pub enum PlannerResponse {
    Questions {
        summary: String,
        questions: Vec<Question>,
    },
    Plan(Box<NewPlan>),
}

/// A response that cuer did not ask a model for: one that the user brought, or an import.
pub struct ExternalResponse {
    pub(super) response: PlannerResponse,
    /// What to call its planner, unless the user gives a name.
    pub(super) planner: &'static str,
}

impl ExternalResponse {
    /// Holds the text to the contract.
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self {
            response: contract::read(text).map_err(ContractFaults::into_failure)?,
            planner: "external-json-v1",
        })
    }
}

/// The JSON of either kind of response.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResponseJson {
    project_id: String,
    summary: String,
    questions: Vec<Question>,
    assumptions: Vec<String>,
    unknowns: Vec<String>,
    project_search: Value,
    tasks: Vec<TaskJson>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TaskJson {
    id: TaskId,
    title: String,
    #[serde(rename = "type")]
    kind: TaskKind,
    goal: String,
    input: String,
    action: String,
    output: String,
    validation: String,
    depends_on: Vec<TaskId>,
    task_search: SearchTerms,
}

impl ResponseJson {
    pub fn into_questions(self) -> PlannerResponse {
        PlannerResponse::Questions {
            summary: self.summary,
            questions: self.questions,
        }
    }

    pub fn into_plan(self) -> PlannerResponse {
        let body = PlanBody {
            summary: self.summary,
            assumptions: self.assumptions,
            unknowns: self.unknowns,
            project_id: self.project_id,
            project_search: self.project_search,
            ..PlanBody::default()
        };
        let tasks = self.tasks.into_iter().map(TaskJson::into_task).collect();
        PlannerResponse::Plan(Box::new(NewPlan {
            body,
            patch: Patch::adding(tasks),
        }))
    }
}

impl TaskJson {
    fn into_task(self) -> NewTask {
        let spec = Spec {
            title: self.title,
            kind: self.kind,
            goal: self.goal,
            input: self.input,
            action: self.action,
            output: self.output,
            validation: self.validation,
            // A model never chooses a command for cuer to run.
            verify: None,
            search: self.task_search,
        };
        NewTask::new(self.id, spec, self.depends_on)
    }
}
