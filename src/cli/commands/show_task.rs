use anyhow::Result;

use crate::cli::flags::OnTask;
use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::meter::Meter;
use crate::overview::{Node, TaskDetail};
use crate::queue::Attempt;
use crate::text::join;

/// Show a task, with its spend, its attempts and its artifacts
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer show-task --task T3")]
pub struct Args {
    #[command(flatten)]
    on: OnTask,
}

pub fn run(args: Args, app: &App, out: &mut Output) -> Result<()> {
    let (queue, id) = args.on.require(app)?;
    let TaskDetail {
        node,
        attempts,
        artifacts,
    } = TaskDetail::read(&queue, &Meter::current(app.machine()?)?, id)?;
    out.emit(
        &node,
        |Node {
             task,
             spend,
             artifact,
             summary,
         }| {
            let spec = task.spec.clone();
            let details = views::fields([
                ("kind", spec.kind.to_string()),
                ("after", join(&task.depends_on, ", ")),
                ("goal", spec.goal),
                ("input", spec.input),
                ("action", spec.action),
                ("output", spec.output),
                ("done when", spec.validation),
                ("check", spec.verify.unwrap_or_default()),
                ("spent", spend.0.to_string()),
                (
                    "latest",
                    artifact
                        .as_ref()
                        .zip(summary.as_ref())
                        .map(|(id, summary)| format!("{id}: {summary}"))
                        .unwrap_or_default(),
                ),
            ]);
            format!("{}\n\n{details}", views::task(task))
        },
    )?;
    out.each(&attempts, |attempt: &Attempt| {
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        let details = views::fields([
            (
                "  outcome",
                attempt
                    .outcome
                    .map(|outcome| format!("{outcome}: {}", text(&attempt.reason)))
                    .unwrap_or_default(),
            ),
            (
                "  session",
                text(&attempt.session.as_ref().map(ToString::to_string)),
            ),
            ("  branch", text(&attempt.branch)),
            ("  prompt", attempt.prompt.clone()),
            ("  log", text(&attempt.log)),
        ]);
        format!(
            "\nattempt {}, by {}, {}\n{details}",
            attempt.number,
            attempt.account,
            views::clock(attempt.started)
        )
    })?;
    out.list(&artifacts, |artifacts| {
        format!("\n{}", views::artifacts(artifacts))
    })
}
