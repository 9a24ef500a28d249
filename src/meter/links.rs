//! Matching a path that an agent names with the folder that holds it, when either goes through links.

use std::fs;
use std::path::{Path, PathBuf};

use crate::agents::Folder;

/// A directory as it really is, and as a walk of one of the folders would name it.
struct Alias {
    real: PathBuf,
    walked: PathBuf,
}

/// The path by which a walk of one of the folders would reach this one, if any would.
pub fn as_walked(path: &Path, folders: &[&Folder]) -> Option<PathBuf> {
    let alias = |walked: PathBuf| {
        Some(Alias {
            real: walked.canonicalize().ok()?,
            walked,
        })
    };
    let own: Vec<_> = folders
        .iter()
        .filter_map(|folder| alias(folder.path.clone()))
        .collect();
    respell(path, &own).or_else(|| {
        let entries = own
            .iter()
            .filter_map(|alias| fs::read_dir(&alias.walked).ok())
            .flatten()
            .flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        respell(
            path,
            &links
                .filter_map(|link| alias(link.path()))
                .collect::<Vec<_>>(),
        )
    })
}

/// Resolves as little of the path as it can, since a link further down may lead out of the folder again.
fn respell(path: &Path, aliases: &[Alias]) -> Option<PathBuf> {
    let ancestors: Vec<_> = path.ancestors().collect();
    ancestors.into_iter().rev().find_map(|ancestor| {
        let real = ancestor.canonicalize().ok()?;
        let rest = path.strip_prefix(ancestor).ok()?;
        aliases.iter().find_map(|alias| {
            let between = real.strip_prefix(&alias.real).ok()?;
            Some(alias.walked.iter().chain(between).chain(rest).collect())
        })
    })
}
