use std::io::{IsTerminal, stdin};

use anyhow::Result;

use crate::cli::terminal::{Size, dashboard, frame};
use crate::cli::{App, Output};
use crate::overview::DashboardData;
use crate::watchdog::Watchdog;

/// Watch every agent's spend, the plan and the alerts, full screen
///
/// Up and down, or j and k, pick a session; a lets it run on for 30 minutes; s stops it, after
/// showing the evidence and asking; q quits. It stops nothing by itself: that is the job of
/// `watch`. It prints no records: `status` does.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cuer dashboard\n  cuer dashboard --once")]
pub struct Args {
    /// Print one frame, as happens in a pipe
    #[arg(long)]
    once: bool,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let watchdog = Watchdog::open(app.machine_for_guard()?)?;
    let workspace = app.workspace_if_any()?;
    let data = DashboardData::read(&watchdog, workspace)?;
    if args.once || !out.is_terminal || !stdin().is_terminal() {
        let lines = frame::once(&data, Size::of_stdout().width);
        return out.styled(&(lines.join("\n") + "\n"));
    }
    dashboard::run(watchdog, workspace, data)
}
