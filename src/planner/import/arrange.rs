//! Flattening a tracker's tree of tasks into a plan's graph.
//!
//! A parent waits for its children, and they wait for whatever it waits for. Until they are put in
//! order and given ids, items go by their index in the file.

use std::collections::HashMap;
use std::iter;

use anyhow::{Result, anyhow, ensure};

use super::item::{Item, ItemState};
use crate::ids::TaskId;
use crate::planner::contract::MOST_TASKS;
use crate::queue::graph::Graph;
use crate::queue::{NewTask, TaskKind};
use crate::text::join;
use crate::warnings::Warnings;

/// Ends the walk up from an item whose parents form a cycle. The graph then reports that cycle.
const DEEPEST_NESTING: usize = 32;

/// The items that are not cancelled, each after those that it waits for.
pub fn tasks(items: &[Item], warnings: &Warnings) -> Result<Vec<NewTask>> {
    ensure!(
        items.len() <= MOST_TASKS,
        "it has more than the limit of {MOST_TASKS} tasks"
    );
    let tree = Tree::of(items, warnings)?;
    let graph = tree.graph();
    let order = graph.order().map_err(|cycle| {
        let path = join(cycle.iter().map(|index| &items[*index].id), " → ");
        anyhow!("its dependencies form a cycle: {path}")
    })?;

    let mut is_parent = vec![false; items.len()];
    for parent in tree.parents.iter().flatten() {
        is_parent[*parent] = true;
    }
    let mut ids: Vec<Option<TaskId>> = vec![None; items.len()];
    let mut tasks = Vec::new();
    for index in order {
        let state = tree.state(index);
        if state == ItemState::Cancelled {
            continue;
        }
        let id = TaskId(tasks.len() as u32 + 1);
        ids[index] = Some(id);
        let mut needs: Vec<_> = graph.0[&index].iter().filter_map(|on| ids[*on]).collect();
        needs.sort_unstable();
        needs.dedup();
        let mut spec = items[index].spec.clone();
        if is_parent[index] {
            // Its children do the work, so it may well change nothing.
            spec.kind = TaskKind::Analysis;
        }
        tasks.push(NewTask {
            priority: items[index].priority,
            done: state == ItemState::Done,
            held: state == ItemState::Held,
            ..NewTask::new(id, spec, needs)
        });
    }
    ensure!(!tasks.is_empty(), "it has no tasks");
    Ok(tasks)
}

/// The items, with the links that the file gives each of them.
struct Tree<'a> {
    items: &'a [Item],
    parents: Vec<Option<usize>>,
    needs: Vec<Vec<usize>>,
}

impl<'a> Tree<'a> {
    fn of(items: &'a [Item], warnings: &Warnings) -> Result<Self> {
        let mut indexes = HashMap::new();
        for (index, item) in items.iter().enumerate() {
            let earlier = indexes.insert(&item.id, index);
            ensure!(earlier.is_none(), "two tasks have the id {}", item.id);
        }
        let parent_links = items
            .iter()
            .filter_map(|item| Some((item, item.parent.as_ref()?)));
        let need_links = items
            .iter()
            .flat_map(|item| item.needs.iter().map(move |id| (item, id)));
        for (item, id) in parent_links.chain(need_links) {
            if !indexes.contains_key(id) {
                warnings.warn(format_args!(
                    "{} refers to {id}, which is not in the file; that link is left out",
                    item.id
                ));
            }
        }
        let find = |id: &String| indexes.get(id).copied();
        let parent = |item: &Item| find(item.parent.as_ref()?);
        let needs = |item: &Item| item.needs.iter().filter_map(find).collect();
        Ok(Self {
            items,
            parents: items.iter().map(parent).collect(),
            needs: items.iter().map(needs).collect(),
        })
    }

    fn graph(&self) -> Graph<usize> {
        let mut needs = self.needs.clone();
        for (child, parent) in self.parents.iter().enumerate() {
            let Some(parent) = *parent else { continue };
            needs[parent].push(child);
            for ancestor in self.lineage(parent) {
                // An ancestor may name its own descendants, which its other ones need not wait for.
                let is_outside = |needed: &&usize| self.lineage(**needed).all(|i| i != ancestor);
                needs[child].extend(self.needs[ancestor].iter().filter(is_outside));
            }
        }
        Graph(needs.into_iter().enumerate().collect())
    }

    /// What is left of a task that was finished, shelved or cancelled shares its fate.
    fn state(&self, index: usize) -> ItemState {
        self.lineage(index)
            .map(|index| self.items[index].state)
            .find(|state| *state != ItemState::Open)
            .unwrap_or(ItemState::Open)
    }

    /// The item, then its parent, and so on up.
    fn lineage(&self, index: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(index), |index| self.parents[*index]).take(DEEPEST_NESTING)
    }
}
