//! The prompt from which an agent, or a person, can finish a task without asking.

use std::fmt::Write;

use anyhow::Result;

use super::{Outcome, Queue, Spec, Status, Task, Trigger, skills};
use crate::store::Workspace;
use crate::text::{beginning, join, shell_quote};

const MOST_DEPENDENCIES: usize = 40;
const MOST_FAILURES: usize = 3;
/// Shared among the results of the dependencies.
const RESULT_BYTES: usize = 64_000;

impl Queue<'_> {
    pub(super) fn prompt(&self, task: &Task, checks: &[&str]) -> Result<String> {
        let (
            plan,
            Spec {
                title,
                kind,
                goal,
                input,
                action,
                output,
                validation,
                ..
            },
        ) = (self.body()?, &task.spec);
        let mut prompt = format!(
            "# Task {}: {title}\n\nThis is one task, of type {kind}, in a plan for the project {}. Do this task and no other.\n",
            task.id,
            Workspace::name(&self.workspace.root)
        );
        let mut section = |heading: &str, body: String| {
            if body.is_empty() {
                Ok(())
            } else {
                write!(prompt, "\n## {heading}\n\n{body}\n")
            }
        };
        section("The goal of the whole plan", plan.goal)?;
        section(
            "What the user has answered",
            bullets(
                plan.answers
                    .iter()
                    .map(|answer| format!("{} {}", answer.question, answer.answer)),
            ),
        )?;
        section("Assumptions", bullets(plan.assumptions))?;
        section("What the tasks before it produced", self.results(task)?)?;
        section(
            "Notes from this project",
            skills::matching(self.workspace, &task.spec),
        )?;
        section(
            "The task",
            bullets(
                [
                    ("Goal", goal),
                    ("Input", input),
                    ("Action", action),
                    ("Output", output),
                    ("Done when", validation),
                ]
                .map(|(name, text)| format!("{name}: {text}")),
            ),
        )?;
        section("What went wrong before", self.failures(task)?)?;
        section(
            "Checks that must pass",
            join(
                task.checks(checks).iter().map(|check| fenced(check)),
                "\n\n",
            ),
        )?;
        section("When you finish", self.how_to_report(task))?;
        Ok(prompt)
    }

    fn results(&self, task: &Task) -> Result<String> {
        let (mut results, shown) = (Vec::new(), task.depends_on.len().min(MOST_DEPENDENCIES));
        for &id in &task.depends_on[..shown] {
            let artifact = self.artifacts(Some(id), 1)?.pop();
            let commit = artifact
                .as_ref()
                .and_then(|artifact| Some(format!(" (commit {:.12})", artifact.commit.as_ref()?)));
            let summary = artifact.map(|artifact| {
                format!("\n\n{}", beginning(&artifact.summary, RESULT_BYTES / shown))
            });
            let Spec { title, output, .. } = self.task(id)?.spec;
            results.push(format!(
                "### {id}: {title}{}\n\nOutput: {output}{}",
                commit.unwrap_or_default(),
                summary.unwrap_or_default()
            ));
        }
        results.extend(
            (shown < task.depends_on.len())
                .then(|| format!("And {} more.", task.depends_on.len() - shown)),
        );
        Ok(results.join("\n\n"))
    }

    fn failures(&self, task: &Task) -> Result<String> {
        let attempts = self.attempts(task.id)?;
        let failed = attempts.iter().rev().filter(|attempt| {
            attempt.outcome.is_some_and(|outcome| {
                outcome.counts()
                    || matches!(
                        outcome,
                        Outcome::Failed | Outcome::Conflict | Outcome::OverBudget
                    )
            })
        });
        let mut failures: Vec<_> = (failed.take(MOST_FAILURES))
            .map(|attempt| {
                let output = attempt
                    .check_output
                    .as_deref()
                    .map(|output| format!("\n\n{}", fenced(output)));
                format!(
                    "Attempt {}: {}{}",
                    attempt.number,
                    attempt.reason.as_deref().unwrap_or_default(),
                    output.unwrap_or_default()
                )
            })
            .collect();
        failures.reverse();
        let artifacts = self.artifacts(Some(task.id), u32::MAX)?.into_iter().rev();
        let reopened = artifacts.filter(|artifact| {
            artifact.previous_status == Status::Done || artifact.source == Trigger::Review
        });
        failures
            .extend(reopened.map(|artifact| format!("The user reopened it: {}", artifact.reason)));
        Ok(failures.join("\n\n"))
    }

    fn how_to_report(&self, task: &Task) -> String {
        if task.runner.is_some() {
            return "Work in the current directory, and leave your changes there uncommitted: cuer runs the checks and commits. \
                    Nobody can answer questions. End with what you did and found; the tasks after this one will read it."
                .to_owned();
        }
        let root = self.workspace.root.to_string_lossy();
        let command = format!(
            "cuer -C {} update-task --plan {} --task {} --attempt {}",
            shell_quote(&root),
            self.id,
            task.id,
            task.attempts
        );
        let commands = format!(
            "{command} --status done --summary 'what you did and found'\n{command} --status failed --reason 'why'"
        );
        format!(
            "Report with one of these:\n\n{}\n\nWith cuer's git hook installed, a commit with the trailer `Cuer-Task: {}/{}` reports it done too.",
            fenced(&commands),
            self.id,
            task.id
        )
    }
}

impl Task {
    /// Its own, then the project's.
    pub fn checks<'a>(&'a self, project: &[&'a str]) -> Vec<&'a str> {
        self.spec
            .verify
            .as_deref()
            .into_iter()
            .chain(project.iter().copied())
            .filter(|check| !check.trim().is_empty())
            .collect()
    }
}

fn bullets(items: impl IntoIterator<Item = String>) -> String {
    join(items.into_iter().map(|item| format!("- {item}")), "\n")
}

fn fenced(text: &str) -> String {
    join(
        text.trim_end().lines().map(|line| format!("    {line}")),
        "\n",
    )
}
