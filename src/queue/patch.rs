//! Changing what a plan's tasks are, and what each waits for.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::json;

use super::{Queue, Spec, Status, Task, TaskKind};
use crate::error::Failure;
use crate::events::EventKind;
use crate::ids::TaskId;
use crate::store::{Json, Sql};
use crate::text::{join, one_line};

/// Changes to a plan's tasks, which are made wholly or not at all: first the additions, then the
/// edits, then the drops. So one patch can split a task, by adding its parts, making its dependents
/// wait for those, and dropping it.
#[derive(Default)]
pub struct Patch {
    /// Numbered on from the plan's last task, each after those that it needs.
    pub add: Vec<NewTask>,
    pub change: Vec<(TaskId, Edit)>,
    /// The dependents of each will wait for what it waited for.
    pub drop: Vec<TaskId>,
}

/// A task that a patch adds.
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

/// New values for some of a task's fields. Those that are `None` stay as they are.
#[derive(Clone, Default, PartialEq)]
pub struct Edit {
    pub title: Option<String>,
    pub kind: Option<TaskKind>,
    pub goal: Option<String>,
    pub input: Option<String>,
    pub action: Option<String>,
    pub output: Option<String>,
    pub validation: Option<String>,
    /// An empty command takes the task's own check away.
    pub verify: Option<String>,
    pub priority: Option<i64>,
    pub depends_on: Option<Vec<TaskId>>,
    pub held: Option<bool>,
}

/// Which events tell of a patch.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Events {
    ForEachTask,
    /// For a new plan, whose own event stands for all its tasks.
    None,
}

impl Patch {
    pub fn adding(tasks: Vec<NewTask>) -> Self {
        Self {
            add: tasks,
            ..Self::default()
        }
    }
}

impl NewTask {
    /// A task that is yet to be done, whose priority is its position.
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

impl Edit {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn apply_to(&self, task: &mut Task) -> Result<()> {
        let spec = &mut task.spec;
        let title = self.title.as_deref().map(one_line);
        for (name, field, text) in [
            ("title", &mut spec.title, &title),
            ("goal", &mut spec.goal, &self.goal),
            ("input", &mut spec.input, &self.input),
            ("action", &mut spec.action, &self.action),
            ("output", &mut spec.output, &self.output),
            ("validation", &mut spec.validation, &self.validation),
        ] {
            match text.as_deref().map(str::trim) {
                Some("") => bail!(Failure::usage(format!("a task's {name} cannot be empty"))),
                Some(text) => text.clone_into(field),
                None => {}
            }
        }
        if let Some(command) = &self.verify {
            spec.verify = (!command.trim().is_empty()).then(|| command.clone());
        }
        spec.kind = self.kind.unwrap_or(spec.kind);

        if self.held == Some(true) && !matches!(task.status, Status::Ready | Status::Blocked) {
            bail!(Failure::new(format!(
                "{} is {}; only a ready or blocked task can be held",
                task.id, task.status
            )));
        }
        task.held = self.held.unwrap_or(task.held);
        task.priority = self.priority.unwrap_or(task.priority);
        Ok(())
    }
}

impl Queue<'_> {
    /// Makes all of the patch's changes, or none. It is refused if it would leave a cycle or touch
    /// a task that a runner has, or if the ids that it gives have been taken since it was made.
    pub fn apply(&self, patch: &Patch) -> Result<()> {
        self.change_tasks(|| self.write_patch(patch, Events::ForEachTask))
    }

    /// Adds one task, which takes from its title whatever the edit does not say.
    pub fn add(&self, title: &str, edit: &Edit) -> Result<Task> {
        self.db.write(|| {
            let id = self.next_task_id()?;
            let spec = Spec::titled(title, TaskKind::Implementation);
            let edit = Edit {
                title: Some(title.to_owned()),
                ..edit.clone()
            };
            self.apply(&Patch {
                add: vec![NewTask::new(id, spec, Vec::new())],
                change: vec![(id, edit)],
                drop: Vec::new(),
            })?;
            self.task(id)
        })
    }

    /// The id for the first task that a patch adds. That of a dropped task is never given again.
    pub fn next_task_id(&self) -> Result<TaskId> {
        let sql = "SELECT last_task + 1 FROM plan WHERE number = ?";
        let id = self.db.value(sql, [self.number])?;
        id.with_context(|| format!("{} is gone", self.id))
    }

