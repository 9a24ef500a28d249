//! Read-only summaries that span the rooms, for the terminal and the page alike.

mod changes;
mod dashboard;
mod doctor;
mod plan;
mod status;

pub use changes::ChangeWatcher;
pub use dashboard::DashboardData;
pub use doctor::{Health, doctor};
pub use plan::{Node, TaskDetail, nodes};
pub use status::Overview;
