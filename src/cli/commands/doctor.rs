use anyhow::{Result, bail};

use crate::cli::{App, Output};
use crate::error::Failure;
use crate::overview::{Health, doctor};
use crate::text::plural;

/// Check the stores, the configuration, the logs, the keychain, notifications, hooks and the timer
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer doctor")]
pub struct Args {}

pub fn run(_: Args, app: &App, out: &mut Output) -> Result<()> {
    let checks = doctor(&app.env, &app.cwd()?);
    out.each(&checks, |check| {
        let fix = check.fix.as_ref().map(|fix| format!("\n      fix: {fix}"));
        format!(
            "{:4}  {}: {}{}",
            check.status,
            check.name,
            check.detail,
            fix.unwrap_or_default()
        )
    })?;
    match checks
        .iter()
        .filter(|check| check.status == Health::Fail)
        .count()
    {
        0 => Ok(()),
        failed => bail!(Failure::new(format!("{} failed", plural(failed, "check")))),
    }
}
