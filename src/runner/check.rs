//! Running the user's own commands: the setup, and the checks.

use std::path::Path;

use anyhow::Result;

use super::attempt::{Setback, Work};
use crate::jobs::Script;
use crate::platform::{self, Ending};
use crate::queue::Outcome;
use crate::text::{Tail, beginning};
use crate::watchdog::Verdict;

/// As much as the next attempt is shown.
const OUTPUT_BYTES: usize = 8000;

impl Work<'_> {
    pub(super) fn set_up(&mut self, directory: &Path) -> Result<()> {
        let settings = self.order.settings;
        if settings.setup.is_empty() {
            Ok(())
        } else {
            self.run_own(&settings.setup, directory, "setup", Outcome::SetupFailed)
        }
    }

    pub(super) fn check(&mut self, directory: &Path) -> Result<()> {
        self.attempt.verified = false;
        for check in self.checks.clone() {
            self.run_own(check, directory, "check", Outcome::CheckFailed)?;
        }
        self.attempt.verified = !self.checks.is_empty();
        Ok(())
    }

    fn run_own(
        &mut self,
        script: &str,
        directory: &Path,
        what: &str,
        failure: Outcome,
    ) -> Result<()> {
        let mut command = platform::shell(script);
        platform::work_in(&mut command, directory).envs(self.variables.iter().cloned());
        self.log.write(&format!("\n--- {what}: {script}\n"));
        let mut output = Tail::new(OUTPUT_BYTES);
        let ending = self.job.run_script(Script {
            command,
            timeout: self.order.settings.check_timeout.value(),
            on_line: &mut |line| {
                let line = self.order.worker.redact(line);
                self.log.write(&line);
                output.push(&line);
            },
            is_wanted: &mut || self.queue.is_still_wanted(&self.attempt),
        })?;
        let passed = match ending {
            Ending::Exited(status) => status.success(),
            Ending::Stopped(Verdict::TimedOut(_)) => false,
            Ending::Stopped(verdict) => return Err(Setback::stopped(verdict)),
        };
        if !passed || failure == Outcome::CheckFailed {
            self.attempt.check_output = Some(output.text().into_owned());
        }
        if !passed {
            return Err(Setback::of(
                failure,
                format!("the {what} failed: `{}` {ending}", beginning(script, 200)),
            ));
        }
        self.require_own_budget()
    }
}
