//! Who does the work, with what key, and whether they may.

mod account;
mod gateway;
mod provider;
mod registry;
mod route;
mod secret;
mod worker;

pub use account::{Account, Capability, Changes};
pub use gateway::{Consent, Listed};
pub use provider::{Auth, Dialect, Engine, is_loopback, provider_names};
pub use registry::{Accounts, NewSecret};
pub use secret::check_keychain;
pub use worker::{Assignment, Worker};
