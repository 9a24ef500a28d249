//! The operating system: who a process is, starting and stopping it, and all code that differs
//! between systems. Nothing else in cuer sends a signal.

mod child;
mod command;
mod identity;
mod mark;
mod os;
mod shutdown;
mod stop;
mod suspend;
mod table;

pub use child::{Child, Ending, Stream};
pub use command::{await_briefly, output_of, shell, work_in};
pub use identity::Identity;
pub use mark::Mark;
pub use os::{
    LockHolder, awake, cpu_time, is_full, is_remote, namespace, notification_service, notify,
    resolve_without_plugins, tell, terminal_of, user_id,
};
pub use shutdown::{SignalCatcher, shut_down, shutting_down};
pub use stop::{Stopped, Target, terminate_caller};
pub use suspend::time_suspended;
pub use table::{Process, ProcessTable};
