use anyhow::Result;

use super::flags::Lines;
use super::{App, Output, views};
use crate::store::config::Layer;
use crate::watchdog::{Standing, Watchdog};

/// Show each recent session: its turn, its alert, and its process
///
/// This changes nothing: it neither warns nor stops. A process is shown only with the evidence that it is the session's.
#[derive(clap::Args)]
#[command(visible_alias = "runs", after_help = "Example:\n  cuer scan --state attention")]
pub struct Args {
    /// Every session, not only the last day's
    #[arg(long)]
    all: bool,
    /// Only those in this state
    #[arg(long)]
    state: Option<Standing>,
    #[command(flatten)]
    lines: Lines,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let watchdog = Watchdog::with_flags(app.machine_for_guard()?, Layer::of_flags(&args.lines)?)?;
    let sessions = watchdog.survey(args.all, args.state)?;
    out.list(
        &sessions,
        |sessions| if sessions.is_empty() { "No sessions.".into() } else { views::sessions(sessions) },
    )
}
