//! A task graph as lines in the terminal, in the manner of `git log --graph`.
//!
//! Each task has a row. A line runs down from it in a column of its own, its lane, as far as the
//! last task that needs it. That task takes the lane over.

use std::collections::HashMap;

use crate::ids::TaskId;
use crate::queue::{Status, Task};

/// Beyond this, lines only hide what the list of dependencies says.
const MOST_LANES: usize = 10;

/// A row for each task, which must come after those that it needs.
pub fn draw(tasks: &[&Task]) -> Vec<String> {
    let mut lanes = Lanes::new(tasks);
    let mut rows = Vec::new();
    for task in tasks {
        match lanes.next_row(task) {
            Some(row) => rows.push(row),
            None => {
                return tasks
                    .iter()
                    .map(|task| symbol(task.status).into())
                    .collect();
            }
        }
    }
    rows
}

struct Lanes {
    /// The task from which each lane comes down.
    sources: [Option<TaskId>; MOST_LANES],
    /// For each task that others need, the last of those.
    last_dependent: HashMap<TaskId, TaskId>,
}

/// What a lane does in a task's row.
#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Free,
    Passes,
    /// It leads to this task, and on to others.
    Branches,
    /// It leads to this task, and no further.
    Ends,
}

impl Lanes {
    fn new(tasks: &[&Task]) -> Self {
        let mut last_dependent = HashMap::new();
        for task in tasks {
            for needed in &task.depends_on {
                last_dependent.insert(*needed, task.id);
            }
        }
        Self {
            sources: [None; MOST_LANES],
            last_dependent,
        }
    }

    /// `None` if no lane is left for the task.
    fn next_row(&mut self, task: &Task) -> Option<String> {
        let lanes = self.sources.map(|source| match source {
            None => Lane::Free,
            Some(id) if self.last_dependent[&id] == task.id => Lane::Ends,
            Some(id) if task.depends_on.binary_search(&id).is_ok() => Lane::Branches,
            Some(_) => Lane::Passes,
        });
        let first = |wanted| lanes.iter().position(|lane| *lane == wanted);
        let own = first(Lane::Ends).or(first(Lane::Free))?;

        for (source, lane) in self.sources.iter_mut().zip(lanes) {
            if lane == Lane::Ends {
                *source = None;
            }
        }
        if self.last_dependent.contains_key(&task.id) {
            self.sources[own] = Some(task.id);
        }
        Some(row(&lanes, own, symbol(task.status)))
    }
}

fn row(lanes: &[Lane], own: usize, symbol: char) -> String {
    // A horizontal line joins the task to the lanes that lead to it.
    let is_joined = |lane: &Lane| matches!(lane, Lane::Branches | Lane::Ends);
    let left = lanes.iter().position(is_joined).unwrap_or(own).min(own);
    let right = lanes.iter().rposition(is_joined).unwrap_or(own).max(own);

    let mut row = String::new();
    for (index, lane) in lanes.iter().enumerate() {
        let filler = if (left..right).contains(&index) {
            '─'
        } else {
            ' '
        };
        row.push(match lane {
            _ if index == own => symbol,
            Lane::Ends if index == left => '╰',
            Lane::Ends if index == right => '╯',
            Lane::Ends => '┴',
            Lane::Branches if index == left => '├',
            Lane::Branches if index == right => '┤',
            Lane::Branches => '┼',
            Lane::Passes => '│',
            Lane::Free => filler,
        });
        row.push(filler);
    }
    row.trim_end().to_owned()
}

fn symbol(status: Status) -> char {
    match status {
        Status::Done => '●',
        Status::Running => '◐',
        Status::Ready => '○',
        Status::Failed => '✗',
        Status::Blocked | Status::Draft => '◌',
    }
}
