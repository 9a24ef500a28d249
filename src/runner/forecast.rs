//! What a run would do.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Scope;
use crate::queue::{Queue, Status, Task};

/// The tasks in the order that they would start, each with its wave, if all took equally long and none failed.
pub fn forecast(queue: &Queue, scope: Scope, jobs: usize) -> Result<Vec<(usize, Task)>> {
    let chains = if jobs > 1 {
        queue.graph()?.chains()
    } else {
        BTreeMap::new()
    };
    let mut tasks: BTreeMap<_, _> = queue
        .tasks()?
        .into_iter()
        .map(|task| (task.id, task))
        .collect();
    let rank = |task: &Task| (Reverse(chains.get(&task.id)), task.priority, task.id);
    let mut dependents = BTreeMap::<_, Vec<_>>::new();
    tasks.values().for_each(|task| {
        task.depends_on
            .iter()
            .for_each(|needed| dependents.entry(*needed).or_default().push(task.id))
    });
    let is_chosen = |task: &&Task| task.status == Status::Ready && scope.admits(task.id);
    let (mut ready, mut order): (BTreeSet<_>, _) = (
        tasks.values().filter(is_chosen).map(rank).collect(),
        Vec::new(),
    );
    for wave in 1.. {
        let started: Vec<_> = std::iter::from_fn(|| ready.pop_first())
            .take(jobs)
            .filter_map(|(.., id)| tasks.remove(&id))
            .collect();
        if started.is_empty() {
            break;
        }
        for id in started
            .iter()
            .flat_map(|task| dependents.get(&task.id))
            .flatten()
        {
            if let Some(task) = tasks.get_mut(id) {
                task.waiting -= 1;
                ready.extend(
                    (task.waiting == 0 && task.status == Status::Blocked && !task.held)
                        .then(|| rank(task)),
                );
            }
        }
        order.extend(started.into_iter().map(|task| (wave, task)));
    }
    order.truncate(if scope == Scope::All { usize::MAX } else { 1 });
    Ok(order)
}
