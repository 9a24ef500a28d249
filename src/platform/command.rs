//! Setting up a command, and running a short one to its end.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::{Identity, Mark, Process};
use crate::text::one_line;

/// How often a helper command is asked whether it has ended.
const POLL: Duration = Duration::from_millis(2);

/// The command that runs a script with `sh`.
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

/// Some programs believe `PWD`, and under a git hook the `GIT_` variables would point any git at
/// the user's checkout.
pub fn work_in<'a>(command: &'a mut Command, directory: &Path) -> &'a mut Command {
    for name in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
        "GIT_PREFIX",
    ] {
        command.env_remove(name);
    }
    command.current_dir(directory).env("PWD", directory)
}

/// A failure names the program and its subcommand, and quotes its stderr.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().to_string_lossy().into_owned();
    let Output {
        status,
        stdout,
        stderr,
    } = command
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    let is_subcommand = |word: &&str| !word.starts_with('-') && !word.contains(['=', '/', '+']);
    let subcommand = command
        .get_args()
        .filter_map(OsStr::to_str)
        .find(is_subcommand)
        .unwrap_or_default();
    let said = one_line(&String::from_utf8_lossy(&stderr));
    ensure!(
        status.success(),
        "{} failed: {said}",
        format!("{program} {subcommand}").trim_end()
    );
    Ok(stdout)
}

/// Waits for one of the user's helper commands. What it leaves in the background is the user's
/// business.
pub fn await_briefly(child: &mut std::process::Child, timeout: Duration) -> Result<()> {
    let deadline = Instant::now() + timeout;
    while Instant::now() < deadline {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => bail!("it ended with {status}"),
            None => thread::sleep(POLL),
        }
    }
    Mark::random().stop(Identity::of(child.id()).as_ref(), &Process::is_multiplexer);
    child.try_wait()?;
    bail!("it was stopped after {} seconds", timeout.as_secs())
}
