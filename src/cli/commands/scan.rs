use anyhow::Result;

use crate::cli::flags::PolicyFlags;
use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::settings::Layer;
use crate::watchdog::{StatusFilter, Watchdog};

/// Show each recent session: its turn, its alert, and its process
///
/// This changes nothing: it neither warns nor stops. A process is shown only with the evidence that
/// it is the session's.
#[derive(clap::Args)]
#[command(
    visible_alias = "runs",
    after_help = "Example:\n  cuer scan --state attention"
)]
pub struct Args {
    /// Every session, not only the last day's
    #[arg(long)]
    all: bool,
    /// Only those in this state
    #[arg(long)]
    state: Option<StatusFilter>,
    #[command(flatten)]
    policy: PolicyFlags,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let flags = Layer::of_flags(&args.policy)?;
    let watchdog = Watchdog::with_flags(app.machine_for_guard()?, flags)?;
    let sessions = watchdog.scan(args.all, args.state)?;
    out.list(&sessions, |sessions| {
        if sessions.is_empty() {
            "No sessions.".into()
        } else {
            views::sessions(sessions)
        }
    })
}
