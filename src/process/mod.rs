//! Who a process is, and stopping it. Nothing else in cuer signals, or differs by operating system.

mod child;
mod command;
mod identity;
mod os;
mod shutdown;
mod stop;
mod table;

pub use child::{Child, Ending, Stream};
pub use command::{await_briefly, output_of, shell, work_in};
pub use identity::Identity;
pub use os::{awake, namespace, notification_service, open_files, resolve_without_plugins};
pub use shutdown::{Catcher, shut_down, shutting_down};
pub use stop::{Mark, Stopped, Target};
pub use table::{Process, Table};
