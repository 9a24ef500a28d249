//! A task, and the ways to look one up.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Result, bail};
use rusqlite::{Params, Row};
use serde::{Deserialize, Serialize};

use super::Queue;
use super::graph::Graph;
use crate::error::{Exit, Failure};
use crate::ids::{PlanId, TaskId};
use crate::store::{Json, Sql, named_enum};
use crate::text::{join, one_line};

/// How many of the running tasks an error names.
const MOST_NAMED: u32 = 9;

named_enum! {
    /// Where a task stands, or a plan.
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
    /// The sort of work that a task is.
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
    /// Whether an agent that changes nothing has failed at it.
    pub fn must_change_files(self) -> bool {
        matches!(
            self,
            Self::Implementation | Self::Test | Self::Documentation
        )
    }
}

/// A task as a person names it: `T3`, or `plan-0123abcd/T3` as in a commit's trailer.
#[derive(Clone)]
pub struct TaskRef {
    /// The plan's id, or its beginning.
    pub plan: Option<String>,
    pub task: TaskId,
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

/// What is to be done in a task, as it is stored.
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

/// The words by which a task is matched with the user's notes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SearchTerms {
    pub keywords: Vec<String>,
    pub domains: Vec<String>,
    pub intent: String,
}

impl Spec {
    /// With something in every text that the planner's contract requires.
    pub fn titled(title: &str, kind: TaskKind) -> Self {
        let title = one_line(title);
        Self {
            title: title.clone(),
            kind,
            goal: title.clone(),
            input: "The repository.".into(),
            action: title.clone(),
            output: "What the goal asks for.".into(),
            validation: "The goal is met.".into(),
            verify: None,
            search: SearchTerms {
                intent: title,
                ..SearchTerms::default()
            },
        }
    }
}

/// One piece of a plan's work, and where it stood when it was read.
#[derive(Clone)]
pub struct Task {
    pub id: TaskId,
    pub plan: PlanId,
    pub status: Status,
    pub depends_on: Vec<TaskId>,
    pub spec: Spec,
    /// Lower runs first.
    pub priority: i64,
    /// A person keeps it blocked.
    pub held: bool,
    pub attempts: u32,
    /// For its latest change of status.
    pub reason: Option<String>,
    /// The attempts that have counted against it since a person last made it ready.
    pub failures: u32,
    /// The lease of the `cuer run` whose attempt at it is not yet settled.
    pub runner: Option<String>,
    /// How many of its dependencies are not done.
    pub waiting: u32,
}

impl Task {
    /// The commands that must pass: its own, then the project's.
    pub fn checks<'a>(&'a self, project_check: &'a str) -> Vec<&'a str> {
        let own = self.spec.verify.as_deref().unwrap_or_default();
        let mut checks = vec![own, project_check];
        checks.retain(|check| !check.trim().is_empty());
        checks
    }

    /// The error for a task that was asked for and cannot be claimed.
    pub fn not_ready(&self) -> Failure {
        let state = match self.status {
            Status::Ready => "still being put back",
            other => other.name(),
        };
        let message = format!("{} is {state}, not ready", self.id);
        Failure::with(Exit::NothingToRun, message)
            .hint(format!("see why: cuer show-task --task {}", self.id))
    }

    fn from_row(plan: &PlanId, row: &Row) -> rusqlite::Result<Self> {
        let needs = row.get_ref(2)?.as_str_or_null()?.unwrap_or_default();
        let Json(spec) = row.get(3)?;
        Ok(Self {
            id: row.get(0)?,
            plan: plan.clone(),
            status: row.get(1)?,
            depends_on: needs
                .split_terminator(',')
                .filter_map(|id| id.parse().ok())
                .collect(),
            spec,
            priority: row.get(4)?,
            held: row.get(5)?,
            attempts: row.get(6)?,
            reason: row.get(7)?,
            failures: row.get(8)?,
            runner: row.get(9)?,
            waiting: row.get(10)?,
        })
    }
}

impl Queue<'_> {
    pub fn task(&self, id: TaskId) -> Result<Task> {
        let mut found = self.select_tasks("WHERE plan = ? AND id = ?", (self.number, id))?;
        let Some(task) = found.pop() else {
            let message = format!("{} has no task {id}", self.id);
            bail!(Failure::new(message).hint("list them: cuer tasks"));
        };
        Ok(task)
    }

    /// Every task, by id.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.select_tasks("WHERE plan = ? ORDER BY id", [self.number])
    }

    /// The tasks that a runner has claimed and not yet settled.
    pub fn tasks_with_runner(&self) -> Result<Vec<Task>> {
        // The subquery makes SQLite use the index of those few rows.
        self.select_tasks(
            "WHERE plan = ? AND rowid IN (SELECT rowid FROM task WHERE runner IS NOT NULL)",
            [self.number],
        )
    }

    /// The task that a command means when it names none.
    pub fn only_running(&self) -> Result<TaskId> {
        let running = self.ids_in(Status::Running, Some(MOST_NAMED))?;
        let message = match running[..] {
            [only] => return Ok(only),
            [] => "no task is running".to_owned(),
            _ => format!("several tasks are running: {}", join(running, ", ")),
        };
        bail!(Failure::usage(message).hint("name one with --task"))
    }

    /// The error for a run that found no task to claim.
    pub fn nothing_to_run(&self) -> Failure {
        let message = match self.progress() {
            Ok(progress) => format!("no task is ready: {progress}"),
            Err(_) => "no task is ready".to_owned(),
        };
        Failure::with(Exit::NothingToRun, message).hint("see where they stand: cuer tasks")
    }

    /// Each task, and those that it needs.
    pub fn graph(&self) -> Result<Graph<TaskId>> {
        let sql = "SELECT id FROM task WHERE plan = ?";
        let ids = self.db.values(sql, [self.number])?;
        let mut needs: BTreeMap<_, _> = ids.into_iter().map(|id| (id, Vec::new())).collect();
        let sql = "SELECT task, needs FROM dependency WHERE plan = ?";
        for (task, needed) in self.db.rows(sql, [self.number], |row| row.try_into())? {
            needs.entry(task).or_default().push(needed);
        }
        Ok(Graph(needs))
    }

    fn select_tasks(&self, clauses: &str, params: impl Params) -> Result<Vec<Task>> {
        let sql = format!(
            "SELECT id, status,
                    (SELECT group_concat(needs) FROM dependency d
                     WHERE d.plan = task.plan AND d.task = task.id),
                    spec, priority, held, attempts, reason, failures, runner, waiting
             FROM task {clauses}"
        );
        self.db
            .rows(&sql, params, |row| Task::from_row(&self.id, row))
    }
}
