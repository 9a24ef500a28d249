//! Running the user's own commands: the setup, and the checks.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::attempt::{Setback, Work};
use crate::process::{self, Ending};
use crate::queue::Outcome;
use crate::text::{Tail, beginning};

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
        self.checks
            .clone()
            .iter()
            .try_for_each(|check| self.run_own(check, directory, "check", Outcome::CheckFailed))?;
        self.attempt.verified = !self.checks.is_empty();
        Ok(())
    }

    fn run_own(&mut self, script: &str, directory: &Path, what: &str, failure: Outcome) -> Result<()> {
        let mut command = process::shell(script);
        process::work_in(&mut command, directory).envs(self.variables.iter().cloned());
        self.log.write(&format!("\n--- {what}: {script}\n"));
        let (began, timeout, mut output) =
            (Instant::now(), self.order.settings.check_timeout.value(), Tail::new(OUTPUT_BYTES));
        let hear = |_, line: &[u8]| {
            let line = self.order.worker.redact(line);
            self.log.write(&line);
            output.push(&line);
        };
        let ending = self.ward.start(command, String::new())?.attend(hear, || {
            if process::shutting_down() || !self.queue.is_wanted(&self.attempt)? {
                return Err(Setback::interrupted());
            }
            Ok(timeout
                .filter(|timeout| began.elapsed() >= timeout.0)
                .map(|timeout| format!("timed out after {timeout}")))
        })?;
        let passed = matches!(ending, Ending::Exited(status) if status.success());
        if !passed || failure == Outcome::CheckFailed {
            self.attempt.check_output = Some(output.text().into_owned());
        }
        if passed {
            Ok(())
        } else {
            Err(Setback::of(failure, format!("the {what} failed: `{}` {ending}", beginning(script, 200))))
        }
    }
}
