//! Who does the work, with what key, and whether they may.

mod account;
mod availability;
mod gateway;
mod provider;
mod registry;
mod route;
mod secret;
mod worker;

pub use account::{Account, Capability, Changes};
pub use availability::{
    AccountOutcome, AccountUse, Availability, AvailabilityTracker, Backoff, ErrorResponse, NextTry,
    Refusal,
};
pub use gateway::{Consent, Listed};
pub use provider::{Auth, Dialect, Engine, is_loopback, provider_names};
pub use registry::{Accounts, NewSecret};
pub use secret::check_keychain;
pub use worker::{Assignment, Worker};
