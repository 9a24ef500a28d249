use anyhow::Result;

use crate::cli::flags::InPlan;
use crate::cli::output::{Table, graph, lanes, views};
use crate::cli::{App, Output};
use crate::meter::Meter;
use crate::overview::TaskResultRecord;
use crate::planner;
use crate::text::join;

/// Draw a plan's graph, with each task's status, spend and latest artifact
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuer show-plan\n  cuer show-plan --graph dot | dot -Tsvg > plan.svg"
)]
pub struct Args {
    #[command(flatten)]
    within: InPlan,
    /// Print the graph for another tool
    #[arg(long, value_name = "LANGUAGE")]
    graph: Option<graph::Language>,
    /// Print it as planner JSON, which `plan --planner-response` imports
    #[arg(long, conflicts_with = "graph")]
    export: bool,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let queue = args.within.queue(app)?;
    if args.export {
        let json = serde_json::to_string_pretty(&planner::export(&queue)?)?;
        return out.raw(&(json + "\n"));
    }
    if let Some(language) = args.graph {
        return out.raw(&graph::source(language, &queue.tasks()?));
    }
    out.emit(&queue.plan()?, views::plan)?;
    let meter = Meter::current(app.machine()?)?;
    out.list(&TaskResultRecord::all(&queue, &meter)?, table)
}

fn table(results: &[TaskResultRecord]) -> String {
    let tasks: Vec<_> = results.iter().map(|result| &result.task).collect();
    let rows = results
        .iter()
        .zip(lanes::draw(&tasks))
        .map(|(result, lanes)| {
            let task = &result.task;
            [
                lanes,
                task.id.to_string(),
                views::status_of(task).into(),
                task.spec.title.clone(),
                join(&task.depends_on, " "),
                result.spend.price_tag(),
                views::or_dash(result.artifact.as_ref()),
            ]
        });
    let headings = ["", "ID", "STATUS", "~TITLE", "~AFTER", ">COST", "LATEST"];
    views::after_blank_line(Table::new(headings).rows(rows).render())
}
