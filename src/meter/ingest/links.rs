//! Matching a path that an agent names with the folder that holds it, when either
//! goes through links.

use std::fs;
use std::path::{Path, PathBuf};

use crate::agents::Folder;

/// A directory as it really is, and as a walk of one of the folders would name it.
struct Alias {
    real: PathBuf,
    walked: PathBuf,
}

impl Alias {
    fn of(walked: PathBuf) -> Option<Self> {
        let real = walked.canonicalize().ok()?;
        Some(Self { real, walked })
    }
}

/// The path by which a walk of one of the folders would reach this one, if any would.
pub fn as_walked(path: &Path, folders: &[&Folder]) -> Option<PathBuf> {
    let folders: Vec<_> = folders
        .iter()
        .filter_map(|folder| Alias::of(folder.path.clone()))
        .collect();
    respell(path, &folders).or_else(|| respell(path, &links_in(&folders)))
}

/// The links that lie directly in these folders.
fn links_in(folders: &[Alias]) -> Vec<Alias> {
    let mut links = Vec::new();
    for folder in folders {
        let Ok(entries) = fs::read_dir(&folder.walked) else {
            continue;
        };
        let is_link = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_symlink());
        let found = entries.flatten().filter(is_link);
        links.extend(found.filter_map(|link| Alias::of(link.path())));
    }
    links
}

/// Resolves as little of the path as it can, since a link further down may lead out of
/// the folder again.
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
