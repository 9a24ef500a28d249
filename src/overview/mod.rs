//! Read-only summaries that span the rooms, for the terminal and the page alike.

mod cursor;
mod doctor;
mod glance;
mod plan;
mod pulse;
mod status;

pub use cursor::Cursor;
pub use doctor::{Health, doctor};
pub use glance::Glance;
pub use plan::{Node, TaskDetail, nodes};
pub use pulse::Pulse;
pub use status::Overview;
