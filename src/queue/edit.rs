//! Changing a plan once it is stored.

use anyhow::{Result, bail};
use serde_json::json;

use super::graph::Graph;
use super::{NewTask, Queue, Spec, Status, Task, TaskId, TaskKind};
use crate::error::Failure;
use crate::events::EventKind;
use crate::store::{Json, Sql};
use crate::text::join;

#[derive(Clone, Default, PartialEq, clap::Args)]
pub struct Edit {
    /// A few words that name the task
    #[arg(long)]
    pub title: Option<String>,
    /// The type of task
    #[arg(long, alias = "type", ignore_case = true)]
    pub kind: Option<TaskKind>,
    /// What it should achieve
    #[arg(long)]
    pub goal: Option<String>,
    /// What it starts from
    #[arg(long)]
    pub input: Option<String>,
    /// What to do
    #[arg(long)]
    pub action: Option<String>,
    /// What it delivers
    #[arg(long)]
    pub output: Option<String>,
    /// How to tell that it is done, in words
    #[arg(long)]
    pub validation: Option<String>,
    /// Its own check, run besides the project's; empty for none
    #[arg(long, value_name = "COMMAND")]
    pub verify: Option<String>,
    /// Lower runs first [default: its position]
    #[arg(long, allow_negative_numbers = true)]
    pub priority: Option<i64>,
    /// All the tasks that it waits for; none if no value follows
    #[arg(long, value_name = "TASKS", value_delimiter = ',', num_args = 0..=1)]
    pub depends_on: Option<Vec<TaskId>>,
    /// Keep it blocked, even once its dependencies are done
    #[arg(long, conflicts_with = "release")]
    pub hold: bool,
    /// Lift a hold
    #[arg(long)]
    pub release: bool,
}

impl Queue<'_> {
    pub fn add(&self, title: &str, edit: &Edit) -> Result<Task> {
        self.changing(|| {
            let sql =
                "UPDATE plan SET last_task = last_task + 1 WHERE number = ? RETURNING last_task";
            let id = self.db.values(sql, [self.number])?[0];
            self.insert(
                &NewTask::new(
                    id,
                    Spec::titled(title, TaskKind::Implementation),
                    Vec::new(),
                ),
                0,
            )?;
            self.note(
                EventKind::TaskAdded,
                Some(id),
                format!("{id} was added"),
                json!({}),
            )?;
            self.apply(
                self.task(id)?,
                &Edit {
                    title: Some(title.to_owned()),
                    ..edit.clone()
                },
            )
        })
    }

    pub fn edit(&self, id: TaskId, edit: &Edit) -> Result<Task> {
        self.changing(|| {
            let task = self.unowned(id)?;
            self.note(
                EventKind::TaskEdited,
                Some(id),
                format!("{id} was edited"),
                json!({}),
            )?;
            self.apply(task, edit)
        })
    }

    /// Its dependents wait for what it waited for.
    pub fn drop_task(&self, id: TaskId) -> Result<Task> {
        self.changing(|| {
            let task = self.unowned(id)?;
            let sql = "DELETE FROM dependency WHERE plan = ? AND needs = ? RETURNING task";
            for dependent in self.db.values(sql, (self.number, id))? {
                self.depend(dependent, &task.depends_on)?;
                self.recount(dependent)?;
            }
            self.db.run(
                "DELETE FROM dependency WHERE plan = ? AND task = ?",
                (self.number, id),
            )?;
            self.db.run(
                "DELETE FROM task WHERE plan = ? AND id = ?",
                (self.number, id),
            )?;
            self.note(
                EventKind::TaskDropped,
                Some(id),
                format!("{id} was dropped: {}", task.spec.title),
                json!({}),
            )?;
            Ok(task)
        })
    }

    /// An agent must not be able to change its own check, or its kind.
    fn unowned(&self, id: TaskId) -> Result<Task> {
        let task = self.task(id)?;
        if task.runner.is_some() {
            bail!(
                Failure::refused(format!(
                    "{id} belongs to a `cuer run`, so it cannot be changed now"
                ))
                .hint("wait for its attempt to end")
            );
        }
        Ok(task)
    }

    fn apply(
        &self,
        Task {
            id,
            mut spec,
            status,
            priority,
            held,
            ..
        }: Task,
        edit: &Edit,
    ) -> Result<Task> {
        for (name, field, text) in [
            (
                "title",
                &mut spec.title,
                &edit.title.as_deref().map(crate::text::one_line),
            ),
            ("goal", &mut spec.goal, &edit.goal),
            ("input", &mut spec.input, &edit.input),
            ("action", &mut spec.action, &edit.action),
            ("output", &mut spec.output, &edit.output),
            ("validation", &mut spec.validation, &edit.validation),
        ] {
            match text.as_deref().map(str::trim) {
                Some("") => bail!(Failure::usage(format!("a task's {name} cannot be empty"))),
                Some(text) => text.clone_into(field),
                None => {}
            }
        }
        if edit.hold && !matches!(status, Status::Ready | Status::Blocked) {
            bail!(Failure::new(format!(
                "{id} is {status}; only a ready or blocked task can be held"
            )));
        }
        spec.kind = edit.kind.unwrap_or(spec.kind);
        spec.verify = edit
            .verify
            .clone()
            .or(spec.verify)
            .filter(|command| !command.trim().is_empty());
        self.db.run(
            "UPDATE task SET spec = ?, priority = ?, held = ? WHERE plan = ? AND id = ?",
            (
                Json(&spec),
                edit.priority.unwrap_or(priority),
                (held || edit.hold) && !edit.release,
                self.number,
                id,
            ),
        )?;
        if let Some(needs) = &edit.depends_on {
            needs
                .iter()
                .try_for_each(|needed| self.task(*needed).map(drop))?;
            self.db.run(
                "DELETE FROM dependency WHERE plan = ? AND task = ?",
                (self.number, id),
            )?;
            self.depend(id, needs)?;
            if let Err(cycle) = self.graph()?.order() {
                bail!(Failure::new(format!(
                    "that would make a cycle: {}",
                    join(cycle, " → ")
                )));
            }
        }
        self.recount(id)?;
        self.task(id)
    }

    fn recount(&self, id: TaskId) -> Result<()> {
        self.db.run(
            "UPDATE task SET waiting = (SELECT count(*) FROM dependency d JOIN task needed ON needed.plan = ?1 AND needed.id = needs
                                        WHERE d.plan = ?1 AND d.task = ?2 AND needed.status != 'done')
             WHERE plan = ?1 AND id = ?2",
            (self.number, id),
        )?;
        self.sync(id)
    }

    pub fn graph(&self) -> Result<Graph<TaskId>> {
        let ids = self
            .db
            .values("SELECT id FROM task WHERE plan = ?", [self.number])?;
        let mut graph = Graph(ids.into_iter().map(|id| (id, Vec::new())).collect());
        for (task, needs) in self.db.rows(
            "SELECT task, needs FROM dependency WHERE plan = ?",
            [self.number],
            |row| row.try_into(),
        )? {
            graph.0.entry(task).or_default().push(needs);
        }
        Ok(graph)
    }
}
