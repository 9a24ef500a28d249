use anyhow::Result;

use crate::cli::output::{Table, views};
use crate::cli::{App, Output};
use crate::overview;
use crate::queue::{PlanRecord, Queue};

/// List the plans, or switch to another
///
/// Commands work on the current plan, which is the newest until you switch.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer plans --switch plan-3fa9")]
pub struct Args {
    /// Make this plan the current one
    #[arg(long, alias = "use", value_name = "ID")]
    switch: Option<String>,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let workspace = app.workspace()?;
    if let Some(id) = &args.switch {
        Queue::open(workspace, Some(id))?.make_current()?;
    }
    out.list(&overview::plans(workspace)?, table)
}

fn table(plans: &[PlanRecord]) -> String {
    let row = |plan: &PlanRecord| {
        let mark = if plan.current { '*' } else { ' ' };
        [
            format!("{mark} {}", plan.id),
            views::clock(plan.created),
            plan.status.to_string(),
            format!("{}/{}", plan.progress.done, plan.progress.tasks),
            plan.goal.clone(),
        ]
    };
    let headings = ["  ID", "MADE", "STATUS", ">DONE", "~GOAL"];
    Table::new(headings).rows(plans.iter().map(row)).render()
}
