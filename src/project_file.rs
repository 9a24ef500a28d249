//! Reading one of a project's files for a prompt.

use std::path::Path;

use anyhow::Result;

use crate::store::files;

/// The file's text, if it is a plain file inside the project. In a stranger's repository, a link
/// could lead to one of the user's private files.
pub fn read(root: &Path, file: &Path) -> Result<Option<String>> {
    let Ok(target) = root.join(file).canonicalize() else {
        return Ok(None);
    };
    if !target.starts_with(root.canonicalize()?) || !target.is_file() {
        return Ok(None);
    }
    files::read_text(&target).map(Some)
}
