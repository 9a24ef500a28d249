//! Which logs a refresh reads, and how it shares them with other processes.
//!
//! Reading a log twice is harmless, so the locks here only save work. Nobody waits long for one.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use foldhash::HashSet;

use super::discover::{self, LogFile};
use super::pipeline;
use super::stale::{self, StaleLog};
use crate::meter::Meter;
use crate::meter::store::logs::{self, RECENT};
use crate::store::files::{self, Lock};
use crate::store::{Machine, Turn};
use crate::units::Time;

/// With a lock each, a long read of old logs holds up nobody who needs the new ones.
const RECENT_LOCK: &str = "recent";
const HISTORY_LOCK: &str = "history";
/// How long a refresh waits for another reader, before it reads the same logs beside that one.
const PATIENCE: Duration = Duration::from_secs(5);
/// The same for an urgent refresh, and how much it then reads.
const URGENT_PATIENCE: Duration = Duration::from_millis(50);
const URGENT_BYTES: u64 = 32 << 20;

/// Which logs a refresh looks at.
pub enum RefreshScope {
    All,
    /// Those written in the last day or so: all that a live view needs.
    Recent,
    /// The same, but if another process is in a long read, only the newest, without waiting for it.
    Urgent,
    /// These files and directories.
    Paths(Vec<PathBuf>),
}

impl<'a> Meter<'a> {
    /// With the user's configuration, and up to date with the recent logs.
    pub fn current(machine: &'a Machine) -> Result<Self> {
        let meter = Self::open(machine)?;
        meter.refresh(&RefreshScope::Recent)?;
        Ok(meter)
    }

    /// Reads whatever is new. A log that cannot be read costs a warning, and the others count.
    pub fn refresh(&self, scope: &RefreshScope) -> Result<()> {
        let is_renewed = self.machine.renew()?;
        let scope = match scope {
            // A store that was restored, or a new copy of one, lacks more than these have gained.
            RefreshScope::Paths(_) if is_renewed => &RefreshScope::Urgent,
            scope => scope,
        };
        self.machine.persevere(|| {
            self.read_logs(scope)?;
            if self.machine.is_on_copy() {
                self.read_all_usage_files()?;
            }
            Ok(())
        })
    }

    /// For a caller that comes several times a second: these paths, and the logs that are known to
    /// be live. Logs that are new, or that wake after a day, are looked for every few seconds.
    pub fn refresh_often(&self, mut paths: Vec<PathBuf>) -> Result<()> {
        const LOOK_EVERY: Duration = Duration::from_secs(5);
        let marker = self.machine.dir.join("looked");
        let age = files::touched(&marker).and_then(|at| at.elapsed().ok());
        if age.is_none_or(|age| age > LOOK_EVERY) {
            self.refresh(&RefreshScope::Recent)?;
            // Without the marker, the next call only looks again.
            let _ = files::touch(&marker);
        } else {
            paths.extend(logs::paths_since(&self.machine.db(), Time::now() - RECENT)?);
        }
        self.refresh(&RefreshScope::Paths(paths))
    }

    fn read_logs(&self, scope: &RefreshScope) -> Result<()> {
        let horizon = Time::now() - RECENT;
        match scope {
            RefreshScope::Paths(paths) => {
                let found = discover::at_paths(&self.roots, paths, &self.machine.env.warnings);
                self.read_files(each_once(found))
            }
            RefreshScope::Recent | RefreshScope::Urgent => {
                self.read_in_turn(self.changed_since(horizon)?, RECENT_LOCK, scope)
            }
            RefreshScope::All => {
                let changed = self.changed_since(Time::MIN)?.into_iter();
                let (recent, old) = changed.partition(|file| file.modified >= horizon);
                self.read_in_turn(recent, RECENT_LOCK, scope)?;
                self.read_in_turn(old, HISTORY_LOCK, scope)
            }
        }
    }

    /// The logs written since then that the store does not know as they are. One query tells them.
    fn changed_since(&self, since: Time) -> Result<Vec<LogFile>> {
        let mut found = discover::all(&self.roots, &self.machine.env.warnings);
        let known = HashSet::from_iter(logs::fingerprints_since(&self.machine.db(), since)?);
        found.retain(|file| file.modified >= since && !known.contains(&file.fingerprint));
        Ok(each_once(found))
    }

    /// Lets another process that holds the lock finish first, since it may be reading the same.
    fn read_in_turn(&self, files: Vec<LogFile>, lock: &str, scope: &RefreshScope) -> Result<()> {
        // Whoever holds the lock is not writing to our copy.
        if files.is_empty() || self.machine.is_on_copy() {
            return self.read_files(files);
        }
        let is_urgent = matches!(scope, RefreshScope::Urgent);
        let patience = if is_urgent { URGENT_PATIENCE } else { PATIENCE };
        let turn = Lock::wait_at_most(&self.machine.lock_file(lock), patience);
        let mut stale = stale::among(&self.machine.db(), files)?;
        if is_urgent && matches!(turn, Turn::Busy) {
            stale = newest(stale, URGENT_BYTES);
        }
        pipeline::run(self.machine, stale)
    }

    fn read_files(&self, files: Vec<LogFile>) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        pipeline::run(self.machine, stale::among(&self.machine.db(), files)?)
    }
}

/// In the order of their paths. Two folders that overlap find the same files.
fn each_once(mut files: Vec<LogFile>) -> Vec<LogFile> {
    files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
    files
}

/// The newest logs that fit in so many bytes. One that is too long is left to the other reader.
fn newest(mut stale: Vec<StaleLog>, mut room: u64) -> Vec<StaleLog> {
    stale.sort_by_key(|log| Reverse(log.file.modified));
    let mut fitting = Vec::new();
    for log in stale {
        if log.unread() <= room {
            room -= log.unread();
            fitting.push(log);
        }
    }
    fitting
}
