//! The optional page and its JSON API. They call what the commands call, and add no rule of their
//! own.
//!
//! `server` takes a request and gives it a thread. `site` asks `auth` whether it may come in, then
//! answers from `assets`, or makes a `Call` for a route of `api`.

mod api;
mod assets;
mod auth;
mod browser;
mod call;
mod changes;
mod instance;
mod reply;
mod server;
mod site;

pub use browser::open_in_browser;
pub use instance::{ListeningRecord, find_page, register_page};
pub use server::Server;
pub use site::Serves;
