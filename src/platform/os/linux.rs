//! Linux, mostly through `/proc`.

use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open, pidfd_send_signal};

use super::{LockHolder, OpenFile, ProcessStat};
use crate::platform::Process;

/// Its start is in ticks since boot, which unlike a time of day never moves.
pub fn stat_of(pid: u32) -> Option<ProcessStat> {
    let mut buffer = [0; 1024];
    let mut file = fs::File::open(format!("/proc/{pid}/stat")).ok()?;
    let length = file.read(&mut buffer).ok()?;
    // The second field is a name, which may hold spaces and brackets.
    let after_name = memchr::memrchr(b')', &buffer)? + 1;
    let fields: Vec<_> = str::from_utf8(&buffer[after_name..length])
        .ok()?
        .split_whitespace()
        .collect();
    // As proc(5) numbers them.
    let field = |number: usize| fields.get(number - 3).copied();

    // The state is the first thread's, which can end before the others.
    let is_zombie = matches!(field(3)?, "Z" | "X");
    let has_other_threads = !matches!(field(20)?, "0" | "1");
    if is_zombie && !has_other_threads {
        return None;
    }
    Some(ProcessStat {
        pid,
        parent: field(4)?.parse().ok()?,
        group: field(5)?.parse().ok()?,
        started: field(22)?.parse().ok()?,
    })
}

pub fn all_stats() -> Vec<ProcessStat> {
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| stat_of(entry.file_name().to_str()?.parse().ok()?))
        .collect()
}

/// Such as `pid:[4026531836]`.
pub fn namespace() -> String {
    fs::read_link("/proc/self/ns/pid")
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The boot, and the namespace, within which pids and start times mean anything.
pub fn epoch() -> &'static (String, String) {
    static EPOCH: LazyLock<(String, String)> = LazyLock::new(|| {
        (
            fs::read_to_string("/proc/sys/kernel/random/boot_id")
                .unwrap_or_default()
                .trim()
                .to_owned(),
            namespace(),
        )
    });
    &EPOCH
}

pub fn open_files(pid: u32) -> Vec<OpenFile> {
    let writable = |entry: fs::DirEntry| {
        let info = fs::read_to_string(format!(
            "/proc/{pid}/fdinfo/{}",
            entry.file_name().display()
        ))
        .ok()?;
        let field = |name| {
            info.lines()
                .find_map(|line| line.strip_prefix(name))
                .map(str::trim)
        };
        let mode = i32::from_str_radix(field("flags:")?, 8).ok()? & libc::O_ACCMODE;
        let file = (mode != libc::O_RDONLY)
            .then(|| fs::metadata(entry.path()))?
            .ok()?;
        Some(OpenFile {
            inode: (file.dev(), file.ino()),
            position: field("pos:")?.parse().ok()?,
        })
    };
    fs::read_dir(format!("/proc/{pid}/fd"))
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(writable)
        .collect()
}

/// A line of `/proc/locks` reads `1: POSIX ADVISORY WRITE 123 08:01:4567 0 EOF`, with the pid and
/// the inode.
pub fn lock_holder(file: &Path) -> Option<LockHolder> {
    let inode = format!(":{}", file.metadata().ok()?.ino());
    let holder = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, "WRITE", pid, file, ..] if file.ends_with(&inode) => pid.parse::<u32>().ok(),
        _ => None,
    };
    let locks = fs::read_to_string("/proc/locks").ok()?;
    let pid = locks
        .lines()
        .filter_map(holder)
        .find(|pid| *pid != std::process::id())?;
    Some(LockHolder {
        pid,
        is_suspended: Process::read(pid).is_some_and(|process| process.is_suspended),
    })
}

/// Whether the path is on a network file system, or on one that a virtual machine shares with its
/// host.
pub fn is_remote(path: &Path) -> bool {
    const REMOTE: [u32; 12] = [
        0x0000_6969, // NFS
        0x0000_517b, // SMB
        0xff53_4d42, // CIFS
        0xfe53_4d42, // SMB2
        0x0102_1997, // 9P, as /mnt/c is in WSL 2
        0x5346_4846, // DrvFs, as it is in WSL 1
        0x6573_5546, // FUSE: sshfs, virtiofs and others
        0x786f_4256, // VirtualBox
        0x00c3_6400, // Ceph
        0x5346_414f, // AFS
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
    ];
    rustix::fs::statfs(path).is_ok_and(|disk| REMOTE.contains(&(disk.f_type as u32)))
}

/// The terminal that is the process's stdin, if one is.
pub fn terminal_of(pid: u32) -> Option<PathBuf> {
    let input = fs::read_link(format!("/proc/{pid}/fd/0")).ok()?;
    (input.starts_with("/dev/pts") || input.to_str()?.starts_with("/dev/tty")).then_some(input)
}

/// Refers to one process for good, even after its pid is reused.
pub enum Handle {
    Pinned(OwnedFd),
    /// Before Linux 5.3, and in some sandboxes.
    Bare(Pid),
}

impl Handle {
    pub fn open(pid: Pid) -> Self {
        pidfd_open(pid, PidfdFlags::empty()).map_or(Self::Bare(pid), Self::Pinned)
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(match self {
            Self::Pinned(descriptor) => pidfd_send_signal(descriptor, signal),
            Self::Bare(pid) => kill_process(*pid, signal),
        }?)
    }
}

/// A static glibc still loads the host's name-service plugins, which may be built for another
/// glibc.
#[cfg_attr(
    all(target_env = "gnu", target_feature = "crt-static"),
    expect(unsafe_code)
)]
pub fn resolve_without_plugins() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> libc::c_int;
        }
        // SAFETY: the strings are static and end in NUL, and `main` calls this before it starts a
        // thread.
        unsafe {
            __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
            __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr());
        }
    }
}

pub fn notification_service() -> anyhow::Result<()> {
    Ok(notify_rust::get_server_information().map(drop)?)
}

/// Under cron there is no bus address, and the bus is found at its usual place in `/run/user`.
pub fn notify(title: &str, body: &str) -> anyhow::Result<()> {
    // Notification services read the body as markup.
    let body = body.replace('&', "&amp;").replace('<', "&lt;");
    notify_rust::Notification::new()
        .appname("cuer")
        .summary(title)
        .body(&body)
        .show()?;
    Ok(())
}

/// Writes a line to the process's stderr, if that can be opened.
pub fn tell(pid: u32, line: &str) {
    let mut options = fs::File::options();
    options
        .append(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    if let Ok(mut stderr) = options.open(format!("/proc/{pid}/fd/2")) {
        let _ = stderr.write_all(format!("{line}\n").as_bytes());
    }
}
