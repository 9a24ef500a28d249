//! A task graph as source for another tool.

use crate::queue::Task;
use crate::text::printable;

/// What a task graph can be written in.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Mermaid,
    Dot,
}

pub fn source(language: Language, tasks: &[Task]) -> String {
    match language {
        Language::Mermaid => mermaid(tasks),
        Language::Dot => dot(tasks),
    }
}

fn mermaid(tasks: &[Task]) -> String {
    let escape = |character: char| match character {
        '"' | '#' | '&' | '<' | '>' | '`' | '%' => format!("#{};", u32::from(character)),
        _ => character.into(),
    };
    let mut source = String::from("flowchart TD\n");
    for task in tasks {
        let label: String = label(task).chars().map(escape).collect();
        source += &format!("  {}[\"{label}\"]\n", task.id);
    }
    for task in tasks {
        for needed in &task.depends_on {
            source += &format!("  {needed} --> {}\n", task.id);
        }
    }
    source
}

fn dot(tasks: &[Task]) -> String {
    let mut source = String::from("digraph plan {\n  node [shape=box];\n");
    for task in tasks {
        let label = label(task).replace('\\', r"\\").replace('"', "\\\"");
        source += &format!("  {} [label=\"{label}\"];\n", task.id);
    }
    for task in tasks {
        for needed in &task.depends_on {
            source += &format!("  {needed} -> {};\n", task.id);
        }
    }
    source + "}\n"
}

fn label(task: &Task) -> String {
    format!(
        "{}: {} ({})",
        task.id,
        printable(&task.spec.title),
        task.status
    )
}
