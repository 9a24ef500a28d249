use anyhow::Result;

use crate::cli::flags::{NotificationFlags, PolicyFlags};
use crate::cli::output::{ReaderLeft, views};
use crate::cli::{App, Output, stderr};
use crate::events::{Event, EventRecord};
use crate::install::coverage;
use crate::platform::{SignalCatcher, shutting_down};
use crate::settings::{Layer, Mode};
use crate::units::Period;
use crate::watchdog::{Watchdog, Watcher};

/// Warn about runaway agents and, in enforce mode, stop them
///
/// Only a session that is still working is stopped, after the grace period, and only through a
/// process proven to be its own. All state is in the store, so `--once` from cron or a timer does
/// the same job as staying in the foreground.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cuer watch\n  cuer watch --once --mode enforce")]
pub struct Args {
    /// Look once, and print only what is new
    #[arg(long)]
    once: bool,
    /// How often to look for what file events have missed
    #[arg(long, value_name = "DURATION", default_value = "5s")]
    interval: Period,
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    notifications: NotificationFlags,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let flags = Layer::of_flags(&args.policy)?.and(&args.notifications)?;
    let mut watchdog = Watchdog::with_flags(app.machine_for_guard()?, flags)?;
    if args.once {
        let events = watchdog.watch_once()?;
        return print(events, &watchdog, out);
    }
    if watchdog.settings.mode == Mode::Enforce {
        // This process makes the passes, so only the hooks can be missing.
        for unguarded in coverage::lacking_hooks(&watchdog) {
            stderr::note(unguarded);
        }
    }
    let mut watcher = Watcher::new(args.interval.0);
    let _catcher = SignalCatcher::new(watcher.waker())?;
    while !shutting_down() {
        let events = watcher.next(&mut watchdog);
        match print(events, &watchdog, out) {
            Err(error) if error.is::<ReaderLeft>() => return Err(error),
            // The ledger has it all, and a full disk is no reason to stop guarding.
            Err(error) => app.env.warnings.warn(format_args!("{error:#}")),
            Ok(()) => {}
        }
    }
    Ok(())
}

fn print(events: Vec<Event>, watchdog: &Watchdog, out: &mut Output) -> Result<()> {
    out.each(&EventRecord::all(events, watchdog.machine)?, views::event)?;
    out.flush()
}