    /// The body of `apply`, for a caller that has begun the transaction.
    pub(super) fn write_patch(&self, patch: &Patch, events: Events) -> Result<()> {
        let tell = |kind, id, message: String| match events {
            Events::ForEachTask => self.add_event(kind, Some(id), message, json!({})),
            Events::None => Ok(()),
        };

        let first_new = self.next_task_id()?;
        self.insert_tasks(first_new, &patch.add)?;
        for &NewTask { id, .. } in &patch.add {
            tell(EventKind::TaskAdded, id, format!("{id} was added"))?;
        }

        for &(id, ref edit) in &patch.change {
            // To edit a task that the same patch adds is part of adding it.
            if id < first_new {
                tell(EventKind::TaskEdited, id, format!("{id} was edited"))?;
            }
            self.edit_task(id, edit)?;
        }
        // Only an edit can make a cycle, and a later edit of the same patch may undo it.
        let mut edits = patch.change.iter().map(|(_, edit)| edit);
        if edits.any(|edit| edit.depends_on.is_some()) {
            self.require_no_cycle()?;
        }

        for &id in &patch.drop {
            let title = self.delete_task(id)?.spec.title;
            let message = format!("{id} was dropped: {title}");
            tell(EventKind::TaskDropped, id, message)?;
        }
        Ok(())
    }

