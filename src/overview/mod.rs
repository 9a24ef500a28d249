//! Read-only summaries that span several modules, for the terminal and the page alike.

mod changes;
mod dashboard;
mod doctor;
mod plan;
mod status;
mod usage;

pub use changes::ChangeWatcher;
pub use dashboard::DashboardData;
pub use doctor::{CheckRecord, CheckStatus, doctor};
pub use plan::{TaskDetail, TaskFilter, TaskResultRecord, plans};
pub use status::Overview;
pub use usage::UsageOptions;
