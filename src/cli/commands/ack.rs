use anyhow::Result;

use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::events::EventRecord;
use crate::units::Period;
use crate::watchdog::Watchdog;

/// Let a session run on for a while
///
/// It is not stopped until the ack ends, but is still warned about as it grows.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cuer ack claude:3f2a --extend 30m --reason 'a large refactoring'"
)]
pub struct Args {
    /// The session's key as `scan` prints it, or a unique beginning of that or of its id
    #[arg(required_unless_present = "all")]
    key: Option<String>,
    /// Every recent session that is over a line
    #[arg(long, conflicts_with = "key")]
    all: bool,
    /// For how long from now, up to a day; 0 ends an ack
    #[arg(long, value_name = "DURATION", default_value_t = Watchdog::USUAL_ACK)]
    extend: Period,
    /// Why, for the ledger
    #[arg(long)]
    reason: Option<String>,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let watchdog = Watchdog::open(app.machine_for_guard()?)?;
    let keys = match args.key {
        Some(key) => vec![watchdog.find(&key)?.key],
        None => watchdog.over_a_threshold()?,
    };
    let events = watchdog.ack(&keys, args.extend, args.reason.as_deref())?;
    out.each(&EventRecord::all(events, watchdog.machine)?, views::event)
}
