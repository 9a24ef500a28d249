use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::planning::{PlanningFlags, require_answers};
use crate::cli::flags::pair;
use crate::cli::{App, Output};
use crate::error::Failure;
use crate::planner::{Inquiry, parse_answers};
use crate::store::files;

const EXAMPLES: &str = "\
Examples:
  cuer resume --answer Q1=CSV --answer Q2=Staff
  cuer resume --answers-file answers.json --planner-response reply.json";

/// Answer the planner's questions, and go on planning
///
/// Answers are kept at once, so after any failure `cuer resume` alone carries on.
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES
)]
pub struct Args {
    /// One answer; repeat for more
    #[arg(long, value_name = "Q1=TEXT", value_parser = pair)]
    answer: Vec<(String, String)>,
    /// {"Q1": "text"} or [{"questionId": "Q1", "answer": "text"}]; `-` for stdin
    #[arg(long, value_name = "FILE")]
    answers_file: Option<PathBuf>,
    #[command(flatten)]
    planning: PlanningFlags,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let answers = args.answers()?;
    // Read first, since the command that feeds it may be the one that stores the answers. A fault
    // in it waits until these answers are stored.
    let external = args.planning.external();
    let workspace = app.workspace()?;
    let mut inquiry = Inquiry::require(workspace)?;
    inquiry.answer(workspace, &answers)?;
    let external = external?;
    require_answers(&mut inquiry, workspace, out)?;
    args.planning.run_rounds(inquiry, external, app, out)
}

impl Args {
    /// Each by its question's id.
    fn answers(&self) -> Result<Vec<(String, String)>> {
        let Some(file) = &self.answers_file else {
            return Ok(self.answer.clone());
        };
        if file == "-" && self.planning.planner_response.as_ref() == Some(file) {
            bail!(Failure::usage(
                "the answers and the planner's response cannot both come from stdin"
            ));
        }
        let text = files::read_input(file)?;
        let from_file =
            parse_answers(&text).with_context(|| format!("cannot use {}", file.display()))?;
        Ok([self.answer.clone(), from_file].concat())
    }
}
