//! Asking through an account's agent or command.

use std::path::Path;

use anyhow::{Result, bail};

use super::{AskOutcome, Asker, Completion, Prompt};
use crate::accounts::{Assignment, Worker};
use crate::agents::Purpose;
use crate::error::Failure;
use crate::jobs::Job;
use crate::platform::{Ending, SignalCatcher};
use crate::watchdog::{Threshold, Verdict};

pub fn ask(
    worker: &Worker,
    prompt: &Prompt,
    directory: &Path,
    asker: &Asker,
    job: &mut Job,
) -> Result<AskOutcome> {
    // While this lives, an interruption ends the agent before it ends cuer.
    let _catcher = SignalCatcher::new(|| ())?;
    let assignment = Assignment {
        purpose: Purpose::Answer,
        directory,
        prompt: prompt.to_string(),
        variables: &[],
    };
    let run = job.run_agent(worker, assignment, &mut |_| (), &mut || true)?;
    (asker.on_call)(&run.ending.to_string(), job.spend()?.tokens)?;
    if run.report.finished && !run.is_metered && worker.account.budget().limits_spend() {
        asker.watchdog.machine.env.warnings.warn(format_args!(
            "nothing showed what this call cost, so it does not count against the caps of \
             account `{}`",
            worker.account.name
        ));
    }
    if let Ending::Stopped(verdict) = run.ending {
        return match &verdict {
            Verdict::Over(breach) if breach.threshold == Threshold::Timeout => {
                Ok(AskOutcome::TimedOut)
            }
            Verdict::Over(_) => bail!(Failure::refused(verdict)),
            _ => bail!(Failure::new(verdict)),
        };
    }
    Ok(match run.report.error {
        Some(error) => AskOutcome::Failed(error),
        None => AskOutcome::Completed(Completion {
            text: run.report.answer,
            is_cut_off: false,
            refusal: None,
        }),
    })
}
