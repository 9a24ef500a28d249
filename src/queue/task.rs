//! A task, and the ways to look one up.

use std::str::FromStr;

use anyhow::{Result, bail};
use rusqlite::{Params, Row};
use serde::{Deserialize, Serialize};

use super::Queue;
use crate::error::{Exit, Failure};
use crate::ids::{PlanId, TaskId};
use crate::store::{Json, Sql, named_enum};
use crate::text::join;

named_enum! {
    pub enum Status {
        Draft = "draft",
        Blocked = "blocked",
        Ready = "ready",
        Running = "running",
        Done = "done",
        Failed = "failed",
    }
}

named_enum! {
    pub enum TaskKind {
        Clarification = "clarification",
        Analysis = "analysis",
        Implementation = "implementation",
        Test = "test",
        Documentation = "documentation",
        Deployment = "deployment",
    }
}

impl TaskKind {
    pub fn must_change_files(self) -> bool {
        matches!(
            self,
            Self::Implementation | Self::Test | Self::Documentation
        )
    }
}

/// `T3`, or `plan-0123abcd/T3` as in a commit's trailer.
#[derive(Clone)]
pub struct TaskRef {
    pub plan: Option<String>,
    pub task: TaskId,
}

/// What is to be done.
#[derive(Clone, Serialize, Deserialize)]
pub struct Spec {
    pub title: String,
    pub kind: TaskKind,
    pub goal: String,
    pub input: String,
    pub action: String,
    pub output: String,
    pub validation: String,
    /// Its own check. Only a person sets this, never a planner.
    pub verify: Option<String>,
    #[serde(flatten)]
    pub search: SearchTerms,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SearchTerms {
    pub keywords: Vec<String>,
    pub domains: Vec<String>,
    pub intent: String,
}

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename = "task")]
pub struct Task {
    pub id: TaskId,
    pub plan: PlanId,
    pub status: Status,
    pub depends_on: Vec<TaskId>,
    #[serde(flatten)]
    pub spec: Spec,
    pub priority: i64,
    pub held: bool,
    pub attempts: u32,
    /// For its latest change of status.
    pub reason: Option<String>,
    #[serde(skip)]
    pub failures: u32,
    #[serde(skip)]
    pub runner: Option<String>,
    #[serde(skip)]
    pub waiting: u32,
}

impl Task {
    pub fn not_ready(&self) -> Failure {
        let state = if self.status == Status::Ready {
            "still being put back"
        } else {
            self.status.name()
        };
        Failure::with(
            Exit::NothingToRun,
            format!("{} is {state}, not ready", self.id),
        )
        .hint(format!("see why: cuer show-task --task {}", self.id))
    }
}

impl Spec {
    /// With every text that the planner's contract requires taken from the title.
    pub fn titled(title: &str, kind: TaskKind) -> Self {
        let [title, goal, action, intent] = [title; 4].map(crate::text::one_line);
        let [input, output, validation] = [
            "The repository.",
            "What the goal asks for.",
            "The goal is met.",
        ]
        .map(String::from);
        Self {
            title,
            kind,
            goal,
            input,
            action,
            output,
            validation,
            verify: None,
            search: SearchTerms {
                intent,
                ..SearchTerms::default()
            },
        }
    }
}

impl Queue<'_> {
    pub fn task(&self, id: TaskId) -> Result<Task> {
        let missing =
            || Failure::new(format!("{} has no task {id}", self.id)).hint("list them: cuer tasks");
        Ok(self
            .select("id = ?2", (self.number, id))?
            .pop()
            .ok_or_else(missing)?)
    }

    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.select("true ORDER BY id", [self.number])
    }

    /// By priority.
    pub fn ids_in(&self, status: Status, limit: Option<u32>) -> Result<Vec<TaskId>> {
        let sql =
            "SELECT id FROM task WHERE plan = ? AND status = ? AND (status != 'ready' OR runner IS NULL)
                   ORDER BY priority, id LIMIT coalesce(?, -1)";
        self.db.values(sql, (self.number, status, limit))
    }

    pub fn nothing_to_run(&self) -> Failure {
        let progress = self
            .progress()
            .map(|progress| format!(": {progress}"))
            .unwrap_or_default();
        Failure::with(Exit::NothingToRun, format!("no task is ready{progress}"))
            .hint("see where they stand: cuer tasks")
    }

    /// The task that a command means when it names none.
    pub fn only_running(&self) -> Result<TaskId> {
        match self.ids_in(Status::Running, Some(9))?[..] {
            [only] => Ok(only),
            [] => bail!(Failure::usage("no task is running").hint("name one with --task")),
            ref several => bail!(
                Failure::usage(format!(
                    "several tasks are running: {}",
                    join(several, ", ")
                ))
                .hint("name one with --task")
            ),
        }
    }

    pub(super) fn select(&self, condition: &str, params: impl Params) -> Result<Vec<Task>> {
        let sql = format!(
            "SELECT id, status, (SELECT group_concat(needs) FROM dependency d WHERE d.plan = ?1 AND d.task = task.id),
                    spec, priority, held, attempts, reason, failures, runner, waiting
             FROM task WHERE plan = ?1 AND {condition}"
        );
        self.db.rows(&sql, params, |row: &Row| {
            let (
                id,
                status,
                needs,
                Json(spec),
                priority,
                held,
                attempts,
                reason,
                failures,
                runner,
                waiting,
            ): (_, _, Option<String>, _, _, _, _, _, _, _, _) = row.try_into()?;
            let depends_on = needs
                .iter()
                .flat_map(|needs| needs.split(','))
                .flat_map(str::parse)
                .collect();
            Ok(Task {
                id,
                plan: self.id.clone(),
                status,
                depends_on,
                spec,
                priority,
                held,
                attempts,
                reason,
                failures,
                runner,
                waiting,
            })
        })
    }
}

impl FromStr for TaskRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (plan, task) = text.trim().rsplit_once(['/', ' ']).unzip();
        Ok(Self {
            plan: plan.map(|plan| plan.trim().to_owned()),
            task: task.unwrap_or(text).parse()?,
        })
    }
}
