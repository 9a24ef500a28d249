//! The projects that the page can switch among.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;

use super::{Call, Records};
use crate::error::Failure;
use crate::store::{Env, Workspace};

pub fn list(call: &Call) -> Result<Records> {
    let roots = call.known_roots()?;
    Records::of(roots.iter().map(|root| Workspace::record(root)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WorkspaceInput {
    root: PathBuf,
}

/// Initialises a directory, or finds a workspace again that was moved. Trusting somebody else's
/// would let its commands run, so that is left to `cuer init`.
pub fn add(call: &Call) -> Result<Records> {
    let WorkspaceInput { root } = call.input()?;
    let Some(directory) = existing_directory(&root, &call.machine.env) else {
        let message = format!("{} is not the full path of a directory", root.display());
        bail!(Failure::usage(message).hint("give one that exists, such as ~/code/shop"));
    };
    let root = Workspace::in_main_checkout(&directory);
    if Workspace::locate(&root).as_ref() == Some(&root) {
        Workspace::open(&root)?.require_trust(&call.machine)?;
    } else if root.join(".cuer").symlink_metadata().is_ok() {
        let message = format!(
            "{} already has a .cuer that is not a workspace",
            root.display()
        );
        bail!(Failure::refused(message).hint("look at it, then run `cuer init` there"));
    } else {
        Workspace::init(&root, &call.machine)?;
    }
    Records::of([Workspace::record(&root)])
}

/// A page has no current directory, so a relative path means nothing.
fn existing_directory(path: &Path, env: &Env) -> Option<PathBuf> {
    if !path.is_absolute() && !path.starts_with("~") {
        return None;
    }
    let path = env.expand(path)?.canonicalize().ok()?;
    path.is_dir().then_some(path)
}
