//! Driving an agent with nobody watching. Exit codes mislead, so each is judged by its structured output.

use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{Logged, Payment, Scratch, Tokens};
use crate::store::{Env, named_enum};
use crate::units::Time;

/// How to start one agent for a job, and read what it prints.
pub struct Headless {
    pub payment: Payment,
    /// Whether it takes the session id of the brief. If not, it names its own in its output.
    pub takes_session: bool,
    /// The prompt goes on stdin.
    pub configure: fn(&mut Command, &LaunchOptions) -> Result<()>,
    /// Takes in one line of its output.
    pub on_line: fn(&mut AgentReport, &Value),
    /// The HTTP status that an exit code stands for.
    pub status_of_exit: fn(i32) -> Option<u64>,
}

named_enum! {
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
    pub session: &'a str,
    pub model: Option<&'a str>,
    pub purpose: Purpose<'a>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// Answer, with no tools.
    Answer,
    Work {
        access: Access,
        checks: &'a [&'a str],
    },
}

/// What an agent said of its own run.
#[derive(Default)]
pub struct AgentReport {
    pub session: Option<String>,
    pub answer: String,
    /// It ended its turn of its own accord.
    pub finished: bool,
    pub error: Option<String>,
    /// The error is only what it printed on its way out.
    pub is_unexplained: bool,
    /// The HTTP status behind the error.
    pub status: Option<u64>,
    pub limit_resets: Option<Time>,
    /// The tools that it was not allowed to use.
    pub denied: Vec<String>,
    /// What its output has said so far of its own spend. It is counted only if no log shows the requests.
    pub usage: Vec<ReportedUsage>,
}

/// One request as an agent's output describes it, or several that it gives only a sum for.
pub struct ReportedUsage {
    pub model: Option<String>,
    pub tokens: Tokens,
    /// Tells a request that the output repeats from a new one. A sum has none.
    id: Option<String>,
}

impl ReportedUsage {
    pub fn new(model: Option<String>, tokens: Tokens) -> Self {
        Self {
            model,
            tokens,
            id: None,
        }
    }
}

impl AgentReport {
    /// Notes one request. If its id has been seen, this replaces what was said of it before.
    pub(super) fn note_request(
        &mut self,
        id: Option<String>,
        model: Option<String>,
        tokens: Tokens,
    ) {
        // A request that failed is reported with no tokens, and was not billed.
        if tokens.total() == 0 {
            return;
        }
        let request = ReportedUsage { model, tokens, id };
        let earlier = self
            .usage
            .iter_mut()
            .rfind(|known| known.id.is_some() && known.id == request.id);
        match earlier {
            Some(earlier) => *earlier = request,
            None => self.usage.push(request),
        }
    }

    /// Makes the usage add up to the run's totals so far, which the agent gives for each model.
    pub(super) fn note_totals(&mut self, totals: Vec<(Option<String>, Tokens)>) {
        // An agent that fails may report zeros, whatever it had spent.
        if totals.iter().all(|(_, total)| total.total() == 0) {
            return;
        }
        // A request under another name than its total's, as from a gateway, would be counted twice.
        self.usage
            .retain(|request| totals.iter().any(|(model, _)| *model == request.model));
        for (model, total) in totals {
            let requests = self.usage.iter().filter(|request| request.model == model);
            let seen = requests.fold(Tokens::default(), |sum, request| sum.plus(request.tokens));
            let missing = total.minus(seen);
            match self
                .usage
                .iter_mut()
                .rfind(|request| request.model == model)
            {
                // Output without a prompt is not another request.
                Some(last) if missing.context() == 0 => last.tokens = last.tokens.plus(missing),
                _ => self.note_request(None, model, missing),
            }
        }
    }
}

impl LaunchOptions<'_> {
    pub(super) fn model_flag(&self) -> impl Iterator<Item = &str> {
        self.model.into_iter().flat_map(|model| ["--model", model])
    }
}

/// The simple commands in the checks. Agents match permissions against each part of `a && b` separately.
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

pub(super) fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// A count of tokens, or zero if the value is not a believable one.
pub fn token_count(value: &Value) -> u64 {
    Logged::deserialize(value).unwrap_or_default().0
}

#[cfg(test)]
impl Headless {
    /// The usage that it takes from this output: each entry's model, and its counts in the store's order.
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
