//! A plan: storing one whole, finding one, and how far it has come.

use anyhow::{Result, bail};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Spec, Status, TaskId};
use crate::error::Failure;
use crate::events::EventKind;
use crate::ids::PlanId;
use crate::store::{Json, Sql, Workspace, files};
use crate::text::plural;
use crate::units::Time;

/// The tasks of one plan.
pub struct Queue<'a> {
    pub workspace: &'a Workspace,
    pub id: PlanId,
    pub(super) db: &'a Connection,
    pub(super) number: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    #[serde(rename = "questionId")]
    pub id: String,
    pub question: String,
    pub answer: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PlanBody {
    pub goal: String,
    pub summary: String,
    pub planner: String,
    pub created: Time,
    pub assumptions: Vec<String>,
    pub unknowns: Vec<String>,
    pub answers: Vec<Answer>,
    /// The planner's `projectId` and `projectSearch`, kept for export.
    pub project_id: String,
    pub project_search: Value,
}

#[derive(Serialize)]
pub struct NewPlan {
    #[serde(rename = "plan")]
    pub body: PlanBody,
    /// T1, T2 and so on, each after those that it needs.
    pub tasks: Vec<NewTask>,
}

#[derive(Serialize)]
pub struct NewTask {
    pub id: TaskId,
    pub depends_on: Vec<TaskId>,
    #[serde(flatten)]
    pub spec: Spec,
    pub priority: i64,
    pub done: bool,
    pub held: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "plan")]
pub struct PlanRecord {
    pub id: PlanId,
    pub status: Status,
    pub current: bool,
    pub goal: String,
    pub summary: String,
    pub planner: String,
    pub created: Time,
    pub branch: String,
    pub assumptions: Vec<String>,
    pub unknowns: Vec<String>,
    #[serde(flatten)]
    pub progress: PlanProgress,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct PlanProgress {
    pub tasks: usize,
    pub blocked: usize,
    pub ready: usize,
    pub running: usize,
    pub done: usize,
    pub failed: usize,
}

impl std::fmt::Display for PlanProgress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {} done", self.done, plural(self.tasks, "task"))?;
        let others = [
            (self.running, "running"),
            (self.ready, "ready"),
            (self.blocked, "blocked"),
            (self.failed, "failed"),
        ];
        others
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, status)| write!(f, ", {count} {status}"))
    }
}

impl NewTask {
    pub fn new(id: TaskId, spec: Spec, depends_on: Vec<TaskId>) -> Self {
        Self {
            id,
            depends_on,
            spec,
            priority: id.0.into(),
            done: false,
            held: false,
        }
    }
}

impl<'a> Queue<'a> {
    /// Stores the plan and makes it the current one.
    pub fn create(workspace: &'a Workspace, plan: &NewPlan) -> Result<Self> {
        let (db, id) = (&workspace.db, PlanId::random());
        files::replace(
            &workspace.file(&format!("plans/{id}.json"))?,
            serde_json::to_vec(plan)?,
        )?;
        db.write(|| {
            db.run("INSERT INTO plan (id, last_task, body) VALUES (?, ?, ?)", (&id, plan.tasks.len(), Json(&plan.body)))?;
            let queue = Self { workspace, id, db, number: db.last_insert_rowid() };
            for task in &plan.tasks {
                let is_done = |id: &&TaskId| plan.tasks.get(id.0 as usize - 1).is_some_and(|task| task.done);
                queue.insert(task, task.depends_on.iter().filter(|id| !is_done(id)).count())?;
            }
            queue.make_current()?;
            let details = json!({ "goal": plan.body.goal, "planner": plan.body.planner, "task_count": plan.tasks.len() });
            queue.note(EventKind::PlanCreated, None, format!("{} has {}", queue.id, plural(plan.tasks.len(), "task")), details)?;
            Ok(queue)
        })
    }

    pub(super) fn insert(&self, task: &NewTask, waiting: usize) -> Result<()> {
        let status = if task.done {
            Status::Done
        } else {
            Status::settled(waiting > 0, task.held)
        };
        self.db.run(
            "INSERT INTO task (plan, id, status, priority, waiting, held, spec) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (self.number, task.id, status, task.priority, waiting, task.held, Json(&task.spec)),
        )?;
        self.depend(task.id, &task.depends_on)
    }

