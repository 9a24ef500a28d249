//! Where Claude Code keeps its logs: its own directory, and those of the apps that embed it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::agents::Folder;
use crate::agents::log::named;
use crate::store::Env;

const XCODE: &str = "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig";
/// Claude Desktop's Cowork has a `.claude` for each session, some levels below a
/// directory of this name.
const COWORK: &str = "local-agent-mode-sessions";
const COWORK_LEVELS: usize = 4;
/// Enough for the sub-agents of a workflow.
const PROJECT_LEVELS: usize = 6;

/// The directory of the `claude` that the user would start.
pub fn config_dir(env: &Env) -> Option<PathBuf> {
    env.path_or_home("CLAUDE_CONFIG_DIR", ".claude")
}

/// The others are left out unless they exist, since few machines have them.
pub fn roots(env: &Env) -> Vec<PathBuf> {
    let in_home = |path: &str| env.home().map(|home| home.join(path));
    let others = [
        env.path("XDG_CONFIG_HOME").map(|dir| dir.join("claude")),
        in_home(".config/claude"),
        in_home(XCODE),
        in_home("Library/Application Support/Claude").map(|dir| dir.join(COWORK)),
        in_home(".config/Claude").map(|dir| dir.join(COWORK)),
    ];
    config_dir(env)
        .into_iter()
        .chain(others.into_iter().flatten().filter(|root| root.is_dir()))
        .collect()
}

pub fn folders(root: &Path) -> Vec<Folder> {
    if !root.ends_with(COWORK) {
        return vec![Folder::new(root.join("projects"), PROJECT_LEVELS)];
    }
    let depth = COWORK_LEVELS + Path::new(".claude/projects").iter().count() + PROJECT_LEVELS;
    vec![Folder {
        path: root.to_owned(),
        depth,
        admits: leads_to_cowork_logs,
    }]
}

/// A session's directory also holds the files that it worked on, which can be many.
fn leads_to_cowork_logs(below: &Path) -> bool {
    let mut from_config_dir = below.iter().skip_while(|name| *name != ".claude");
    match from_config_dir.next() {
        Some(_) => from_config_dir.next().is_none_or(|name| name == "projects"),
        None => below.iter().count() <= COWORK_LEVELS,
    }
}

/// Cowork's `audit.jsonl` and a workflow's `journal.jsonl` lie among the logs, and are
/// not conversations.
pub fn is_log(file: &Path) -> bool {
    let is_coworks =
        || memchr::memmem::find(file.as_os_str().as_encoded_bytes(), COWORK.as_bytes()).is_some();
    let is_in_projects = || file.iter().any(|name| name == OsStr::new("projects"));
    named(file, ".jsonl") && !named(file, "/journal.jsonl") && (!is_coworks() || is_in_projects())
}

/// Whether a sub-agent of the session in this log has a log of its own, where any
/// release would put it.
pub fn has_own_log(session_log: &Path, agent: &str) -> bool {
    let name = format!("agent-{agent}.jsonl");
    session_log
        .with_extension("")
        .join("subagents")
        .join(&name)
        .exists()
        || session_log.with_file_name(name).exists()
}
