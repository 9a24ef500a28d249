use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::planning::{Planning, ask_or_list};
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::planner::{Inquiry, parse_answers};
use crate::store::files;

/// Answer the planner's questions, and go on planning
///
/// Answers are kept at once, so after any failure `cuer resume` alone carries on.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuer resume --answer Q1=CSV --answer Q2=Staff\n  cuer resume --answers-file answers.json --planner-response reply.json"
)]
pub struct Args {
    /// One answer; repeat for more
    #[arg(long, value_name = "Q1=TEXT", value_parser = crate::cli::flags::pair)]
    answer: Vec<(String, String)>,
    /// {"Q1": "text"} or [{"questionId": "Q1", "answer": "text"}]; `-` for stdin
    #[arg(long, value_name = "FILE")]
    answers_file: Option<PathBuf>,
    #[command(flatten)]
    planning: Planning,
}

pub fn run(mut args: Args, app: &App, out: &mut Output) -> Result<()> {
    if let Some(file) = &args.answers_file {
        if file == "-" && args.planning.planner_response.as_ref() == Some(file) {
            bail!(Failure::usage(
                "the answers and the planner's response cannot both come from stdin"
            ));
        }
        args.answer.extend(
            parse_answers(&files::read_input(file)?)
                .with_context(|| format!("cannot use {}", file.display()))?,
        );
    }
    // First, since the command that feeds it may be the one that stores the answers.
    let external = args.planning.external();
    let workspace = app.workspace()?;
    let mut inquiry = Inquiry::require(workspace)?;
    inquiry.answer(workspace, &args.answer)?;
    let external = external?;
    ask_or_list(&mut inquiry, workspace, out)?;
    args.planning.go_on(inquiry, external, app, out)
}
