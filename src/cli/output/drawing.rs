//! A task graph as lines in the terminal, or as source for another tool.

use std::collections::HashMap;

use crate::queue::{Status, Task, TaskId};
use crate::text::{join, printable};

/// Beyond this, lines only hide what the list of dependencies says.
const MOST_LANES: usize = 10;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Mermaid,
    Dot,
}

pub fn source(language: Language, tasks: &[Task]) -> String {
    let label = |task: &Task| {
        printable(&format!(
            "{}: {} ({})",
            task.id, task.spec.title, task.status
        ))
        .into_owned()
    };
    let node = |task: &Task| match language {
        Language::Mermaid => {
            let escaped = |c: char| {
                if "\"#&<>`%".contains(c) {
                    format!("#{};", c as u32)
                } else {
                    c.into()
                }
            };
            format!(
                "  {}[\"{}\"]\n",
                task.id,
                label(task).chars().map(escaped).collect::<String>()
            )
        }
        Language::Dot => {
            format!(
                "  {} [label=\"{}\"];\n",
                task.id,
                label(task).replace('\\', r"\\").replace('"', "\\\"")
            )
        }
    };
    let (head, arrow, end, foot) = match language {
        Language::Mermaid => ("flowchart TD\n", "-->", "", ""),
        Language::Dot => ("digraph plan {\n  node [shape=box];\n", "->", ";", "}\n"),
    };
    let edges = tasks.iter().flat_map(|task| {
        task.depends_on
            .iter()
            .map(move |needed| format!("  {needed} {arrow} {}{end}\n", task.id))
    });
    format!(
        "{head}{}{foot}",
        join(tasks.iter().map(node).chain(edges), "")
    )
}

/// A row for each task, which must come after those that it needs. A task keeps its lane until its last dependent.
pub fn lanes(tasks: &[&Task]) -> Vec<String> {
    let last_use: HashMap<_, _> = tasks
        .iter()
        .flat_map(|task| task.depends_on.iter().map(|needed| (*needed, task.id)))
        .collect();
    let mut lanes = [None::<TaskId>; MOST_LANES];
    let row = |task: &&Task| {
        let is_joined =
            lanes.map(|lane| lane.is_some_and(|id| task.depends_on.binary_search(&id).is_ok()));
        let ends = lanes.map(|lane| lane.is_some_and(|id| last_use[&id] == task.id));
        let own = ends
            .iter()
            .position(|ends| *ends)
            .or(lanes.iter().position(Option::is_none))?;
        let span = || (0..MOST_LANES).filter(|lane| is_joined[*lane]).chain([own]);
        let (left, right, mut row) = (span().min()?, span().max()?, String::new());
        for lane in 0..MOST_LANES {
            let side = usize::from(lane > left) + usize::from(lane >= right);
            row.push(match lanes[lane] {
                _ if lane == own => symbol(task.status),
                _ if ends[lane] => ['╰', '┴', '╯'][side],
                _ if is_joined[lane] => ['├', '┼', '┤'][side],
                Some(_) => '│',
                None if (left..right).contains(&lane) => '─',
                None => ' ',
            });
            row.push(if (left..right).contains(&lane) {
                '─'
            } else {
                ' '
            });
            lanes[lane] = lanes[lane].filter(|_| !ends[lane]);
        }
        lanes[own] = last_use.contains_key(&task.id).then_some(task.id);
        Some(row.trim_end().to_owned())
    };
    tasks
        .iter()
        .map(row)
        .collect::<Option<_>>()
        .unwrap_or_else(|| {
            tasks
                .iter()
                .map(|task| symbol(task.status).into())
                .collect()
        })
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
