//! What only a terminal can do: asking the user, live progress, and the dashboard's screen.

mod ask;
pub mod frame;
mod live;
mod screen;

pub use ask::{ask, ask_secret, consent, given_or_asked, is_attended};
pub use live::Live;
pub use screen::Screen;
