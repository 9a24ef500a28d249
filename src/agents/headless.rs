//! Driving an agent with nobody watching.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::{AgentReport, Payment, Scratch};
use crate::store::{Env, named_enum};

/// The system prompt for [`Purpose::Answer`], in place of an agent's long one about coding.
pub(super) const ANSWER_IN_JSON: &str = "Answer with one JSON object.";

/// How to start one agent for a job, and read what it prints. Exit codes mislead, so a run is
/// judged by its structured output.
pub struct Headless {
    pub payment: Payment,
    /// Whether it takes the session id that it is given. If not, its output names its own.
    pub takes_session: bool,
    /// Adds its arguments and variables. The prompt goes on stdin.
    pub configure: fn(&mut Command, &LaunchOptions) -> Result<()>,
    /// Takes in one line of its output.
    pub on_line: fn(&mut AgentReport, &Value),
    /// The HTTP status that an exit code stands for.
    pub status_of_exit: fn(i32) -> Option<u64>,
}

named_enum! {
    /// What an agent may do while it works on a task.
    pub enum Access {
        /// Edit its worktree and run the check, as narrowly as the agent allows
        Edit = "edit",
        /// Also run any command
        Shell = "shell",
        /// Also leave the agent's own sandbox and permissions off
        Full = "full",
    }
}

/// What an agent's command line is made from.
pub struct LaunchOptions<'a> {
    pub env: &'a Env,
    pub scratch: &'a Scratch,
    /// The id for its session, if it takes one.
    pub session: &'a str,
    pub model: Option<&'a str>,
    pub purpose: Purpose<'a>,
}

/// What an agent is started for, which decides the tools that it gets.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// Answer, with no tools.
    Answer,
    /// Work on a task.
    Work {
        access: Access,
        /// The commands that it may run, whatever its access.
        checks: &'a [&'a str],
    },
}

impl Purpose<'_> {
    pub(super) fn has_full_access(self) -> bool {
        matches!(self, Self::Work { access, .. } if access == Access::Full)
    }
}

impl LaunchOptions<'_> {
    /// Every agent takes its model in the same way.
    pub(super) fn add_model_flag(&self, command: &mut Command) {
        if let Some(model) = self.model {
            command.args(["--model", model]);
        }
    }
}

/// The simple commands in the checks. Agents match permissions against each part of `a && b`.
pub(super) fn simple_commands<'a>(checks: &'a [&'a str]) -> impl Iterator<Item = &'a str> {
    let parts = checks
        .iter()
        .flat_map(|check| check.split("&&"))
        .flat_map(|part| part.split(['|', ';', '\n']));
    // Rules have no way to quote these.
    parts
        .map(str::trim)
        .filter(|part| !part.is_empty() && !part.contains(['(', ')', ',']))
}

#[cfg(test)]
impl Headless {
    /// The usage that it takes from this output: each model, with counts in the store's order.
    pub(super) fn usage_in(&self, output: &str) -> Vec<(Option<String>, [u64; 6])> {
        let mut report = AgentReport::default();
        for line in output.lines() {
            (self.on_line)(&mut report, &serde_json::from_str(line).unwrap());
        }
        report
            .usage
            .into_iter()
            .map(|request| (request.model, request.tokens.counts()))
            .collect()
    }
}
