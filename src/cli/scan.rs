use std::time::Duration;

use anyhow::Result;

use super::flags::Lines;
use super::{App, Output, views};
use crate::meter::Reach;
use crate::process::Table;
use crate::store::config::Layer;
use crate::units::Time;
use crate::watchdog::{Activity, Watchdog};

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
    state: Option<State>,
    #[command(flatten)]
    lines: Lines,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum State {
    /// Over a line, or not metered
    Attention,
    Working,
    Idle,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let watchdog = Watchdog::with_flags(app.machine()?, Layer::of_flags(&args.lines)?)?;
    let (reach, since) = if args.all {
        (Reach::All, Time::MIN)
    } else {
        (Reach::Recent, Time::now() - Duration::from_hours(24))
    };
    watchdog.meter.refresh(&reach)?;
    let mut sessions = watchdog.scan(since, Some(&Table::read()))?;
    sessions.retain(|session| match args.state {
        Some(State::Attention) => session.needs_attention(),
        Some(State::Working) => session.activity == Activity::Working,
        Some(State::Idle) => session.activity == Activity::Idle,
        None => true,
    });
    out.list(
        &sessions,
        |sessions| if sessions.is_empty() { "No sessions.".into() } else { views::sessions(sessions) },
    )
}
