//! The user's notes in `.cuer/skills/`, and which of them a task should see.

use std::fs;

use super::Spec;
use crate::project_file;
use crate::store::Workspace;
use crate::text::{beginning, join, warn};

const MOST_NOTES: usize = 8;
const NOTE_BYTES: usize = 12_000;

/// A note matches if the task mentions its name, or it mentions one of the task's keywords or domains.
pub fn matching(workspace: &Workspace, spec: &Spec) -> String {
    let terms: Vec<_> = spec
        .search
        .keywords
        .iter()
        .chain(&spec.search.domains)
        .map(|term| words(term))
        .collect();
    let task = words(&format!(
        "{} {} {} {} {}",
        spec.title,
        spec.kind,
        spec.goal,
        spec.action,
        terms.concat()
    ));
    let mut paths: Vec<_> = fs::read_dir(workspace.dir.join("skills"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    let notes = paths.iter().filter_map(|path| {
        let name = path.file_stem()?.to_string_lossy();
        let file = if path.is_dir() {
            &path.join("SKILL.md")
        } else {
            path
        };
        file.extension().filter(|extension| {
            ["md", "txt"]
                .iter()
                .any(|known| extension.eq_ignore_ascii_case(known))
        })?;
        let text = project_file::read(&workspace.root, file).unwrap_or_else(|error| {
            warn(format_args!("{error:#}"));
            None
        })?;
        let note = words(&format!("{name} {text}"));
        let matches = task.contains(&words(&name)) || terms.iter().any(|term| note.contains(term));
        matches.then(|| {
            format!(
                "### {name}\n\n{}",
                beginning(&join(text.trim().lines(), "\n"), NOTE_BYTES)
            )
        })
    });
    join(notes.take(MOST_NOTES), "\n\n")
}

/// Lower-case words with a space on either side, so that `contains` matches whole ones.
fn words(text: &str) -> String {
    format!(
        " {} ",
        join(
            text.to_lowercase()
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty()),
            " "
        )
    )
}
