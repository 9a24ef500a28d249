//! The user's notes in `.cuer/skills/`, and which of them a task should see.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Spec;
use crate::project_file;
use crate::store::Workspace;
use crate::text::{beginning, join};
use crate::warnings::Warnings;

const MOST_NOTES: usize = 8;
const NOTE_BYTES: usize = 12_000;

/// A text file, or the `SKILL.md` of a folder, named after that file or folder.
struct Note {
    name: String,
    text: String,
}

/// The notes for a task's prompt. A note matches if the task mentions its name, or if it mentions
/// one of the task's keywords or domains.
pub fn matching(workspace: &Workspace, spec: &Spec, warnings: &Warnings) -> String {
    let terms = spec.search.keywords.iter().chain(&spec.search.domains);
    let terms: Vec<_> = terms.map(|term| words(term)).collect();
    let task_words = words(&format!(
        "{} {} {} {} {}",
        spec.title,
        spec.kind,
        spec.goal,
        spec.action,
        terms.concat()
    ));

    let mut sections = Vec::new();
    for path in sorted_entries(&workspace.dir.join("skills")) {
        let Note { name, text } = match Note::read(&workspace.root, &path) {
            Ok(Some(note)) => note,
            Ok(None) => continue,
            Err(error) => {
                warnings.warn(format_args!("{error:#}"));
                continue;
            }
        };
        let note_words = words(&format!("{name} {text}"));
        let is_named = task_words.contains(&words(&name));
        if is_named || terms.iter().any(|term| note_words.contains(term)) {
            let text = join(text.trim().lines(), "\n");
            sections.push(format!("### {name}\n\n{}", beginning(&text, NOTE_BYTES)));
        }
        if sections.len() == MOST_NOTES {
            break;
        }
    }
    sections.join("\n\n")
}

impl Note {
    /// `None` if what is at the path is no note.
    fn read(root: &Path, path: &Path) -> Result<Option<Self>> {
        let file = if path.is_dir() {
            &path.join("SKILL.md")
        } else {
            path
        };
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        if extension != "md" && extension != "txt" {
            return Ok(None);
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(project_file::read(root, file)?.map(|text| Self {
            name: name.into_owned(),
            text,
        }))
    }
}

fn sorted_entries(directory: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(directory) else {
        return Vec::new();
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Lower-case words with a space on either side, so that `contains` matches whole ones.
fn words(text: &str) -> String {
    let text = text.to_lowercase();
    let words = text
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty());
    format!(" {} ", join(words, " "))
}
