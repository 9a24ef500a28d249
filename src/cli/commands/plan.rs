use std::path::PathBuf;

use anyhow::{Context, Result};

use super::planning::Planning;
use crate::cli::{App, Output, terminal};
use crate::planner::{self, Inquiry};
use crate::store::files;

/// Turn a goal into a graph of tasks
///
/// The planner is sent the goal, AGENTS.md and the names of the tracked files, and nothing else. If it has questions
/// and there is no terminal to ask on, they are printed and the exit code is 3: go on with `cuer resume`.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuer plan Add a CSV export of orders\n  cuer plan --print-prompt GOAL | provider-wrapper | cuer plan --planner-response -\n  cuer plan --import .taskmaster/tasks/tasks.json"
)]
pub struct Args {
    /// The goal
    words: Vec<String>,
    /// The goal, as one argument
    #[arg(long, short)]
    goal: Option<String>,
    /// Read the goal from a file, or from stdin for `-`
    #[arg(long, value_name = "FILE", conflicts_with = "goal")]
    goal_file: Option<PathBuf>,
    /// Take the tasks of Task Master's tasks.json, or of a Beads export
    #[arg(long, value_name = "FILE", conflicts_with_all = ["planner_response", "print_prompt"])]
    import: Option<PathBuf>,
    /// The Task Master tag to import [default: master]
    #[arg(long, requires = "import")]
    tag: Option<String>,
    #[command(flatten)]
    planning: Planning,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let mut goal = args
        .goal_file
        .as_deref()
        .map(files::read_input)
        .transpose()?
        .or(args.goal);
    goal = goal.or(Some(args.words.join(" ")).filter(|_| !args.words.is_empty()));
    let mut external = args.planning.external()?;
    if let Some(file) = &args.import {
        let imported = planner::import(
            &files::read_input(file)?,
            args.tag.as_deref(),
            &app.env.warnings,
        );
        external = Some(imported.with_context(|| format!("cannot import {}", file.display()))?);
    }
    if external.is_none() {
        goal = Some(terminal::given_or_asked(goal, "Goal", "the goal")?);
    }
    let mut inquiry = Inquiry::default();
    goal.map_or(Ok(()), |goal| inquiry.set_goal(&goal))?;
    args.planning.go_on(inquiry, external, app, out)
}
