//! The prompt from which an agent, or a person, can finish a task without asking.

use std::fmt::Display;

use anyhow::Result;

use super::{Attempt, Claimant, Outcome, Queue, Spec, Status, Task, Trigger, skills};
use crate::ids::TaskId;
use crate::store::Workspace;
use crate::text::{beginning, join, shell_quote};

const MOST_DEPENDENCIES: usize = 40;
const MOST_FAILURES: usize = 3;
/// Shared among the results of the dependencies.
const RESULT_BYTES: usize = 64_000;

const HOW_AN_AGENT_FINISHES: &str = "\
    Work in the current directory, and leave your changes there uncommitted: \
    cuer runs the checks and commits. Nobody can answer questions. \
    End with what you did and found; the tasks after this one will read it.";

impl Queue<'_> {
    pub(super) fn prompt(&self, task: &Task, claimant: &Claimant) -> Result<String> {
        let plan = self.body()?;
        let answers = plan
            .answers
            .iter()
            .map(|answer| format!("{} {}", answer.question, answer.answer));
        let notes = skills::matching(self.workspace, &task.spec, claimant.warnings);
        let checks = task.checks(claimant.project_check).into_iter();
        let sections = [
            ("The goal of the whole plan", plan.goal),
            ("What the user has answered", bullets(answers)),
            ("Assumptions", bullets(plan.assumptions)),
            ("What the tasks before it produced", self.results(task)?),
            ("Notes from this project", notes),
            ("The task", describe_spec(&task.spec)),
            ("What went wrong before", self.failures(task.id)?),
            ("Checks that must pass", paragraphs(checks.map(code_block))),
            ("When you finish", self.how_to_finish(task)),
        ];

        let mut prompt = format!(
            "# Task {}: {}\n\n\
             This is one task, of type {}, in a plan for the project {}. \
             Do this task and no other.\n",
            task.id,
            task.spec.title,
            task.spec.kind,
            Workspace::name(&self.workspace.root)
        );
        for (heading, body) in sections {
            if !body.is_empty() {
                prompt += &format!("\n## {heading}\n\n{body}\n");
            }
        }
        Ok(prompt)
    }

    /// What the task's dependencies have reported.
    fn results(&self, task: &Task) -> Result<String> {
        let count = task.depends_on.len().min(MOST_DEPENDENCIES);
        let (shown, left_out) = task.depends_on.split_at(count);
        let mut results = Vec::new();
        for &id in shown {
            results.push(self.result_of(id, RESULT_BYTES / count)?);
        }
        if !left_out.is_empty() {
            results.push(format!("And {} more.", left_out.len()));
        }
        Ok(paragraphs(results))
    }

    fn result_of(&self, id: TaskId, summary_bytes: usize) -> Result<String> {
        let spec = self.task(id)?.spec;
        let mut heading = format!("### {id}: {}", spec.title);
        let mut body = format!("Output: {}", spec.output);
        if let Some(artifact) = self.artifacts(Some(id), 1)?.pop() {
            if let Some(commit) = &artifact.commit {
                heading += &format!(" (commit {})", commit.short());
            }
            body += &format!("\n\n{}", beginning(&artifact.summary, summary_bytes));
        }
        Ok(paragraphs([heading, body]))
    }

    /// The latest attempts that the next can learn from, and why the user has reopened the task.
    fn failures(&self, id: TaskId) -> Result<String> {
        let mut failed = self.attempts(id)?;
        failed.retain(|attempt| attempt.outcome.is_some_and(is_instructive));
        let latest = &failed[failed.len().saturating_sub(MOST_FAILURES)..];
        let mut failures: Vec<_> = latest.iter().map(describe_failure).collect();
        for artifact in self.artifacts(Some(id), u32::MAX)?.iter().rev() {
            if artifact.previous_status == Status::Done || artifact.source == Trigger::Review {
                failures.push(format!("The user reopened it: {}", artifact.reason));
            }
        }
        Ok(paragraphs(failures))
    }

    fn how_to_finish(&self, task: &Task) -> String {
        if task.runner.is_some() {
            return HOW_AN_AGENT_FINISHES.to_owned();
        }
        let Task { id, plan, .. } = task;
        let update = format!(
            "cuer -C {} update-task --plan {plan} --task {id} --attempt {}",
            shell_quote(&self.workspace.root.to_string_lossy()),
            task.attempts
        );
        let commands = code_block(&format!(
            "{update} --status done --summary 'what you did and found'\n\
             {update} --status failed --reason 'why'"
        ));
        format!(
            "Report with one of these:\n\n{commands}\n\n\
             With cuer's git hook installed, a commit with the trailer `Cuer-Task: {plan}/{id}` \
             reports it done too."
        )
    }
}

/// Whether it says something about the work, and not only about the account or the machine.
fn is_instructive(outcome: Outcome) -> bool {
    outcome.uses_an_attempt()
        || matches!(
            outcome,
            Outcome::Failed | Outcome::Conflict | Outcome::OverBudget
        )
}

fn describe_spec(spec: &Spec) -> String {
    bullets([
        format!("Goal: {}", spec.goal),
        format!("Input: {}", spec.input),
        format!("Action: {}", spec.action),
        format!("Output: {}", spec.output),
        format!("Done when: {}", spec.validation),
    ])
}

fn describe_failure(attempt: &Attempt) -> String {
    let reason = attempt.reason.as_deref().unwrap_or_default();
    let line = format!("Attempt {}: {reason}", attempt.number);
    match &attempt.check_output {
        Some(output) => paragraphs([line, code_block(output)]),
        None => line,
    }
}

fn paragraphs(items: impl IntoIterator<Item: Display>) -> String {
    join(items, "\n\n")
}

fn bullets(items: impl IntoIterator<Item: Display>) -> String {
    join(items.into_iter().map(|item| format!("- {item}")), "\n")
}

/// Indented, since the text could hold a fence of its own.
fn code_block(text: &str) -> String {
    let lines = text.trim_end().lines();
    join(lines.map(|line| format!("    {line}")), "\n")
}
