//! `install git-hook`: a line in `post-commit`, beside whatever is there.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Invocation, MARK, Wanted, without_ours};
use crate::git::Git;
use crate::platform::output_of;
use crate::store::Env;
use crate::text::shell_quote;

const SHEBANG: &str = "#!/bin/sh\n";
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
const EXECUTABLE: u32 = 0o755;
const OWNER_MAY_RUN: u32 = 0o100;
/// Runs the hook that was moved aside.
const CALL_OTHER: &str = r#"[ ! -x "$0.before-cuer" ] || "$0.before-cuer" "$@""#;

/// The line that reports the tasks which a commit names.
pub fn line(root: &Path, env: &Env) -> Result<String> {
    // Git runs hooks at the top of the checkout.
    let place = format!("./{}", Git::at(root).text(["rev-parse", "--show-prefix"])?);
    let place = shell_quote(&place);
    let arguments = format!("-C {place} update-task --commit HEAD --format table");
    let command = Invocation::new(env, &[])?.shell(&arguments);
    Ok(format!("{command} || true {MARK}\n"))
}

/// A shell script gets the line. Any other hook is moved aside, and called after it. Given no line,
/// this undoes that.
pub fn wanted(root: &Path, line: Option<&str>) -> Result<Vec<Wanted>> {
    let hooks = output_of(&mut Git::at(root).command(["rev-parse", "--git-path", "hooks"]));
    let hooks = String::from_utf8(hooks.context("this is not a git repository")?)?;
    let path = root.join(hooks.trim_end_matches('\n')).join("post-commit");
    let aside = path.with_extension("before-cuer");
    let call_other = format!("{CALL_OTHER} {MARK}\n");

    let existing = copy(&path, &path);
    let mode = existing.mode.unwrap_or(EXECUTABLE);
    let script = shell_script(existing.contents.unwrap_or(SHEBANG.into()), mode);
    let write = |text: String, mode| Wanted {
        mode: Some(mode),
        ..Wanted::text(path.clone(), Some(text))
    };
    Ok(match (script, line) {
        (Some(script), Some(line)) => {
            let call_other = if aside.exists() { &call_other } else { "" };
            // First, since the script may end in `exit` or `exec`.
            let lines = format!("\n{line}{call_other}");
            vec![write(script.replacen('\n', &lines, 1), mode)]
        }
        (None, Some(line)) => vec![
            copy(&path, &aside),
            write(format!("{SHEBANG}{line}{call_other}"), EXECUTABLE),
        ],
        (Some(script), None) if script == SHEBANG => {
            vec![copy(&aside, &path), Wanted::text(aside, None)]
        }
        (Some(script), None) => vec![write(script, mode)],
        (None, None) => Vec::new(),
    })
}

/// Has `to` be as `from` is now, or not exist if that does not.
fn copy(from: &Path, to: &Path) -> Wanted {
    Wanted {
        path: to.to_owned(),
        contents: fs::read(from).ok(),
        mode: from.metadata().ok().map(|stat| stat.permissions().mode()),
    }
}

/// Its text without cuer's lines, if it is a shell script that git would run.
fn shell_script(contents: Vec<u8>, mode: u32) -> Option<String> {
    let text = without_ours(&String::from_utf8(contents).ok()?);
    let (first_line, _) = text.split_once('\n')?;
    let mut words = first_line.strip_prefix("#!")?.trim_end().split(['/', ' ']);
    let is_shell = words.any(|word| SHELLS.contains(&word));
    (is_shell && mode & OWNER_MAY_RUN != 0).then_some(text)
}
