use std::path::PathBuf;

use anyhow::{Context, Result};

use super::planning::PlanningFlags;
use crate::cli::flags::sentence;
use crate::cli::{App, Output, terminal};
use crate::planner::{self, ExternalResponse, Inquiry};
use crate::store::files;

const EXAMPLES: &str = "\
Examples:
  cuer plan Add a CSV export of orders
  cuer plan --print-prompt GOAL | provider-wrapper | cuer plan --planner-response -
  cuer plan --import .taskmaster/tasks/tasks.json";

/// Turn a goal into a graph of tasks
///
/// The planner is sent the goal, AGENTS.md and the names of the tracked files, and nothing else. If
/// it has questions and there is no terminal to ask on, they are printed and the exit code is 3: go
/// on with `cuer resume`.
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES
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
    planning: PlanningFlags,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let mut goal = args.goal()?;
    let external = args.external(app)?;
    // A response from outside needs no goal.
    if external.is_none() {
        goal = Some(terminal::given_or_asked(goal, "Goal", "the goal")?);
    }
    let mut inquiry = Inquiry::default();
    if let Some(goal) = goal {
        inquiry.set_goal(&goal)?;
    }
    args.planning.run_rounds(inquiry, external, app, out)
}

impl Args {
    fn goal(&self) -> Result<Option<String>> {
        match &self.goal_file {
            Some(file) => Ok(Some(files::read_input(file)?)),
            None => Ok(self.goal.clone().or(sentence(&self.words))),
        }
    }

    fn external(&self, app: &App) -> Result<Option<ExternalResponse>> {
        let Some(file) = &self.import else {
            return self.planning.external();
        };
        let text = files::read_input(file)?;
        let imported = planner::import(&text, self.tag.as_deref(), &app.env.warnings)
            .with_context(|| format!("cannot import {}", file.display()))?;
        Ok(Some(imported))
    }
}
