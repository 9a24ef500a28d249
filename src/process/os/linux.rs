use std::fs;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::sync::LazyLock;

use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open, pidfd_send_signal};

use super::{Kin, OpenFile};

/// Its start is in ticks since boot, which unlike a time of day never moves.
pub fn kin(pid: u32) -> Option<Kin> {
    let mut stat = [0; 1024];
    let length = fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
    // The name may hold spaces and brackets.
    let mut fields =
        str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..length]).ok()?.split_whitespace();
    let (state, parent, group) = (fields.next()?, fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    let (threads, started) = (fields.nth(14)?, fields.nth(1)?.parse().ok()?);
    // The state is the first thread's, which can end before the others.
    (!matches!(state, "Z" | "X") || !matches!(threads, "0" | "1")).then_some(Kin {
        pid,
        parent,
        group,
        started,
    })
}

pub fn everyone() -> Vec<Kin> {
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| kin(entry.file_name().to_str()?.parse().ok()?))
        .collect()
}

/// Such as `pid:[4026531836]`.
pub fn namespace() -> String {
    fs::read_link("/proc/self/ns/pid").unwrap_or_default().to_string_lossy().into_owned()
}

/// The boot, and the namespace, within which pids and start times mean anything.
pub fn epoch() -> &'static (String, String) {
    static EPOCH: LazyLock<(String, String)> = LazyLock::new(|| {
        (
            fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned(),
            namespace(),
        )
    });
    &EPOCH
}

pub fn open_files(pid: u32) -> Vec<OpenFile> {
    let writable = |entry: fs::DirEntry| {
        let info = fs::read_to_string(format!("/proc/{pid}/fdinfo/{}", entry.file_name().display())).ok()?;
        let field = |name| info.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let mode = i32::from_str_radix(field("flags:")?, 8).ok()? & libc::O_ACCMODE;
        (mode != libc::O_RDONLY)
            .then_some(OpenFile { link: entry.path(), position: field("pos:")?.parse().ok()? })
    };
    fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten().filter_map(writable).collect()
}

/// Refers to one process for good, even after its pid is reused.
pub enum Handle {
    Pinned(OwnedFd),
    /// Before Linux 5.3, and in some sandboxes.
    Bare(Pid),
}

impl Handle {
    pub fn open(pid: Pid) -> io::Result<Self> {
        match pidfd_open(pid, PidfdFlags::empty()) {
            Err(Errno::NOSYS | Errno::PERM) => Ok(Self::Bare(pid)),
            opened => Ok(Self::Pinned(opened?)),
        }
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(match self {
            Self::Pinned(descriptor) => pidfd_send_signal(descriptor, signal),
            Self::Bare(pid) => kill_process(*pid, signal),
        }?)
    }
}

/// A static glibc still loads the host's name-service plugins, which may be built for another glibc.
#[cfg_attr(all(target_env = "gnu", target_feature = "crt-static"), expect(unsafe_code))]
pub fn resolve_without_plugins() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> libc::c_int;
        }
        // SAFETY: the strings are static and end in NUL, and `main` calls this before it starts a thread.
        unsafe {
            __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
            __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr());
        }
    }
}

pub fn notification_service() -> anyhow::Result<()> {
    Ok(notify_rust::get_server_information().map(drop)?)
}
