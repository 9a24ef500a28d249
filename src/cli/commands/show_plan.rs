use anyhow::Result;

use crate::cli::flags::InPlan;
use crate::cli::output::Table;
use crate::cli::output::{graph, lanes, views};
use crate::cli::{App, Output};
use crate::meter::Meter;
use crate::overview::{Node, nodes};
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
        return out.raw(&(serde_json::to_string_pretty(&planner::export(&queue)?)? + "\n"));
    }
    if let Some(language) = args.graph {
        return out.raw(&graph::source(language, &queue.tasks()?));
    }
    out.emit(&queue.plan()?, views::plan)?;
    out.list(&nodes(&queue, &Meter::current(app.machine()?)?)?, |nodes| {
        let row = |(
            Node {
                task,
                spend,
                artifact,
                ..
            },
            lanes,
        ): (&Node, String)| {
            let after = join(&task.depends_on, " ");
            [
                lanes,
                task.id.to_string(),
                views::status_of(task),
                task.spec.title.clone(),
                after,
                spend.0.price_tag(),
                views::or_dash(artifact.as_ref()),
            ]
        };
        let lanes = lanes::draw(&nodes.iter().map(|node| &node.task).collect::<Vec<_>>());
        format!(
            "\n{}",
            Table::new(["", "ID", "STATUS", "~TITLE", "~AFTER", ">COST", "LATEST"])
                .rows(nodes.iter().zip(lanes).map(row))
                .render()
        )
    })
}
