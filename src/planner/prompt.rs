//! All that a planner is told. Of the repository, that is `AGENTS.md` and the tracked files' names.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::Inquiry;
use crate::git::Git;
use crate::models::Prompt;
use crate::project_file;
use crate::store::Workspace;
use crate::text::beginning;

const SYSTEM_PROMPT: &str = include_str!("../../prompts/planner.md");
const INSTRUCTION_BYTES: usize = 32_000;
const FILE_LIST_BYTES: usize = 32_000;
/// The indentation, quotes, comma and line break around each name in that list.
const BYTES_AROUND_NAME: usize = 8;

/// What a model is sent for this inquiry, in the project at `root`.
pub fn prompt(root: &Path, inquiry: &Inquiry) -> Result<Prompt> {
    let own_system = project_file::read(root, Path::new(".cuer/prompts/planner.md"))?;
    let system = own_system.as_deref().unwrap_or(SYSTEM_PROMPT);
    let instructions = project_file::read(root, Path::new("AGENTS.md"))?;
    let instructions = instructions.map(|text| text.replace("\r\n", "\n"));
    let instructions = instructions
        .as_deref()
        .map(|text| beginning(text, INSTRUCTION_BYTES));
    let listing = match Git::around(root)? {
        Some(_) => Git::at(root).text(["ls-files", "-z"])?,
        None => String::new(),
    };
    let tracked: Vec<_> = listing.split_terminator('\0').collect();
    let tracked_count = tracked.len();
    let shown = as_many_as_fit(tracked);
    let name = Workspace::name(root);
    let user = json!({
        "projectId": name,
        "projectName": name,
        "goal": inquiry.goal,
        "clarificationAnswers": inquiry.answers(),
        "repositoryInstructions": instructions,
        "trackedFiles": shown,
        "trackedFilesLeftOut": tracked_count - shown.len(),
    });
    Ok(Prompt {
        system: system.trim_end().to_owned(),
        user: serde_json::to_string_pretty(&user)?,
    })
}

/// When not all fit, the files nearest the top say the most.
fn as_many_as_fit(mut names: Vec<&str>) -> Vec<&str> {
    names.sort_by_cached_key(|name| name.matches('/').count());
    let mut room = FILE_LIST_BYTES;
    let mut shown = Vec::new();
    for name in names {
        if let Some(left) = room.checked_sub(name.len() + BYTES_AROUND_NAME) {
            room = left;
            shown.push(name);
        }
    }
    shown.sort_unstable();
    shown
}
