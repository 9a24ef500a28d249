//! Who does the work, with what key, and whether they may.

mod account;
mod book;
mod gateway;
mod provider;
mod route;
mod secret;
mod worker;

pub use account::{Account, Capability, Changes};
pub use book::{Book, NewSecret};
pub use gateway::{Consent, Listed};
pub use provider::{Auth, Dialect, Engine, is_loopback, provider_names};
pub use secret::check_keychain;
pub use worker::{Assignment, Worker};