    pub(super) fn depend(&self, task: TaskId, needs: &[TaskId]) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO dependency VALUES (?, ?, ?)";
        needs
            .iter()
            .try_for_each(|needed| self.db.run(sql, (self.number, task, needed)).map(drop))
    }

    /// Oldest first.
    pub fn all(workspace: &'a Workspace) -> Result<Vec<Self>> {
        Self::select_plans(workspace, "?1 IS NULL", None)
    }

    pub fn current(workspace: &'a Workspace) -> Result<Option<Self>> {
        Ok(Self::select_plans(
            workspace,
            "number = (SELECT current_plan FROM workspace) AND ?1 IS NULL",
            None,
        )?
        .pop())
    }

    /// The plan whose id, or branch, begins so; or else the current one.
    pub fn open(workspace: &'a Workspace, id: Option<&str>) -> Result<Self> {
        let Some(id) = id else {
            return Ok(Self::current(workspace)?.ok_or_else(|| {
                Failure::new("there is no plan yet").hint("make one: cuer plan GOAL")
            })?);
        };
        let prefix = id.to_lowercase().replace("cuer/", "");
        let mut found = Self::select_plans(
            workspace,
            "instr(id, ?1) = 1 OR instr(id, 'plan-' || ?1) = 1",
            Some(&prefix),
        )?;
        match (found.pop(), found.is_empty()) {
            (Some(queue), true) => Ok(queue),
            (Some(_), false) => bail!(
                Failure::usage(format!("several plans begin with `{id}`"))
                    .hint("list them: cuer plans")
            ),
            (None, _) => {
                bail!(
                    Failure::new(format!("there is no plan `{id}`")).hint("list them: cuer plans")
                )
            }
        }
    }

    /// Like `open`, except that having no plan yet is no error.
    pub fn find(workspace: &'a Workspace, id: Option<&str>) -> Result<Option<Self>> {
        if id.is_some() {
            Self::open(workspace, id).map(Some)
        } else {
            Self::current(workspace)
        }
    }

    fn select_plans(
        workspace: &'a Workspace,
        condition: &str,
        value: Option<&str>,
    ) -> Result<Vec<Self>> {
        let sql = format!("SELECT id, number FROM plan WHERE {condition} ORDER BY number");
        workspace.db.rows(&sql, [value], |row| {
            Ok(Self {
                workspace,
                id: row.get(0)?,
                db: &workspace.db,
                number: row.get(1)?,
            })
        })
    }

    pub fn make_current(&self) -> Result<()> {
        self.db
            .run("UPDATE workspace SET current_plan = ?", [self.number])
            .map(drop)
    }

    pub fn branch(&self) -> String {
        format!("cuer/{}", self.id)
    }

    pub fn body(&self) -> Result<PlanBody> {
        let body = self
            .db
            .value("SELECT body FROM plan WHERE number = ?", [self.number])?;
        Ok(body.map_or_else(PlanBody::default, |Json(body)| body))
    }

    pub fn status(&self) -> Result<Status> {
        let meanings =
            [Status::Failed, Status::Running, Status::Ready].map(|status| (status, status));
        for (found, meaning) in meanings.into_iter().chain([
            (Status::Blocked, Status::Ready),
            (Status::Done, Status::Done),
        ]) {
            if self.db.value(
                "SELECT 1 FROM task WHERE plan = ? AND status = ?",
                (self.number, found),
            )? == Some(true)
            {
                return Ok(meaning);
            }
        }
        Ok(Status::Draft)
    }

    pub fn progress(&self) -> Result<PlanProgress> {
        let sql = "SELECT status, count(*) FROM task WHERE plan = ? GROUP BY 1";
        let counts: Vec<(Status, usize)> =
            self.db.rows(sql, [self.number], |row| row.try_into())?;
        let count = |wanted| {
            counts
                .iter()
                .find(|(status, _)| *status == wanted)
                .map_or(0, |(_, count)| *count)
        };
        let [blocked, ready, running, done, failed] = [
            Status::Blocked,
            Status::Ready,
            Status::Running,
            Status::Done,
            Status::Failed,
        ]
        .map(count);
        Ok(PlanProgress {
            tasks: counts.iter().map(|(_, count)| count).sum(),
            blocked,
            ready,
            running,
            done,
            failed,
        })
    }

    pub fn plan(&self) -> Result<PlanRecord> {
        let PlanBody {
            goal,
            summary,
            planner,
            created,
            assumptions,
            unknowns,
            ..
        } = self.body()?;
        let current = self.db.value("SELECT current_plan FROM workspace", [])? == Some(self.number);
        let (id, status, branch, progress) = (
            self.id.clone(),
            self.status()?,
            self.branch(),
            self.progress()?,
        );
        Ok(PlanRecord {
            id,
            status,
            current,
            goal,
            summary,
            planner,
            created,
            branch,
            assumptions,
            unknowns,
            progress,
        })
    }
}
