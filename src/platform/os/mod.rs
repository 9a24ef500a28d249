//! The same few functions for each operating system.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod system;

use std::fmt::{self, Display};
use std::path::Path;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
pub(super) use system::{Handle, all_stats, epoch, open_files, stat_of};
pub use system::{
    is_remote, namespace, notification_service, notify, resolve_without_plugins, tell, terminal_of,
};

/// A live process's place among the others.
pub(super) struct ProcessStat {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    pub started: u64,
}

/// A file that a process has open for writing.
#[derive(Clone, Debug)]
pub(super) struct OpenFile {
    /// The device and the inode, which name the file even if it lies in another mount namespace.
    pub inode: (u64, u64),
    pub position: u64,
}

/// Another process that has locked a file for writing.
pub struct LockHolder {
    pub pid: u32,
    /// As by Ctrl-Z, so it will not let go by itself.
    pub is_suspended: bool,
}

impl LockHolder {
    /// None if there is none, or the system does not say.
    pub fn of(file: &Path) -> Option<Self> {
        system::lock_holder(file)
    }
}

impl Display for LockHolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "process {}{}",
            self.pid,
            if self.is_suspended {
                " (suspended)"
            } else {
                ""
            }
        )
    }
}

/// Whether this user can write no more to the disk that holds the path.
pub fn is_full(path: &Path) -> bool {
    let is_root = rustix::process::geteuid().is_root();
    let free = |disk: &rustix::fs::StatVfs| if is_root { disk.f_bfree } else { disk.f_bavail };
    rustix::fs::statvfs(path).is_ok_and(|disk| disk.f_blocks > 0 && free(&disk) == 0)
}

/// The processor time that this process has used.
pub fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime)
        .try_into()
        .unwrap_or_default()
}

/// A clock that all processes share, that nobody can set, and that on Linux stands still during
/// sleep.
pub fn awake() -> Duration {
    clock_gettime(ClockId::Monotonic)
        .try_into()
        .unwrap_or_default()
}

/// Whether we were started by `nohup`, or the like.
#[expect(unsafe_code)]
pub(super) fn ignores_hangup() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only fills in
    // the old one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// The number of the user that this process runs as.
pub fn user_id() -> u32 {
    rustix::process::getuid().as_raw()
}
