//! Answers from the store: usage over a period, sessions as they stand, new requests, and what jobs
//! have spent. Nothing here writes.
//!
//! A usage report takes a `query`, reads `line_items`, asks `owners` and `turns` whose each is, and
//! groups them in `usage`.

mod charges;
mod line_items;
mod owners;
mod query;
mod sessions;
mod tail;
mod turns;
mod usage;

pub use query::{Filter, GroupBy, Query};
pub use sessions::Session;
pub use tail::{RequestFeed, RequestRecord};
pub use usage::UsageRecord;
