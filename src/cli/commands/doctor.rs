use anyhow::{Result, bail};

use crate::cli::{App, Output};
use crate::error::Failure;
use crate::meter::Meter;
use crate::overview::{CheckRecord, CheckStatus, doctor};
use crate::text::plural;

/// Check the stores, the configuration, the logs, the keychain, notifications, hooks and the timer
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer doctor")]
pub struct Args {
    /// First work out the meter's sums and index again, from its stored requests
    #[arg(long)]
    rebuild: bool,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    if args.rebuild {
        Meter::open(app.machine()?)?.rebuild_sums()?;
    }
    let checks = doctor(&app.env, &app.cwd()?);
    out.each(&checks, view)?;
    let failed = checks
        .iter()
        .filter(|check| check.status == CheckStatus::Fail);
    match failed.count() {
        0 => Ok(()),
        count => bail!(Failure::new(format!("{} failed", plural(count, "check")))),
    }
}

fn view(check: &CheckRecord) -> String {
    let finding = format!("{:4}  {}: {}", check.status, check.name, check.detail);
    match &check.fix {
        Some(fix) => format!("{finding}\n      fix: {fix}"),
        None => finding,
    }
}
