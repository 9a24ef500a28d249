//! One file per subcommand: its flags, its help, and a short `run`.
//!
//! The comments on an `Args` and its fields are its help. `man/` and `completions/` are made from
//! them, by `UPDATE=1 cargo test manual`.

mod accounts;
mod ack;
mod add_account;
mod add_task;
mod app;
mod config;
mod dashboard;
mod doctor;
mod events;
mod hook;
mod init;
mod install;
mod plan;
mod planning;
mod plans;
mod resume;
mod review;
mod run;
mod scan;
mod serve;
mod show_artifact;
mod show_plan;
mod show_task;
mod status;
mod stop;
mod tail;
mod task_history;
mod tasks;
mod update_account;
mod update_task;
mod usage;
mod watch;

use anyhow::Result;

use super::{App, Output};

// `--help` lists them in this order.
#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Args),
    AddAccount(add_account::Args),
    Plan(plan::Args),
    Resume(resume::Args),
    Run(run::Args),
    UpdateTask(update_task::Args),
    Usage(usage::Args),
    Tail(tail::Args),
    Scan(scan::Args),
    Watch(watch::Args),
    Ack(ack::Args),
    Stop(stop::Args),
    Events(events::Args),
    Status(status::Args),
    Dashboard(dashboard::Args),
    App(app::Args),
    Serve(serve::Args),
    Tasks(tasks::Args),
    ShowPlan(show_plan::Args),
    ShowTask(show_task::Args),
    TaskHistory(task_history::Args),
    ShowArtifact(show_artifact::Args),
    Plans(plans::Args),
    AddTask(add_task::Args),
    Review(review::Args),
    Accounts(accounts::Args),
    UpdateAccount(update_account::Args),
    Config(config::Args),
    Hook(hook::Args),
    Install(install::Args),
    Doctor(doctor::Args),
}

impl Command {
    pub fn run(self, app: &App, out: &mut Output) -> Result<()> {
        match self {
            Self::Init(args) => init::run(args, app, out),
            Self::AddAccount(args) => add_account::run(args, app, out),
            Self::Plan(args) => plan::run(args, app, out),
            Self::Resume(args) => resume::run(args, app, out),
            Self::Run(args) => run::run(args, app, out),
            Self::UpdateTask(args) => update_task::run(args, app, out),
            Self::Usage(args) => usage::run(args, app, out),
            Self::Tail(args) => tail::run(args, app, out),
            Self::Scan(args) => scan::run(args, app, out),
            Self::Watch(args) => watch::run(args, app, out),
            Self::Ack(args) => ack::run(args, app, out),
            Self::Stop(args) => stop::run(args, app, out),
            Self::Events(args) => events::run(args, app, out),
            Self::Status(args) => status::run(args, app, out),
            Self::Dashboard(args) => dashboard::run(args, app, out),
            Self::App(args) => app::run(args, app, out),
            Self::Serve(args) => serve::run(args, app, out),
            Self::Tasks(args) => tasks::run(args, app, out),
            Self::ShowPlan(args) => show_plan::run(args, app, out),
            Self::ShowTask(args) => show_task::run(args, app, out),
            Self::TaskHistory(args) => task_history::run(args, app, out),
            Self::ShowArtifact(args) => show_artifact::run(args, app, out),
            Self::Plans(args) => plans::run(args, app, out),
            Self::AddTask(args) => add_task::run(args, app, out),
            Self::Review(args) => review::run(args, app, out),
            Self::Accounts(args) => accounts::run(args, app, out),
            Self::UpdateAccount(args) => update_account::run(args, app, out),
            Self::Config(args) => config::run(args, app, out),
            Self::Hook(args) => hook::run(args, app, out),
            Self::Install(args) => install::run(args, app, out),
            Self::Doctor(args) => doctor::run(args, app, out),
        }
    }
}
