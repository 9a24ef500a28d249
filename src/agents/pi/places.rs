//! Where Pi keeps its sessions. An extension's sub-agents keep theirs in a directory named after
//! the parent's log.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::agents::Folder;
use crate::store::Env;

/// A project, and then enough for sub-agents of sub-agents.
const LEVELS: usize = 10;
/// Holds transcripts that repeat the sub-agents' logs.
const ARTIFACTS: &str = "subagent-artifacts";

pub fn agent_dir(env: &Env) -> Option<PathBuf> {
    env.path_or_home("PI_CODING_AGENT_DIR", ".pi/agent")
}

pub fn roots(env: &Env) -> Vec<PathBuf> {
    let configured = agent_dir(env).and_then(|dir| {
        let settings: serde_json::Value =
            serde_json::from_slice(&std::fs::read(dir.join("settings.json")).ok()?).ok()?;
        env.expand(Path::new(settings["sessionDir"].as_str()?))
    });
    let default = agent_dir(env).map(|dir| dir.join("sessions"));
    [default, env.path("PI_CODING_AGENT_SESSION_DIR"), configured]
        .into_iter()
        .flatten()
        .collect()
}

pub fn folders(root: &Path) -> Vec<Folder> {
    let sessions = root.join("sessions");
    let path = if sessions.is_dir() {
        sessions
    } else {
        root.to_owned()
    };
    vec![Folder {
        path,
        depth: LEVELS,
        admits: leads_to_logs,
    }]
}

/// The user can name any directory for sessions, so only those of sessions are followed down.
fn leads_to_logs(below: &Path) -> bool {
    let is_shallow = below.iter().count() <= 1;
    let is_a_sessions = below
        .iter()
        .take(2)
        .any(|name| session_named(name).is_some());
    (is_shallow || is_a_sessions) && !below.iter().any(|name| name == ARTIFACTS)
}

/// The session whose sub-agent wrote this log, if one did.
pub fn parent(file: &Path) -> Option<&str> {
    file.parent()?.iter().find_map(session_named)
}

/// The id in a name such as `2027-01-02T12-00-00-000Z_<id>`.
fn session_named(name: &OsStr) -> Option<&str> {
    let (time, id) = name.to_str()?.split_once("Z_")?;
    let is_a_time = time.contains('T')
        && time
            .bytes()
            .all(|byte| byte.is_ascii_digit() || b"-T".contains(&byte));
    is_a_time.then_some(id)
}
