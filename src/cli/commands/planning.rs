//! What `plan` and `resume` share: rounds of questions, until there is a plan.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::cli::output::views;
use crate::cli::{App, Output, terminal};
use crate::error::{Exit, Failure};
use crate::planner::{self, ExternalResponse, Inquiry, Planned, Round};
use crate::store::{Workspace, files};
use crate::text::{join, note, tell};
use crate::units::Period;

#[derive(clap::Args)]
pub struct Planning {
    /// Take this reply instead of asking a model; `-` for stdin
    #[arg(long, alias = "planner-json", value_name = "FILE")]
    pub planner_response: Option<PathBuf>,
    /// What to call the planner of that reply
    #[arg(long, alias = "planner-name", value_name = "NAME")]
    planner: Option<String>,
    /// Print what a model would be sent, and stop
    #[arg(long, conflicts_with = "planner_response")]
    print_prompt: bool,
    /// The account to plan with
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// The time allowed for each reply
    #[arg(long, value_name = "DURATION", default_value_t = Round::USUAL_TIMEOUT)]
    timeout: Period,
    /// Confirm the use of an account that asks for it
    #[arg(long, short)]
    yes: bool,
}

impl Planning {
    pub fn external(&self) -> Result<Option<ExternalResponse>> {
        self.planner_response
            .as_deref()
            .map(|file| ExternalResponse::parse(&files::read_input(file)?))
            .transpose()
    }

    pub fn go_on(
        &self,
        mut inquiry: Inquiry,
        mut external: Option<ExternalResponse>,
        app: &App,
        out: &mut Output,
    ) -> Result<()> {
        if self.print_prompt {
            let root = app
                .cwd()
                .map(|cwd| Workspace::locate(&cwd).unwrap_or(cwd))?;
            return out.raw(&planner::prompt(&root, &inquiry)?.to_string());
        }
        let workspace = app.workspace_or_new()?;
        let round = Round {
            machine: app.machine()?,
            workspace,
            account: self.account.as_deref(),
            planner: self.planner.as_deref(),
            consent: &terminal::consent(self.yes),
            timeout: self.timeout.0,
        };
        loop {
            inquiry = match round.run(inquiry, external.take())? {
                Planned::Questions(inquiry) => inquiry,
                Planned::Plan(queue) => {
                    out.emit(&queue.plan()?, views::plan)?;
                    return out.list(&queue.tasks()?, |tasks| {
                        format!("\n{}", views::tasks(tasks))
                    });
                }
            };
            if self.planner_response.is_some() {
                return list(&inquiry, out);
            }
            ask_or_list(&mut inquiry, workspace, out)?;
        }
    }
}

/// Returns only once every question has its answer.
pub fn ask_or_list(inquiry: &mut Inquiry, workspace: &Workspace, out: &mut Output) -> Result<()> {
    let questions = inquiry.unanswered();
    if questions.is_empty() {
        return Ok(());
    }
    if !terminal::is_attended() {
        return list(inquiry, out);
    }
    note(&inquiry.summary);
    for question in questions {
        tell("why", &question.why);
        let answer = terminal::ask(&question.question)?;
        inquiry.answer(workspace, &[(question.id, answer)])?;
    }
    Ok(())
}

fn list(inquiry: &Inquiry, out: &mut Output) -> Result<()> {
    let questions = inquiry.unanswered();
    out.each(&questions, views::question)?;
    let flags = join(
        questions
            .iter()
            .map(|question| format!("--answer {}=TEXT", question.id)),
        " ",
    );
    let message = format!(
        "the planner needs an answer to {}",
        join(questions.iter().map(|question| &question.id), ", ")
    );
    bail!(Failure::with(Exit::NeedsAnswers, message).hint(format!("cuer resume {flags}")))
}
