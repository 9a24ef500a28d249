//! Who a process is, and stopping it. Nothing else in cuer signals, or differs by operating system.

mod child;
mod command;
mod identity;
mod mark;
mod os;
mod shutdown;
mod stop;
mod table;

pub use child::{Child, Ending, Stream};
pub use command::{await_briefly, output_of, shell, work_in};
pub use identity::Identity;
pub use mark::Mark;
pub use os::{
    LockHolder, awake, cpu_time, is_full, is_remote, namespace, notification_service, notify,
    resolve_without_plugins, terminal_of,
};
pub use shutdown::{Catcher, shut_down, shutting_down};
pub use stop::{Stopped, Target, terminate_caller};
pub use table::{Process, Table};
