//! The same few functions for each operating system.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod system;

use std::path::PathBuf;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
pub(super) use system::{Handle, epoch, everyone, kin};
pub use system::{namespace, notification_service, open_files, resolve_without_plugins};

/// A live process's place among the others.
pub(super) struct Kin {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    pub started: u64,
}

/// A file that a process has open for writing.
pub struct OpenFile {
    /// Leads to the file even if it lies in another mount namespace.
    pub link: PathBuf,
    pub position: u64,
}

/// A clock that all processes share, that nobody can set, and that on Linux stands still during sleep.
pub fn awake() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

/// Whether we were started by `nohup`, or the like.
#[expect(unsafe_code)]
pub(super) fn ignores_hangup() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only fills in the old one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
