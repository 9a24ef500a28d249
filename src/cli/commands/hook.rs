use std::io::Read;
use std::time::Duration;

use anyhow::Result;

use crate::agents;
use crate::cli::{App, Output};
use crate::store::{Env, Machine};
use crate::text::warn;
use crate::watchdog::{HookCall, Watchdog};

/// Answer an agent that asks before a tool call or a prompt; `install guard` sets this up
///
/// In enforce mode, a session that is over a kill line is halted and told how to go on. Whatever goes wrong in cuer,
/// the exit code is 0 and the agent is not held up.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer install hook claude")]
pub struct Args {
    /// The agent that asks [default: the one whose event the input names]
    agent: Option<String>,
}

/// How long an agent is kept waiting for an answer.
const PATIENCE: Duration = Duration::from_secs(3);
/// How much longer it is kept, while the user is told that it got none.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let (answered, has_answered) = std::sync::mpsc::channel::<()>();
    let env = app.env.clone();
    std::thread::spawn(move || {
        std::thread::sleep(PATIENCE);
        if has_answered.try_recv().is_err() {
            std::thread::spawn(move || report(&env, "it had no answer within three seconds"));
            std::thread::sleep(LAST_WORDS);
        }
        std::process::exit(0);
    });
    let mut answer = || {
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input)?;
        if input.trim_ascii() == HookCall::PROBE.as_bytes() {
            return out.raw(HookCall::PROBE);
        }
        let call = HookCall::parse(&input, args.agent.as_deref().and_then(agents::named))?;
        let watchdog = Watchdog::open(app.machine_for_guard()?)?;
        if let Some(halt) = watchdog.answer_hook(&call)? {
            out.raw(&format!("{halt}\n"))?;
            out.flush()?;
        }
        // Dropping the watchdog waits for its notifications, which is no failure to answer.
        let _ = answered.send(());
        anyhow::Ok(())
    };
    if let Err(error) = answer() {
        let _ = answered.send(());
        report(&app.env, &format!("{error:#}"));
    }
    Ok(())
}

/// An agent shows nobody its hook's stderr, so this is an alert too.
fn report(env: &Env, cause: &str) {
    let message = format!("cuer let the tool call through: {cause}");
    warn(&message);
    let Ok(machine) = Machine::open_for_guard(env) else {
        return;
    };
    if let Ok(watchdog) = Watchdog::open(&machine) {
        watchdog.report_failure("hook", message);
    }
}
