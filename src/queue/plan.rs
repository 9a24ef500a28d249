//! A plan as a whole: making one, and how far it has come.

use std::fmt::{self, Display};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::patch::Events;
use super::stored::PlanFile;
use super::{Patch, Queue, Status};
use crate::events::EventKind;
use crate::ids::PlanId;
use crate::store::{Json, Sql, Workspace, files};
use crate::text::plural;
use crate::units::Time;

/// What the user answered to one of the planner's questions.
#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    #[serde(rename = "questionId")]
    pub id: String,
    pub question: String,
    pub answer: String,
}

/// All that is stored of a plan besides its tasks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PlanBody {
    pub goal: String,
    pub summary: String,
    pub planner: String,
    pub created: Time,
    pub assumptions: Vec<String>,
    pub unknowns: Vec<String>,
    pub answers: Vec<Answer>,
    /// The planner's `projectId`, kept for export.
    pub project_id: String,
    /// The planner's `projectSearch`, kept for export.
    pub project_search: Value,
}

/// A plan that is yet to be stored.
pub struct NewPlan {
    pub body: PlanBody,
    /// Gives it its tasks, from T1 on.
    pub patch: Patch,
}

/// How many tasks a plan has, and how many of them have each status.
#[derive(Clone, Copy, Default, Serialize)]
pub struct PlanProgress {
    pub tasks: usize,
    pub blocked: usize,
    pub ready: usize,
    pub running: usize,
    pub done: usize,
    pub failed: usize,
}

impl Display for PlanProgress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} done", self.done, plural(self.tasks, "task"))?;
        for (count, status) in [
            (self.running, Status::Running),
            (self.ready, Status::Ready),
            (self.blocked, Status::Blocked),
            (self.failed, Status::Failed),
        ] {
            if count > 0 {
                write!(f, ", {count} {status}")?;
            }
        }
        Ok(())
    }
}

impl<'a> Queue<'a> {
    /// Stores the plan and makes it the current one.
    pub fn create(workspace: &'a Workspace, plan: &NewPlan) -> Result<Self> {
        let id = PlanId::random();
        let file = workspace.file(&format!("plans/{id}.json"))?;
        files::replace(&file, serde_json::to_vec(&PlanFile::of(plan))?)?;

        let db = workspace.db();
        db.write(|| {
            let sql = "INSERT INTO plan (id, last_task, body) VALUES (?, 0, ?)";
            db.run(sql, (&id, Json(&plan.body)))?;
            let queue = Self {
                workspace,
                id,
                db,
                number: db.last_insert_rowid(),
            };
            queue.write_patch(&plan.patch, Events::None)?;
            queue.make_current()?;

            let count = plan.patch.add.len();
            let message = format!("{} has {}", queue.id, plural(count, "task"));
            let details = json!({
                "goal": plan.body.goal,
                "planner": plan.body.planner,
                "task_count": count,
            });
            queue.add_event(EventKind::PlanCreated, None, message, details)?;
            Ok(queue)
        })
    }

    pub fn body(&self) -> Result<PlanBody> {
        let sql = "SELECT body FROM plan WHERE number = ?";
        let body = self.db.value(sql, [self.number])?;
        Ok(body.map_or_else(PlanBody::default, |Json(body)| body))
    }

    /// The status of its most telling task. A plan with no tasks is a draft.
    pub(super) fn status(&self) -> Result<Status> {
        let sql = "SELECT EXISTS (SELECT 1 FROM task WHERE plan = ? AND status = ?)";
        for (of_task, of_plan) in [
            (Status::Failed, Status::Failed),
            (Status::Running, Status::Running),
            (Status::Ready, Status::Ready),
            (Status::Blocked, Status::Ready),
            (Status::Done, Status::Done),
        ] {
            if self.db.value(sql, (self.number, of_task))? == Some(true) {
                return Ok(of_plan);
            }
        }
        Ok(Status::Draft)
    }

    pub fn progress(&self) -> Result<PlanProgress> {
        let sql = "SELECT status, count(*) FROM task WHERE plan = ? GROUP BY status";
        let counts: Vec<(Status, usize)> =
            self.db.rows(sql, [self.number], |row| row.try_into())?;
        let mut progress = PlanProgress::default();
        for (status, count) in counts {
            progress.tasks += count;
            match status {
                Status::Draft => {}
                Status::Blocked => progress.blocked = count,
                Status::Ready => progress.ready = count,
                Status::Running => progress.running = count,
                Status::Done => progress.done = count,
                Status::Failed => progress.failed = count,
            }
        }
        Ok(progress)
    }
}
