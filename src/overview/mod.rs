//! Read-only summaries that span the rooms, for the terminal and the page alike.

mod doctor;
mod plan;
mod status;

pub use doctor::{Health, doctor};
pub use plan::{Node, TaskDetail, nodes};
pub use status::{Cursor, Overview};
