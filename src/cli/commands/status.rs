use anyhow::Result;

use crate::cli::output::views;
use crate::cli::{App, Output};
use crate::overview::Overview;
use crate::text::{join, plural};
use crate::watchdog::Watchdog;

/// Show how things stand: accounts, plan, questions, spend, alerts and recent events
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer status")]
pub struct Args {}

pub fn run(_: Args, app: &App, out: &mut Output) -> Result<()> {
    let Overview {
        status,
        accounts,
        plan,
        questions,
        alerts,
        events,
    } = Overview::read(
        &Watchdog::current(app.machine_for_guard()?)?,
        app.workspace_if_any()?,
    )?;
    let section = |text: String| {
        if text.is_empty() {
            text
        } else {
            format!("\n{text}")
        }
    };
    if status.workspace.is_some() {
        out.list(&accounts, views::accounts)?;
        out.list(plan.as_slice(), |plan| {
            section(
                plan.first()
                    .map_or("No plan yet. Make one: cuer plan GOAL".into(), views::plan),
            )
        })?;
        out.list(&questions, |questions| {
            section(join(questions.iter().map(views::question), "\n"))
        })?;
    }
    out.emit(&status, |status| {
        let fields = views::fields([
            (
                "this plan",
                if plan.is_some() {
                    status.plan.to_string()
                } else {
                    String::new()
                },
            ),
            ("today", status.today.to_string()),
            (
                "watchdog",
                format!(
                    "{}; {} working, {}",
                    status.describe_mode(),
                    plural(status.working, "session"),
                    plural(status.alerts, "alert")
                ),
            ),
            (
                "last pass",
                status.watched_at.map_or("never".into(), views::clock),
            ),
            ("unguarded", join(&status.unguarded, "\n")),
        ]);
        if status.workspace.is_some() {
            section(fields)
        } else {
            fields
        }
    })?;
    out.list(&alerts, |alerts| section(views::sessions(alerts)))?;
    out.list(&events, |events| {
        section(join(events.iter().map(views::event), "\n"))
    })
}
