//! What `plan` and `resume` share: rounds of questions, until there is a plan.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::cli::output::views;
use crate::cli::{App, Output, stderr, terminal};
use crate::error::{Exit, Failure};
use crate::planner::{self, ExternalResponse, Inquiry, Planned, Round};
use crate::queue::Queue;
use crate::store::{Workspace, files};
use crate::text::join;
use crate::units::Period;

/// The flags that `plan` and `resume` share.
#[derive(clap::Args)]
pub struct PlanningFlags {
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

impl PlanningFlags {
    pub fn external(&self) -> Result<Option<ExternalResponse>> {
        let Some(file) = &self.planner_response else {
            return Ok(None);
        };
        let text = files::read_input(file)?;
        Ok(Some(ExternalResponse::parse(&text)?))
    }

    /// Goes on until there is a plan, or a question that nobody is there to answer.
    pub fn run_rounds(
        &self,
        mut inquiry: Inquiry,
        mut external: Option<ExternalResponse>,
        app: &App,
        out: &mut Output,
    ) -> Result<()> {
        if self.print_prompt {
            let cwd = app.cwd()?;
            let root = Workspace::locate(&cwd).unwrap_or(cwd);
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
                Planned::Plan(queue) => return print_plan(&queue, out),
                Planned::Questions(inquiry) => inquiry,
            };
            // The answers are for that planner, which only the user can reach.
            if self.planner_response.is_some() {
                return fail_with_questions(&inquiry, out);
            }
            require_answers(&mut inquiry, workspace, out)?;
        }
    }
}

fn print_plan(queue: &Queue, out: &mut Output) -> Result<()> {
    out.emit(&queue.plan()?, views::plan)?;
    out.list(&queue.tasks()?, |tasks| {
        views::after_blank_line(views::tasks(tasks))
    })
}

/// Asks the user each question that has no answer yet. Off a terminal, it prints them and fails.
pub fn require_answers(
    inquiry: &mut Inquiry,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<()> {
    let questions = inquiry.unanswered();
    if questions.is_empty() {
        return Ok(());
    }
    if !terminal::is_attended() {
        return fail_with_questions(inquiry, out);
    }
    stderr::note(&inquiry.summary);
    for question in questions {
        stderr::tell("why", &question.why);
        let answer = terminal::ask(&question.question)?;
        inquiry.answer(workspace, &[(question.id, answer)])?;
    }
    Ok(())
}

fn fail_with_questions(inquiry: &Inquiry, out: &mut Output) -> Result<()> {
    let questions = inquiry.unanswered();
    out.each(&questions, views::question)?;
    let ids = || questions.iter().map(|question| &question.id);
    let message = format!("the planner needs an answer to {}", join(ids(), ", "));
    let flags = join(ids().map(|id| format!("--answer {id}=TEXT")), " ");
    bail!(Failure::with(Exit::NeedsAnswers, message).hint(format!("cuer resume {flags}")))
}
