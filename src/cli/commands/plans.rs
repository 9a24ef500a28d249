use anyhow::Result;

use crate::cli::output::Table;
use crate::cli::output::views;
use crate::cli::{App, Output};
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
    args.switch.map_or(Ok(()), |id| {
        Queue::open(workspace, Some(&id))?.make_current()
    })?;
    let plans = Queue::all(workspace)?
        .iter()
        .map(Queue::plan)
        .collect::<Result<Vec<_>>>()?;
    let row = |plan: &PlanRecord| {
        let (id, done) = (
            format!("{} {}", if plan.current { '*' } else { ' ' }, plan.id),
            format!("{}/{}", plan.progress.done, plan.progress.tasks),
        );
        [
            id,
            views::clock(plan.created),
            plan.status.to_string(),
            done,
            plan.goal.clone(),
        ]
    };
    out.list(&plans, |plans| {
        Table::new(["  ID", "MADE", "STATUS", ">DONE", "~GOAL"])
            .rows(plans.iter().map(row))
            .render()
    })
}
