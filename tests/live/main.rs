//! The real agents against a mock model, and real system services. Run it with `tests/live/run`.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod examples;
mod guard;
mod keys;
mod local_model;
mod meter;
mod opencode;
mod readme;
mod rig;
mod services;
mod terminal;
