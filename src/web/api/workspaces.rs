//! The projects that the page can switch among.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::{Call, Records};
use crate::error::Failure;
use crate::store::Workspace;

pub fn list(call: &Call) -> Result<Records> {
    Records::of(
        call.known_roots()?
            .iter()
            .map(|root| Workspace::record(root)),
    )
}

/// Initialises a directory, or finds a workspace again that was moved. Trusting somebody else's would let its
/// commands run, so that is left to `cuer init`.
pub fn add(call: &Call) -> Result<Records> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Input {
        root: PathBuf,
    }
    let Input { root } = call.input()?;
    let found = call
        .machine
        .env
        .expand(&root)
        .filter(|_| root.is_absolute() || root.starts_with("~"));
    let root = found
        .and_then(|root| root.canonicalize().ok())
        .filter(|root| root.is_dir())
        .ok_or_else(|| {
            Failure::usage(format!(
                "{} is not the full path of a directory",
                root.display()
            ))
            .hint("give one that exists, such as ~/code/shop")
        })?;
    let root = Workspace::in_main_checkout(&root);
    if Workspace::locate(&root).as_ref() == Some(&root) {
        Workspace::open(&root)?.require_trust(&call.machine)?;
    } else {
        let refusal = Failure::refused(format!(
            "{} already has a .cuer that is not a workspace",
            root.display()
        ));
        ensure!(
            root.join(".cuer").symlink_metadata().is_err(),
            refusal.hint("look at it, then run `cuer init` there")
        );
        Workspace::init(&root, &call.machine)?;
    }
    Records::of([Workspace::record(&root)])
}
