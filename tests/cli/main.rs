//! The real binary, with a temporary home, an empty environment, and no network or agent.

#[path = "../support/mod.rs"]
mod support;

mod accounts;
mod api;
mod architecture;
mod coverage;
mod dashboard;
mod dates;
mod formats;
mod guards;
mod install;
mod jobs;
mod manual;
mod meter;
mod migration;
mod night;
mod planner;
mod providers;
mod queue;
mod recordings;
mod requests;
mod runner;
mod screens;
mod stopping;
mod stores;
mod usage;
mod watchdog;
