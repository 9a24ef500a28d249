//! Starting, following and budgeting whatever cuer runs: agents, setups, checks and planning calls.
//!
//! A [`Job`] is one attempt at a task, or one call to a planner. Everything that it starts bears
//! its mark, counts against its budget in either watchdog mode, and is ended with it.

mod agent;
mod follower;
mod job;
mod nested;
mod supervise;

pub use agent::AgentRun;
pub use follower::LogFollower;
pub use job::{Job, Script};
