//! Where state lives: the machine's store, each workspace's store, and files and locks beside them.

mod backlog;

mod copy;
mod database;
mod env;
pub mod files;
mod integrity;
mod lock;
mod machine;
mod patience;
mod sql;
mod workspace;

pub use backlog::Statement;
pub use env::{Env, is_program};
pub use lock::Turn;
pub use machine::Machine;
pub use patience::briefly;
pub(crate) use sql::named_enum;
pub use sql::{Json, Sql, StoreVersion};
pub use workspace::Workspace;

/// A `meter.db` in memory with nothing in it.
#[cfg(test)]
pub fn empty_machine_store() -> rusqlite::Connection {
    database::MACHINE.empty().unwrap()
}
