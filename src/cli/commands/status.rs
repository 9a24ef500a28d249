use anyhow::Result;

use crate::cli::output::views::{self, after_blank_line};
use crate::cli::{App, Output};
use crate::overview::Overview;
use crate::text::{join, plural};
use crate::watchdog::Watchdog;

/// Show how things stand: accounts, plan, questions, spend, alerts and recent events
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuer status")]
pub struct Args {}

pub fn run(_: Args, app: &App, out: &mut Output) -> Result<()> {
    let watchdog = Watchdog::current(app.machine_for_guard()?)?;
    let workspace = app.workspace_if_any()?;
    let overview = Overview::read(&watchdog, workspace)?;
    if workspace.is_some() {
        print_workspace(&overview, out)?;
    }
    out.emit(&overview.status, |_| match workspace {
        Some(_) => after_blank_line(figures(&overview)),
        None => figures(&overview),
    })?;
    out.list(&overview.alerts, |alerts| {
        after_blank_line(views::sessions(alerts))
    })?;
    out.list(&overview.events, |events| {
        after_blank_line(join(events.iter().map(views::event), "\n"))
    })
}

fn print_workspace(overview: &Overview, out: &mut Output) -> Result<()> {
    out.list(&overview.accounts, views::accounts)?;
    out.list(overview.plan.as_slice(), |_| {
        after_blank_line(match &overview.plan {
            Some(plan) => views::plan(plan),
            None => "No plan yet. Make one: cuer plan GOAL".into(),
        })
    })?;
    out.list(&overview.questions, |questions| {
        after_blank_line(join(questions.iter().map(views::question), "\n"))
    })
}

fn figures(Overview { status, plan, .. }: &Overview) -> String {
    let plan_spend = match plan {
        Some(_) => status.plan.to_string(),
        None => String::new(),
    };
    let mode = status.describe_mode();
    let sessions = plural(status.working, "session");
    let alerts = plural(status.alerts, "alert");
    let last_pass = status.watched_at.map_or("never".into(), views::clock);
    views::fields([
        ("this plan", plan_spend),
        ("today", status.today.to_string()),
        ("watchdog", format!("{mode}; {sessions} working, {alerts}")),
        ("last pass", last_pass),
        ("unguarded", join(&status.unguarded, "\n")),
    ])
}
