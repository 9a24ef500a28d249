//! What only a terminal can do: asking the user, live progress, and the full-screen dashboard.

mod ask;
pub mod dashboard;
pub mod frame;
mod live;
mod screen;

pub use ask::{ask, ask_secret, consent, given_or_asked, is_attended};
pub use live::LiveRun;
pub use screen::Size;
