//! The meter's tables in `meter.db`, and the rules by which they are written.
//!
//! What the logs say goes in through a [`Batch`]. Those writes can be repeated, in any order, with
//! the same result, so they need no care when a process is killed, when two read the same log, or
//! when a guard's copy of the store is thrown away. No log says what [`jobs`] writes, so that goes
//! through `Machine::save`.

pub mod activity;
mod batch;
mod dedup;
#[cfg(test)]
mod fixtures;
mod ids;
mod integrity;
pub mod jobs;
pub mod logs;
mod outdated;
mod requests;
pub mod stand_ins;
pub mod threads;

pub use batch::{Batch, Provenance};
pub use ids::{JobId, Revision, ThreadId};
pub use jobs::{Binding, Charged, JobInfo, JobStart, Unclaimed};
pub use outdated::{OutdatedLog, read_again};
pub use requests::{Requests, StoredRequest, SumsOf, Threads, whole_quarters};
