//! Waiting for logs to grow. File events only wake us early: a timed scan finds whatever they miss.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::refresh::RefreshScope;
use crate::meter::Meter;

/// Lets a burst of writes become one read.
const SETTLE: Duration = Duration::from_millis(10);
/// While an agent's folder does not exist it cannot be watched, so it is looked for at
/// least this often.
const LOOK_FOR_FOLDERS: Duration = Duration::from_millis(250);
/// With a short interval, it is also looked for this many times between two scans.
const LOOKS_BETWEEN_SCANS: u32 = 40;
/// Scans any closer than this would keep a core busy.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(20);

/// Keeps the store up to date for a command that goes on running.
pub struct Follower {
    /// `None` if the system has no file events to spare.
    watcher: Option<RecommendedWatcher>,
    watched: HashSet<PathBuf>,
    waker: Sender<Vec<PathBuf>>,
    changes: Receiver<Vec<PathBuf>>,
    interval: Duration,
    next_scan: Instant,
}

impl Follower {
    /// `interval` is the time between two scans of all recent logs.
    pub fn new(interval: Duration) -> Self {
        let (sender, changes) = mpsc::channel();
        let waker = sender.clone();
        let forward = move |event: notify::Result<Event>| {
            let _ = sender.send(event.map(|event| event.paths).unwrap_or_default());
        };
        // The default mask reports opens too, with which a reader wakes itself.
        let watcher = RecommendedWatcher::new(
            forward,
            Config::default().with_event_kinds(EventKindMask::CORE),
        )
        .ok();
        Self {
            watcher,
            watched: HashSet::new(),
            waker,
            changes,
            interval: interval.max(SHORTEST_INTERVAL),
            next_scan: Instant::now(),
        }
    }

    /// Ends a wait from another thread.
    pub fn waker(&self) -> impl Fn() + Send + Sync + use<> {
        let sender = self.waker.clone();
        move || drop(sender.send(Vec::new()))
    }

    /// Waits until a log changes, a scan is due, the waker is used or `longest` passes, then reads
    /// what is new. The first call does not wait.
    pub fn follow(&mut self, meter: &Meter, longest: Duration) -> Result<()> {
        let deadline = Instant::now() + longest.min(self.interval);
        let mut changed = BTreeSet::new();
        loop {
            changed.extend(self.watch_new_folders(meter));
            let left = deadline
                .min(self.next_scan)
                .saturating_duration_since(Instant::now());
            if left.is_zero() || !changed.is_empty() {
                break;
            }
            let pause = LOOK_FOR_FOLDERS.min(self.interval / LOOKS_BETWEEN_SCANS);
            if let Ok(paths) = self.changes.recv_timeout(left.min(pause)) {
                // The waker sends no paths, and wants no delay.
                if !paths.is_empty() {
                    std::thread::sleep(SETTLE);
                }
                changed.extend(paths);
                break;
            }
        }
        changed.extend(self.changes.try_iter().flatten());
        if Instant::now() < self.next_scan {
            return meter.refresh(&RefreshScope::Paths(changed.into_iter().collect()));
        }
        self.next_scan = Instant::now() + self.interval;
        meter.refresh(&RefreshScope::Urgent)
    }

    /// Returns the folders that have appeared since the last call.
    fn watch_new_folders(&mut self, meter: &Meter) -> Vec<PathBuf> {
        let mut added = Vec::new();
        for folder in meter.roots.iter().flat_map(|root| &root.folders) {
            if self.watched.contains(&folder.path) || !folder.path.exists() {
                continue;
            }
            let (path, mode) = match folder.path.parent() {
                // A database's write-ahead log lies beside it.
                Some(parent) if folder.path.is_file() => (parent, RecursiveMode::NonRecursive),
                _ if folder.depth == 0 => (&*folder.path, RecursiveMode::NonRecursive),
                _ => (&*folder.path, RecursiveMode::Recursive),
            };
            // Watches come from a small pool. Without one, the timed scan still does the job.
            if let Some(watcher) = &mut self.watcher {
                let _ = watcher.watch(path, mode);
            }
            self.watched.insert(folder.path.clone());
            added.push(folder.path.clone());
        }
        added
    }
}
