//! All that a planner is told. Of the repository, that is `AGENTS.md` and the names of the tracked files.

use std::fmt::{self, Display};
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::Inquiry;
use crate::git::Git;
use crate::project_file;
use crate::store::Workspace;
use crate::text::beginning;

const INSTRUCTION_BYTES: usize = 32_000;
const FILE_NAME_BYTES: usize = 32_000;

#[derive(Clone)]
pub struct Request {
    pub system: String,
    pub user: String,
}

impl Request {
    pub fn new(root: &Path, inquiry: &Inquiry) -> Result<Self> {
        let read = |name| project_file::read(root, Path::new(name));
        let system = read(".cuer/prompts/planner.md")?
            .unwrap_or_else(|| include_str!("../../prompts/planner.md").to_owned());
        let instructions = read("AGENTS.md")?.map(|text| text.replace("\r\n", "\n"));
        let listing = Git::around(root)?
            .map(|_| Git::at(root).text(["ls-files", "-z"]))
            .transpose()?
            .unwrap_or_default();
        let mut names: Vec<_> = listing.split_terminator('\0').collect();
        // When not all fit, those nearest the top say the most.
        names.sort_by_cached_key(|name| name.matches('/').count());
        let (total, mut room) = (names.len(), FILE_NAME_BYTES);
        names.retain(|name| {
            room.checked_sub(name.len() + 8)
                .inspect(|left| room = *left)
                .is_some()
        });
        names.sort_unstable();
        let name = Workspace::name(root);
        let user = json!({
            "projectId": name,
            "projectName": name,
            "goal": inquiry.goal,
            "clarificationAnswers": inquiry.answers(),
            "repositoryInstructions": instructions.as_deref().map(|text| beginning(text, INSTRUCTION_BYTES)),
            "trackedFiles": names,
            "trackedFilesLeftOut": total - names.len(),
        });
        Ok(Self {
            system: system.trim_end().to_owned(),
            user: serde_json::to_string_pretty(&user)?,
        })
    }
}

impl Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n\n## The request\n\n{}", self.system, self.user)
    }
}
