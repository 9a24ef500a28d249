//! cuer plans work for coding agents, runs it, meters every agent on the machine, and stops
//! runaways.
//!
//! Each module imports only from those below it in `docs/architecture.md`.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod accounts;
mod agents;
mod cli;
mod error;
mod events;
mod git;
mod ids;
mod install;
mod jobs;
mod json;
mod meter;
mod models;
mod overview;
mod planner;
mod platform;
mod progress;
mod project_file;
mod queue;
mod random;
mod runner;
mod settings;
mod store;
mod text;
mod units;
mod warnings;
mod watchdog;
mod web;

use std::process::ExitCode;

fn main() -> ExitCode {
    platform::resolve_without_plugins();
    cli::main()
}
