//! Who does the work, with what key, and whether they may.
//!
//! An [`Account`] names an agent, a command or a model API. [`Accounts`] stores them, and is the
//! one gate before anything is spent: it turns an account into a [`Worker`], which holds the
//! secret. An [`AvailabilityTracker`] says when the account's provider can next be asked.

mod account;
mod availability;
mod edit;
mod gateway;
mod keys;
mod provider;
mod record;
mod registry;
mod route;
mod secret;
mod validation;
mod worker;

pub use account::{Account, Capability, Permission};
pub use availability::{
    AccountOutcome, AccountUse, Availability, AvailabilityTracker, Backoff, ErrorResponse, NextTry,
    Refusal,
};
pub use edit::AccountEdit;
pub use gateway::Consent;
pub use provider::{Auth, Dialect, Engine, is_loopback, provider_names};
pub use record::AccountRecord;
pub use registry::Accounts;
pub use secret::{NewSecret, check_keychain};
pub use worker::{Assignment, Worker};
