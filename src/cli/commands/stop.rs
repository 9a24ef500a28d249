use anyhow::{Result, bail};

use crate::cli::output::{Format, views};
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::events::{EventKind, EventRecord};
use crate::watchdog::Watchdog;

/// Stop a session now
///
/// As with `watch`, nothing is signalled without proof that the process is the session's own; the
/// exit code is then 5.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer stop claude:3f2a --dry-run")]
pub struct Args {
    /// The session's key as `scan` prints it, or a unique beginning of that or of its id
    key: String,
    /// Show what would happen
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let watchdog = Watchdog::current(app.machine_for_guard()?)?;
    let session = watchdog.find(&args.key)?;
    let events = watchdog.stop(&session, args.dry_run)?;
    let events = EventRecord::all(events, watchdog.machine)?;
    out.each(&events, views::event)?;
    match events
        .iter()
        .find(|event| event.kind == EventKind::SessionStopRefused)
    {
        None => Ok(()),
        // A person has just read the reason.
        Some(_) if out.format == Format::Table => bail!(Failure::refused("it was not stopped")),
        Some(refusal) => bail!(Failure::refused(&refusal.message)),
    }
}
