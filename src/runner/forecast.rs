//! What a run would do.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::Scope;
use crate::ids::TaskId;
use crate::queue::{Queue, Status, Task, TaskOrder};

/// The tasks in the order that they would start, if all took equally long and none failed. Each
/// comes with its wave, counted from 1: the tasks of a wave run at the same time.
pub fn forecast(queue: &Queue, scope: Scope, jobs: usize) -> Result<Vec<(usize, Task)>> {
    let order = TaskOrder::for_jobs(queue, jobs)?.all(queue)?;
    let places: HashMap<TaskId, usize> = order.into_iter().zip(0..).collect();
    // A task that has been added since the order was read goes last.
    let rank = |id: TaskId| (places.get(&id).copied().unwrap_or(usize::MAX), id);

    let mut ready = BTreeSet::new();
    let mut dependents: HashMap<TaskId, Vec<TaskId>> = HashMap::new();
    let mut unstarted = HashMap::new();
    for task in queue.tasks()? {
        if task.status == Status::Ready && scope.only().is_none_or(|only| only == task.id) {
            ready.insert(rank(task.id));
        }
        for &needed in &task.depends_on {
            dependents.entry(needed).or_default().push(task.id);
        }
        unstarted.insert(task.id, task);
    }

    let mut steps = Vec::new();
    let mut wave = 0;
    while !ready.is_empty() {
        wave += 1;
        let mut started = Vec::new();
        while started.len() < jobs
            && let Some((_, id)) = ready.pop_first()
        {
            started.extend(unstarted.remove(&id));
        }
        for task in started {
            for id in dependents.remove(&task.id).unwrap_or_default() {
                let Some(dependent) = unstarted.get_mut(&id) else {
                    continue;
                };
                dependent.waiting -= 1;
                let is_freed = dependent.waiting == 0 && !dependent.held;
                if is_freed && dependent.status == Status::Blocked {
                    ready.insert(rank(id));
                }
            }
            steps.push((wave, task));
        }
    }
    if scope != Scope::All {
        steps.truncate(1);
    }
    Ok(steps)
}