    fn insert_tasks(&self, first: TaskId, tasks: &[NewTask]) -> Result<()> {
        // Kept so that a plan of many thousands does not ask the store about each dependency.
        let mut inserted = HashMap::new();
        for (task, number) in tasks.iter().zip(first.0..) {
            ensure!(task.id.0 == number, "the plan changed meanwhile; try again");
            let mut waiting = 0;
            for &needed in BTreeSet::from_iter(&task.depends_on) {
                let status = match inserted.get(&needed) {
                    Some(&status) => status,
                    None => self.task(needed)?.status,
                };
                waiting += u32::from(status != Status::Done);
            }
            let status = if task.done {
                Status::Done
            } else {
                Status::of_unstarted(waiting, task.held)
            };
            self.db.run(
                "INSERT INTO task (plan, id, status, priority, waiting, held, spec)
                 VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    self.number,
                    task.id,
                    status,
                    task.priority,
                    waiting,
                    task.held,
                    Json(&task.spec),
                ),
            )?;
            self.add_dependencies(task.id, &task.depends_on)?;
            inserted.insert(task.id, status);
        }
        if let Some(last) = tasks.last() {
            let sql = "UPDATE plan SET last_task = ? WHERE number = ?";
            self.db.run(sql, (last.id, self.number))?;
        }
        Ok(())
    }

    fn edit_task(&self, id: TaskId, edit: &Edit) -> Result<()> {
        let mut task = self.changeable_task(id)?;
        edit.apply_to(&mut task)?;
        self.db.run(
            "UPDATE task SET spec = ?, priority = ?, held = ? WHERE plan = ? AND id = ?",
            (Json(&task.spec), task.priority, task.held, self.number, id),
        )?;
        if let Some(needs) = &edit.depends_on {
            for &needed in needs {
                self.require_task(needed)?;
            }
            self.clear_dependencies(id)?;
            self.add_dependencies(id, needs)?;
        }
        self.recount_waiting(id)
    }

    /// Returns the task as it was.
    fn delete_task(&self, id: TaskId) -> Result<Task> {
        let task = self.changeable_task(id)?;
        if task.status == Status::Done && !self.landed_commits(id)?.is_empty() {
            let message = format!("{id} has landed work, which review would no longer show");
            let hint = format!("take it back first: cuer review --reject {id} --reason REASON");
            bail!(Failure::new(message).hint(hint));
        }
        let sql = "DELETE FROM dependency WHERE plan = ? AND needs = ? RETURNING task";
        for dependent in self.db.values(sql, (self.number, id))? {
            self.add_dependencies(dependent, &task.depends_on)?;
            self.recount_waiting(dependent)?;
        }
        self.clear_dependencies(id)?;
        let sql = "DELETE FROM task WHERE plan = ? AND id = ?";
        self.db.run(sql, (self.number, id))?;
        Ok(task)
    }

    /// Refuses a task that a runner has: its agent must not be able to change its check or kind.
    fn changeable_task(&self, id: TaskId) -> Result<Task> {
        let task = self.task(id)?;
        if task.runner.is_some() {
            let message = format!("{id} belongs to a `cuer run`, so it cannot be changed now");
            bail!(Failure::refused(message).hint("wait for its attempt to end"));
        }
        Ok(task)
    }

    fn require_task(&self, id: TaskId) -> Result<()> {
        self.task(id).map(drop)
    }

    fn require_no_cycle(&self) -> Result<()> {
        if let Err(cycle) = self.graph()?.order() {
            let path = join(cycle, " → ");
            bail!(Failure::new(format!("that would make a cycle: {path}")));
        }
        Ok(())
    }

    fn add_dependencies(&self, task: TaskId, needs: &[TaskId]) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO dependency (plan, task, needs) VALUES (?, ?, ?)";
        for needed in needs {
            self.db.run(sql, (self.number, task, needed))?;
        }
        Ok(())
    }

    fn clear_dependencies(&self, task: TaskId) -> Result<()> {
        let sql = "DELETE FROM dependency WHERE plan = ? AND task = ?";
        self.db.run(sql, (self.number, task))?;
        Ok(())
    }

    /// Counts the task's unfinished dependencies afresh, and makes it ready or blocked to match.
    fn recount_waiting(&self, id: TaskId) -> Result<()> {
        let sql = "UPDATE task SET waiting = (
                       SELECT count(*) FROM dependency d
                       JOIN task needed ON needed.plan = d.plan AND needed.id = d.needs
                       WHERE d.plan = task.plan AND d.task = task.id AND needed.status != 'done')
                   WHERE plan = ? AND id = ?";
        self.db.run(sql, (self.number, id))?;
        self.sync_status(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::{NewPlan, PlanBody};
    use crate::store::Workspace;

    fn task(id: u32, needs: &[u32]) -> NewTask {
        let spec = Spec::titled("Step", TaskKind::Implementation);
        NewTask::new(TaskId(id), spec, ids(needs))
    }

    fn waiting_for(needs: &[u32]) -> Edit {
        Edit {
            depends_on: Some(ids(needs)),
            ..Edit::default()
        }
    }

    fn ids(numbers: &[u32]) -> Vec<TaskId> {
        numbers.iter().copied().map(TaskId).collect()
    }

    /// Applies the patch to a plan in which T2 needs T1, and describes its error and the tasks.
    fn after(patch: &Patch) -> String {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join(".cuer")).unwrap();
        let workspace = Workspace::open(root.path()).unwrap();
        let plan = NewPlan {
            body: PlanBody::default(),
            patch: Patch::adding(vec![task(1, &[]), task(2, &[1])]),
        };
        let queue = Queue::create(&workspace, &plan).unwrap();

        let mut lines = Vec::new();
        if let Err(error) = queue.apply(patch) {
            lines.push(error.to_string());
        }
        for task in queue.tasks().unwrap() {
            let needs = join(&task.depends_on, " ");
            lines.push(format!("{} {} [{needs}]", task.id, task.status));
        }
        lines.join("; ")
    }

    #[test]
    fn one_patch_splits_a_task() {
        let patch = Patch {
            add: vec![task(3, &[]), task(4, &[3])],
            change: vec![(TaskId(2), waiting_for(&[4]))],
            drop: ids(&[1]),
        };
        assert_eq!(
            after(&patch),
            "T2 blocked [T4]; T3 ready []; T4 blocked [T3]"
        );
    }

    #[test]
    fn one_patch_turns_a_dependency_round() {
        let patch = Patch {
            change: vec![
                (TaskId(1), waiting_for(&[2])),
                (TaskId(2), waiting_for(&[])),
            ],
            ..Patch::default()
        };
        assert_eq!(after(&patch), "T1 blocked [T2]; T2 ready []");
    }

    #[test]
    fn a_patch_with_a_cycle_adds_nothing_either() {
        let patch = Patch {
            add: vec![task(3, &[1])],
            change: vec![(TaskId(1), waiting_for(&[3]))],
            ..Patch::default()
        };
        assert_eq!(
            after(&patch),
            "that would make a cycle: T1 → T3 → T1; T1 ready []; T2 blocked [T1]"
        );
    }

    #[test]
    fn a_patch_whose_ids_have_been_taken_is_refused() {
        assert_eq!(
            after(&Patch::adding(vec![task(2, &[])])),
            "the plan changed meanwhile; try again; T1 ready []; T2 blocked [T1]"
        );
    }
}
