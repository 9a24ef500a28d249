//! `install cron`: one line in the user's crontab.

use std::io::{Seek, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Action, Installed, Invocation, MARK, without_ours};
use crate::platform::{self, ProcessTable, output_of};
use crate::store::Env;

/// What stands for a path in records about it.
pub const TABLE: &str = "crontab";
const DAEMONS: [&str; 4] = ["cron", "crond", "fcron", "dcron"];

fn command(env: &Env) -> Result<String> {
    Ok(Invocation::for_timer(env)?.shell("watch --once --format table"))
}

pub fn line(env: &Env) -> Result<String> {
    // To cron, a bare percent sign is a line break.
    Ok(format!(
        "* * * * * {} {MARK}\n",
        command(env)?.replace('%', r"\%")
    ))
}

/// Checks that cron is running, and runs the line's command as it would, in a bare environment.
pub fn try_out(env: &Env) -> Result<()> {
    let is_running = ProcessTable::read()
        .all()
        .any(|process| DAEMONS.iter().any(|daemon| process.runs(daemon)));
    ensure!(
        is_running,
        "the line is in your crontab, but the cron service is not running"
    );
    output_of(
        platform::shell(&command(env)?)
            .env_clear()
            .env("PATH", "/usr/bin:/bin"),
    )?;
    Ok(())
}

/// Puts the line in the crontab or, given none, takes it out.
pub fn set(line: Option<&str>) -> Result<Installed> {
    let before = read()?;
    let mut after = without_ours(&before);
    if let Some(line) = line {
        after.extend([
            if after.is_empty() || after.ends_with('\n') {
                ""
            } else {
                "\n"
            },
            line,
        ]);
    }
    let installed = |action| {
        Ok(Installed {
            path: TABLE.into(),
            action,
        })
    };
    if after == before || line.is_some_and(|line| before.contains(line)) {
        return installed(Action::Unchanged);
    }
    let mut table = tempfile::tempfile()?;
    table
        .write_all(after.as_bytes())
        .and_then(|()| table.rewind())?;
    output_of(Command::new("crontab").arg("-").stdin(table))?;
    installed(if line.is_some() {
        Action::Written
    } else {
        Action::Removed
    })
}

pub fn is_installed() -> bool {
    read().is_ok_and(|table| table.contains(MARK))
}

/// A table that cannot be read must not be taken for an empty one, and overwritten.
fn read() -> Result<String> {
    let output = Command::new("crontab")
        .arg("-l")
        .env("LC_ALL", "C")
        .output()
        .context("cannot run crontab; is cron installed?")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success() || complaint.contains("no crontab"),
        "cannot read your crontab: {}",
        complaint.trim()
    );
    String::from_utf8(output.stdout).context("your crontab is not UTF-8")
}
