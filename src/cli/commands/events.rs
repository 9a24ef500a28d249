use std::time::Duration;

use anyhow::Result;

use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::events::JournalCursor;
use crate::platform::{SignalCatcher, shutting_down};
use crate::units::When;

/// Stream the watchdog's ledger, with this workspace's events
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer events --since 1d --follow")]
pub struct Args {
    /// Only those since then
    #[arg(long, value_name = "WHEN")]
    since: Option<When>,
    /// Go on printing new ones
    #[arg(long, short)]
    follow: bool,
}

const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let since = When::or_ever(args.since)?;
    let machine = app.machine()?;
    let workspace = app.workspace_if_any()?;
    let mut cursor = JournalCursor::default();
    let _catcher = if args.follow {
        Some(SignalCatcher::new(|| ())?)
    } else {
        None
    };
    loop {
        out.each(&cursor.next(machine, workspace, since, None)?, views::event)?;
        if !args.follow || shutting_down() {
            return Ok(());
        }
        out.flush()?;
        std::thread::sleep(POLL_INTERVAL);
    }
}
