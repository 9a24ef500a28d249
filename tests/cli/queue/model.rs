//! Random commands, compared with a model of the queue that is too simple to be wrong.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{Lab, dice, independent};

const FIRST_TASKS: usize = 4;

struct ModelTask {
    status: &'static str,
    held: bool,
    needs: BTreeSet<usize>,
}

#[derive(Default)]
struct Model {
    tasks: BTreeMap<usize, ModelTask>,
    last_id: usize,
}

/// What to give to cuer, and whether it should succeed.
struct Command {
    arguments: String,
    is_allowed: bool,
}

impl Model {
    fn insert(&mut self, needs: BTreeSet<usize>) {
        self.last_id += 1;
        let task = ModelTask {
            status: "ready",
            held: false,
            needs,
        };
        self.tasks.insert(self.last_id, task);
    }

    fn add(&mut self, needed: usize) -> Command {
        self.insert([needed].into());
        Command {
            arguments: format!("add-task New --depends-on T{needed}"),
            is_allowed: true,
        }
    }

    fn drop_task(&mut self, id: usize) -> Command {
        let dropped = self.tasks.remove(&id).unwrap();
        for task in self.tasks.values_mut() {
            if task.needs.contains(&id) {
                task.needs.remove(&id);
                task.needs.extend(&dropped.needs);
            }
        }
        Command {
            arguments: format!("update-task T{id} --drop"),
            is_allowed: true,
        }
    }

    fn depend(&mut self, id: usize, needed: usize) -> Command {
        let is_allowed = !self.reaches(needed, id);
        if is_allowed {
            self.tasks.get_mut(&id).unwrap().needs = [needed].into();
        }
        Command {
            arguments: format!("update-task T{id} --depends-on T{needed}"),
            is_allowed,
        }
    }

    fn change_status(&mut self, id: usize, to: &'static str) -> Command {
        let is_allowed = match (self.tasks[&id].status, to) {
            ("ready", "running" | "blocked")
            | ("running", "done" | "failed" | "ready")
            | ("done", "ready") => true,
            ("blocked" | "failed", "ready") => self.is_free(id),
            _ => false,
        };
        if is_allowed {
            let task = self.tasks.get_mut(&id).unwrap();
            task.status = to;
            task.held = to == "blocked";
        }
        let arguments = match to {
            "running" => format!("run --task T{id}"),
            _ => format!("update-task --status {to} --task T{id}"),
        };
        Command {
            arguments,
            is_allowed,
        }
    }

    /// Makes each task that has not started ready or blocked.
    fn sync(&mut self) {
        for id in Vec::from_iter(self.tasks.keys().copied()) {
            let is_free = self.is_free(id);
            let task = self.tasks.get_mut(&id).unwrap();
            task.status = match task.status {
                "ready" | "blocked" if is_free && !task.held => "ready",
                "ready" | "blocked" => "blocked",
                started => started,
            };
        }
    }

    fn is_free(&self, id: usize) -> bool {
        let mut needs = self.tasks[&id].needs.iter();
        needs.all(|needed| self.tasks[needed].status == "done")
    }

    fn reaches(&self, from: usize, to: usize) -> bool {
        let mut needs = self.tasks[&from].needs.iter();
        from == to || needs.any(|needed| self.reaches(*needed, to))
    }

    fn any_id(&self, throw: &mut impl FnMut(usize) -> usize) -> usize {
        *self.tasks.keys().nth(throw(self.tasks.len())).unwrap()
    }

    /// The id, the status and the dependencies of each task, as cuer should print them.
    fn rows(&self) -> Vec<Value> {
        let row = |(id, task): (&usize, &ModelTask)| {
            let needs: Vec<_> = task.needs.iter().map(|id| format!("T{id}")).collect();
            json!([format!("T{id}"), task.status, needs])
        };
        self.tasks.iter().map(row).collect()
    }
}

#[test]
fn random_operations_agree_with_a_simple_model() {
    // Those that take a task forward are there twice, so that plans get somewhere.
    let statuses = [
        "ready", "running", "done", "failed", "blocked", "running", "done",
    ];
    for seed in 0..4 {
        let lab = Lab::with_plan(&independent(FIRST_TASKS));
        let mut throw = dice(seed);
        let mut model = Model::default();
        for _ in 0..FIRST_TASKS {
            model.insert(BTreeSet::new());
        }
        for _ in 0..120 {
            let id = model.any_id(&mut throw);
            let other = model.any_id(&mut throw);
            let command = match throw(2 * statuses.len()) {
                0 => model.add(other),
                1 if model.tasks.len() > 2 => model.drop_task(id),
                2 => model.depend(id, other),
                choice => model.change_status(id, statuses[choice % statuses.len()]),
            };
            model.sync();

            let arguments = &command.arguments;
            let printed = lab.records(&format!(
                "cuer {arguments} > /dev/null; echo $?; cuer tasks"
            ));
            let (code, tasks) = printed.split_first().unwrap();
            assert_eq!(*code == 0, command.is_allowed, "seed {seed}: {arguments}");
            let rows: Vec<_> = tasks
                .iter()
                .map(|task| json!([task["id"], task["status"], task["depends_on"]]))
                .collect();
            assert_eq!(rows, model.rows(), "seed {seed}: {arguments}");
        }
    }
}
