//! Bringing the store up to date with the logs.
//!
//! [`refresh`] decides what to look at, [`discover`] lists it, and [`stale`] keeps the logs that
//! have changed. The [`pipeline`] has each of those [`read`] from its cursor on, in chunks, and
//! stores every [`chunk`] together with the cursor after it. Spend with no log is [`reported`].

mod blindness;
mod chunk;
mod cores;
mod discover;
mod follow;
mod lines;
mod links;
mod pipeline;
mod read;
mod refresh;
mod reported;
mod stale;

pub use discover::session_paths;
pub use follow::Follower;
pub use refresh::RefreshScope;
pub use reported::WriterState;
