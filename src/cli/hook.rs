use std::io::Read;
use std::time::Duration;

use anyhow::Result;

use super::{App, Output};
use crate::text::warn;
use crate::watchdog::Watchdog;

/// Answer an agent that asks before a tool call; `install hook` sets this up
///
/// In enforce mode, a session that is over a kill line is halted and told how to go on. Whatever goes wrong in cuer,
/// the exit code is 0 and the agent is not held up.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer install hook claude")]
pub struct Args {
    /// The agent that asks; its input already says which
    agent: Option<String>,
}

const PATIENCE: Duration = Duration::from_secs(3);

pub fn run(_: Args, app: &App, out: &mut Output) -> Result<()> {
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE);
        std::process::exit(0);
    });
    let mut answer = || {
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input)?;
        let watchdog = Watchdog::open(app.machine()?)?;
        watchdog
            .answer_hook(&input)?
            .map_or(Ok(()), |halt| out.raw(&format!("{halt}\n")).and_then(|()| out.flush()))
    };
    answer().or_else(|error| {
        warn(format_args!("cuer let the tool call through: {error:#}"));
        Ok(())
    })
}
