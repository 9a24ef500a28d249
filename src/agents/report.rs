//! What an agent says of its own run, in its structured output.

use serde::Deserialize;
use serde_json::Value;

use super::{Logged, Tokens};
use crate::units::Time;

/// What an agent has said of its own run so far.
#[derive(Default)]
pub struct AgentReport {
    /// Its id for the session, if it chooses its own.
    pub session: Option<String>,
    /// Its latest message.
    pub answer: String,
    /// It ended its turn of its own accord.
    pub finished: bool,
    pub error: Option<String>,
    /// The error is only what it printed on its way out.
    pub is_unexplained: bool,
    /// The HTTP status behind the error.
    pub status: Option<u64>,
    /// When the usage limit that it has reached ends.
    pub limit_resets: Option<Time>,
    /// The tools that it was not allowed to use.
    pub denied: Vec<String>,
    /// Its spend. This is counted only if no log shows the requests.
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
        let mut known = self.usage.iter_mut();
        match known.rfind(|known| known.id.is_some() && known.id == request.id) {
            Some(earlier) => *earlier = request,
            None => self.usage.push(request),
        }
    }

    /// Makes the usage add up to the run's totals so far, which the agent gives for each model.
    pub(super) fn note_totals(&mut self, totals: Vec<ReportedUsage>) {
        // An agent that fails may report zeros, whatever it had spent.
        if totals.iter().all(|total| total.tokens.total() == 0) {
            return;
        }
        // A request under another name than its total's, as from a gateway, would be counted twice.
        let has_total = |model: &Option<String>| totals.iter().any(|total| total.model == *model);
        self.usage.retain(|request| has_total(&request.model));
        for ReportedUsage { model, tokens, .. } in totals {
            let requests = self.usage.iter().filter(|request| request.model == model);
            let seen = requests.fold(Tokens::default(), |sum, request| sum.plus(request.tokens));
            let missing = tokens.minus(seen);
            let mut requests = self.usage.iter_mut();
            match requests.rfind(|request| request.model == model) {
                // Output without a prompt is not another request.
                Some(last) if missing.context() == 0 => last.tokens = last.tokens.plus(missing),
                _ => self.note_request(None, model, missing),
            }
        }
    }

    /// Notes a tool that it was not allowed to use, if the output names it.
    pub(super) fn note_denial(&mut self, tool: Option<&str>) {
        if let Some(tool) = tool {
            self.denied.push(tool.to_owned());
        }
    }
}

/// A count of tokens, or zero if the value is not a believable one.
pub fn token_count(value: &Value) -> u64 {
    Logged::deserialize(value).unwrap_or_default().0
}
