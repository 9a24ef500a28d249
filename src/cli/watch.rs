use anyhow::Result;

use super::flags::{Lines, Notifications};
use super::{App, Output, views};
use crate::meter::{Follower, Reach};
use crate::process::{Catcher, shutting_down};
use crate::store::config::{Layer, Mode};
use crate::text::warn;
use crate::units::Period;
use crate::watchdog::Watchdog;

/// Warn about runaway agents and, in enforce mode, stop them
///
/// Only a session that is still working is stopped, after the grace period, and only through a process proven to be
/// its own. All state is in the store, so `--once` from cron or a timer does the same job as staying in the foreground.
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
    lines: Lines,
    #[command(flatten)]
    notifications: Notifications,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let mut watchdog =
        Watchdog::with_flags(app.machine()?, Layer::of_flags(&args.lines)?.and(&args.notifications)?)?;
    if args.once {
        watchdog.meter.refresh(&Reach::Urgent)?;
        return out.each(&watchdog.pass()?.events, views::event);
    }
    if watchdog.settings.mode == Mode::Enforce {
        super::config::name_missing_hooks(app);
    }
    let (mut follower, mut wait) = (Follower::new(args.interval.0), args.interval.0);
    let _catcher = Catcher::new(follower.waker())?;
    while !shutting_down() {
        // A guard that quits over a full disk, or a half-edited file, guards nothing.
        let followed = follower.follow(&watchdog.meter, wait);
        let reloaded = watchdog.reload();
        let pass = watchdog.pass();
        wait = pass.as_ref().map_or(args.interval.0, |pass| pass.next);
        [followed.err().as_ref(), reloaded.err().as_ref(), pass.as_ref().err()]
            .into_iter()
            .flatten()
            .for_each(|error| warn(format_args!("{error:#}")));
        out.each(&pass.map(|pass| pass.events).unwrap_or_default(), views::event)?;
        out.flush()?;
    }
    Ok(())
}
