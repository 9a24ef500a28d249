//! The real binary, with a temporary home, an empty environment, and no network or agent.

#[path = "../support/mod.rs"]
mod support;

mod accounts;
mod api;
mod dashboard;
mod install;
mod manual;
mod meter;
mod night;
mod planner;
mod providers;
mod queue;
mod recordings;
mod runner;
mod stores;
mod usage;
mod watchdog;
