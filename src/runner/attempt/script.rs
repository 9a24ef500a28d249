//! Running the user's own commands: the setup, and the checks.

use std::path::Path;

use super::{ActiveAttempt, EarlyEnd, StepResult};
use crate::jobs::Script;
use crate::platform::{self, Ending};
use crate::queue::Outcome;
use crate::text::{Tail, beginning};
use crate::watchdog::Verdict;

/// How much of the end of a command's output is stored, and shown to the next attempt.
const OUTPUT_BYTES: usize = 8000;
/// How much of a command is quoted when it fails.
const COMMAND_BYTES: usize = 200;

/// What one of the user's commands is for.
#[derive(Clone, Copy, PartialEq)]
enum ScriptKind {
    Setup,
    Check,
}

impl ScriptKind {
    fn name(self) -> &'static str {
        match self {
            Self::Setup => "setup",
            Self::Check => "check",
        }
    }

    fn failure(self) -> Outcome {
        match self {
            Self::Setup => Outcome::SetupFailed,
            Self::Check => Outcome::CheckFailed,
        }
    }
}

impl ActiveAttempt<'_> {
    /// Runs the setup, if there is one.
    pub(super) fn run_setup(&mut self, directory: &Path) -> StepResult<()> {
        let setup = &self.input.settings.setup;
        if setup.is_empty() {
            return Ok(());
        }
        self.run_script(ScriptKind::Setup, setup, directory)
    }

    /// Runs the checks until one fails. The attempt is verified if there are some and all pass.
    pub(super) fn run_checks(&mut self, directory: &Path) -> StepResult<()> {
        self.attempt.verified = false;
        for check in self.checks.clone() {
            self.run_script(ScriptKind::Check, check, directory)?;
        }
        self.attempt.verified = !self.checks.is_empty();
        Ok(())
    }

    fn run_script(&mut self, kind: ScriptKind, script: &str, directory: &Path) -> StepResult<()> {
        let name = kind.name();
        let mut command = platform::shell(script);
        platform::work_in(&mut command, directory).envs(self.variables.iter().cloned());
        self.log.write(&format!("\n--- {name}: {script}\n"));
        let mut output = Tail::new(OUTPUT_BYTES);
        let ending = self.job.run_script(Script {
            command,
            timeout: self.input.settings.check_timeout.value(),
            on_line: &mut |line| {
                let line = self.input.worker.redact(line);
                self.log.write(&line);
                output.push(&line);
            },
            is_wanted: &mut || self.queue.is_still_wanted(&self.attempt),
        })?;

        let passed = match ending {
            Ending::Exited(status) => status.success(),
            Ending::Stopped(Verdict::TimedOut(_)) => false,
            Ending::Stopped(verdict) => return Err(EarlyEnd::stopped(verdict)),
        };
        if !passed || kind == ScriptKind::Check {
            self.attempt.check_output = Some(output.text().into_owned());
        }
        if !passed {
            let script = beginning(script, COMMAND_BYTES);
            let reason = format!("the {name} failed: `{script}` {ending}");
            return Err(EarlyEnd::failed(kind.failure(), reason));
        }
        self.require_task_budget()
    }
}
