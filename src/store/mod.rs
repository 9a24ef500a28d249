//! Where state lives: the machine's store, each workspace's store, and their configuration.

pub mod config;
mod database;
mod env;
pub mod files;
mod machine;
mod sql;
mod workspace;

pub use env::Env;
pub use machine::Machine;
pub(crate) use sql::named_enum;
pub use sql::{Json, Sql};
pub use workspace::Workspace;
