//! The real binary, with a temporary home, an empty environment, and no network or agent.

#[path = "../support/mod.rs"]
mod support;

mod manual;
mod meter;
mod recordings;
mod usage;
