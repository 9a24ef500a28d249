use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use crate::agents;
use crate::cli::{App, Output};
use crate::store::{Env, Machine};
use crate::watchdog::{HookCall, Watchdog};

/// Answer an agent that asks before a tool call or a prompt; `install guard` sets this up
///
/// In enforce mode, a session that is over a kill line is halted and told how to go on. Whatever
/// goes wrong in cuer, the exit code is 0 and the agent is not held up.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer install hook claude")]
pub struct Args {
    /// The agent that asks [default: the one whose event the input names]
    agent: Option<String>,
}

/// How long an agent is kept waiting for an answer.
const TIME_TO_ANSWER: Duration = Duration::from_secs(3);
/// How much longer it is kept, while the user is told that it got none.
const TIME_TO_REPORT: Duration = Duration::from_secs(1);

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let is_settled = Arc::new(AtomicBool::new(false));
    exit_at_deadline(app.env.clone(), is_settled.clone());
    let outcome = answer(&args, app, out);
    // Dropping the watchdog waits for its notifications, which is no failure to answer.
    is_settled.store(true, Ordering::SeqCst);
    if let Err(error) = outcome {
        report_failure(&app.env, &format!("{error:#}"));
    }
    Ok(())
}

/// Returns the watchdog that answered, if one was needed, for the caller to drop.
fn answer<'a>(args: &Args, app: &'a App, out: &mut Output) -> Result<Option<Watchdog<'a>>> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    if input.trim_ascii() == HookCall::PROBE.as_bytes() {
        out.raw(HookCall::PROBE)?;
        return Ok(None);
    }
    let agent = args.agent.as_deref().and_then(agents::named);
    let call = HookCall::parse(&input, agent)?;
    let watchdog = Watchdog::open(app.machine_for_guard()?)?;
    if let Some(halt) = watchdog.answer_hook(&call)? {
        out.raw(&format!("{halt}\n"))?;
        out.flush()?;
    }
    Ok(Some(watchdog))
}

/// Ends the process in time, whatever the main thread is waiting for.
fn exit_at_deadline(env: Env, is_settled: Arc<AtomicBool>) {
    thread::spawn(move || {
        thread::sleep(TIME_TO_ANSWER);
        if !is_settled.load(Ordering::SeqCst) {
            // On a thread of its own, since the report may be held up by the same thing.
            thread::spawn(move || report_failure(&env, "it had no answer within three seconds"));
            thread::sleep(TIME_TO_REPORT);
        }
        std::process::exit(0);
    });
}

/// An agent shows nobody its hook's stderr, so this is an alert too.
fn report_failure(env: &Env, cause: &str) {
    let message = format!("cuer let the tool call through: {cause}");
    env.warnings.warn(&message);
    if let Ok(machine) = Machine::open_for_guard(env)
        && let Ok(watchdog) = Watchdog::open(&machine)
    {
        watchdog.report_failure("hook", message);
    }
}
