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

pub fn line(root: &Path, env: &Env) -> Result<String> {
    // Git runs hooks at the top of the checkout.
    let place = format!("./{}", Git::at(root).text(["rev-parse", "--show-prefix"])?);
    let command = Invocation::new(env, &[])?.shell(&format!(
        "-C {} update-task --commit HEAD --format table",
        shell_quote(&place)
    ));
    Ok(format!("{command} || true {MARK}\n"))
}

/// A shell script gets the line. Any other hook is moved aside, and called after it.
pub fn wanted(root: &Path, line: Option<&str>) -> Result<Vec<Wanted>> {
    let hooks = output_of(&mut Git::at(root).command(["rev-parse", "--git-path", "hooks"]))
        .context("this is not a git repository")?;
    let path = root
        .join(String::from_utf8(hooks)?.trim_end_matches('\n'))
        .join("post-commit");
    let aside = path.with_extension("before-cuer");
    let read = |path: &Path| {
        Some((
            fs::read(path).ok()?,
            path.metadata().ok()?.permissions().mode(),
        ))
    };
    let put = |path: &Path, file: Option<(Vec<u8>, u32)>| {
        let (contents, mode) = file.unzip();
        Wanted {
            path: path.to_owned(),
            contents,
            mode,
        }
    };
    let (existing, mode) = read(&path).unwrap_or((SHEBANG.into(), 0o755));
    let script = String::from_utf8(existing)
        .ok()
        .map(|text| without_ours(&text))
        .filter(|text| {
            let mut interpreter = text.lines().next().unwrap_or_default().split(['/', ' ']);
            mode & 0o100 != 0
                && text.contains('\n')
                && text.starts_with("#!")
                && interpreter.any(|word| ["sh", "bash", "dash", "zsh"].contains(&word))
        });
    let chain = format!("[ ! -x \"$0.before-cuer\" ] || \"$0.before-cuer\" \"$@\" {MARK}\n");
    Ok(match (script, line) {
        (Some(script), Some(line)) => {
            // First, since the script may end in `exit` or `exec`.
            let lines = format!("\n{line}{}", if aside.exists() { &chain } else { "" });
            vec![put(
                &path,
                Some((script.replacen('\n', &lines, 1).into(), mode)),
            )]
        }
        (None, Some(line)) => vec![
            put(&aside, read(&path)),
            put(
                &path,
                Some((format!("{SHEBANG}{line}{chain}").into(), 0o755)),
            ),
        ],
        (Some(script), None) if script == SHEBANG => {
            vec![put(&path, read(&aside)), put(&aside, None)]
        }
        (Some(script), None) => vec![put(&path, Some((script.into(), mode)))],
        (None, None) => Vec::new(),
    })
}
