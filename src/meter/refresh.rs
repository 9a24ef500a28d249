//! Bringing the index up to date: readers on every core, and one writer in short transactions.

use std::cmp::Reverse;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use foldhash::HashSet;

use super::discover::{self, LogFile};
use super::index::Index;
use super::lines::Splitter;
use super::read::{self, End, Stretch};
use super::stale::Stale;
use super::{Meter, RefreshScope};
use crate::progress::Progress;
use crate::store::files::{self, Lock};
use crate::store::{Sql, Turn};
use crate::text::warn;
use crate::units::Time;

/// Covers today in any time zone.
pub(super) const RECENT: Duration = Duration::from_hours(26);
const LOGS_SINCE: &str = "FROM log WHERE modified >= ? AND path IS NOT NULL";
/// The most findings in a transaction, which bounds memory and how long other processes wait for a gap.
const BATCH: usize = 48_000;
/// As how many findings a stretch counts by itself.
const STRETCH: usize = 24;
/// How many more stretches may wait.
const BACKLOG: usize = 512;
const WORTH_A_THREAD: u64 = 16 << 20;
/// How long an urgent refresh waits for another reader, and how much it then reads beside it.
const URGENT_PATIENCE: Duration = Duration::from_millis(50);
const URGENT_BYTES: u64 = 32 << 20;
/// How long any other refresh waits, before it reads the same logs beside that reader.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| {
        thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(16)
    });
    *CORES
}

impl Meter<'_> {
    /// Reads whatever is new. A log that cannot be read costs a warning, and the others still count.
    pub fn refresh(&self, reach: &RefreshScope) -> Result<()> {
        // A store that was restored, or a new copy of one, lacks more than these paths have gained.
        let is_renewed = self.machine.renew()?;
        let reach = if is_renewed && matches!(reach, RefreshScope::Paths(_)) {
            &RefreshScope::Urgent
        } else {
            reach
        };
        self.machine.persevere(|| {
            self.read_stale(reach)?;
            if self.machine.is_on_copy() {
                self.read_all_usage_files()
            } else {
                Ok(())
            }
        })
    }

    fn read_stale(&self, reach: &RefreshScope) -> Result<()> {
        let mut files = discover::find(&self.roots, reach);
        if !matches!(reach, RefreshScope::Paths(_)) {
            let horizon = if matches!(reach, RefreshScope::All) {
                Time::MIN
            } else {
                Time::now() - RECENT
            };
            let known = self
                .machine
                .db()
                .values(&format!("SELECT stamp {LOGS_SINCE}"), [horizon])?;
            let known = HashSet::<i64>::from_iter(known);
            files.retain(|file| !known.contains(&file.stamp));
        }
        files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());

        // With a lock each, nothing is read twice, and a long read of old logs holds up nobody who needs new ones.
        let (recent, old): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| {
            matches!(reach, RefreshScope::Paths(_)) || file.modified >= Time::now() - RECENT
        });
        let old = if matches!(reach, RefreshScope::All) {
            old
        } else {
            Vec::new()
        };
        for (files, name) in [(recent, "recent"), (old, "history")]
            .into_iter()
            .filter(|(files, _)| !files.is_empty())
        {
            let turn = match reach {
                RefreshScope::Paths(_) => Turn::Stalled,
                // Whoever holds the lock is not writing to our copy.
                _ if self.machine.is_on_copy() => Turn::Stalled,
                RefreshScope::Urgent => {
                    Lock::wait_at_most(&self.machine.lock_file(name), URGENT_PATIENCE)
                }
                RefreshScope::Recent | RefreshScope::All => {
                    Lock::wait_at_most(&self.machine.lock_file(name), PATIENCE)
                }
            };
            let stale = self.stale(files)?;
            let is_shared = matches!((reach, &turn), (RefreshScope::Urgent, Turn::Busy));
            self.read(if is_shared { newest(stale) } else { stale })?;
        }
        Ok(())
    }

    /// For a caller that comes several times a second: these paths and the logs that are known to be live. Logs
    /// that are new, or that wake after a day, are looked for every few seconds.
    pub fn refresh_often(&self, mut paths: Vec<PathBuf>) -> Result<()> {
        const LOOK_EVERY: Duration = Duration::from_secs(5);
        let marker = self.machine.dir.join("looked");
        let age = files::touched(&marker).and_then(|at| at.elapsed().ok());
        if age.is_none_or(|age| age > LOOK_EVERY) {
            self.refresh(&RefreshScope::Recent)?;
            // Without the marker, the next call only looks again.
            let _ = files::touch(&marker);
        } else {
            let live = self
                .machine
                .db()
                .values(&format!("SELECT path {LOGS_SINCE}"), [Time::now() - RECENT])?;
            paths.extend(live.into_iter().map(super::sessions::path));
        }
        self.refresh(&RefreshScope::Paths(paths))
    }

    fn read(&self, mut stale: Vec<Stale>) -> Result<()> {
        let total = stale.iter().map(Stale::unread).sum();
        // Huge logs go first, or one core would finish alone. Sorting the rest would leave the writer's work for last.
        stale.sort_by_key(|log| Reverse(log.unread() / (total / 64 + 1)));
        let progress = Progress::bytes("reading logs", total);
        let next = AtomicUsize::new(0);
        let read_on = |deliver: &mut dyn FnMut(usize, Stretch) -> Result<()>| {
            let (mut splitter, mut delivered) = (Splitter::default(), Ok(()));
            while delivered.is_ok()
                && let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(log) = stale.get(index)
            {
                read::read(
                    &log.file,
                    log.cursor.clone(),
                    &mut splitter,
                    &mut |stretch| {
                        if delivered.is_ok() {
                            delivered = deliver(index, stretch);
                        }
                    },
                );
                progress.advance(log.unread());
            }
            delivered
        };
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(BACKLOG);
            // A thread that only wrote would wait for a core, fall behind the readers, and finish alone. So this one
            // reads too, unless one log is most of the work and leaves a core idle.
            let only_writes = stale
                .first()
                .is_some_and(|log| log.unread() > WORTH_A_THREAD.max(total / 2));
            for _ in usize::from(!only_writes)..cores().min(stale.len()) {
                let sender = sender.clone();
                scope.spawn(move || {
                    read_on(&mut |index, stretch| Ok(sender.send((index, stretch))?))
                });
            }
            drop(sender);
            let (mut batch, mut findings) = (Vec::new(), 0);
            let mut gather = |index, stretch: Stretch| {
                for (index, stretch) in [(index, stretch)].into_iter().chain(receiver.try_iter()) {
                    findings += STRETCH + stretch.found.count();
                    batch.push((index, stretch));
                    // Large transactions cost least, but the last one is written with nothing to read beside it.
                    let unopened = stale.len().saturating_sub(next.load(Ordering::Relaxed));
                    if findings >= BATCH || unopened >= 32 && batch.len() >= 3 * unopened {
                        findings = 0;
                        self.store(&stale, std::mem::take(&mut batch))?;
                    }
                }
                Ok(())
            };
            if !only_writes {
                read_on(&mut gather)?;
            }
            receiver
                .iter()
                .try_for_each(|(index, stretch)| gather(index, stretch))?;
            if batch.is_empty() {
                Ok(())
            } else {
                self.store(&stale, batch)
            }
        })
    }

    fn store(&self, logs: &[Stale], mut batch: Vec<(usize, Stretch)>) -> Result<()> {
        let news: Vec<_> = Index::write(&self.machine.db(), |index| {
            batch
                .iter_mut()
                .map(|(log, stretch)| index.add_stretch(&logs[*log].file, stretch))
                .collect()
        })?;
        for ((log, stretch), newly_blind) in batch.iter().zip(news) {
            report(&logs[*log].file, stretch, newly_blind);
        }
        Ok(())
    }
}

/// A log that is too long to fit is left to the other reader.
fn newest(mut stale: Vec<Stale>) -> Vec<Stale> {
    let mut room = URGENT_BYTES;
    stale.sort_by_key(|log| Reverse(log.file.modified));
    stale.retain(|log| {
        room.checked_sub(log.unread())
            .inspect(|left| room = *left)
            .is_some()
    });
    stale
}

fn report(file: &LogFile, stretch: &Stretch, newly_blind: bool) {
    let path = file.path.display();
    if let Some(loss) = &stretch.loss {
        warn(format_args!(
            "{path}: skipped {loss}; every whole row is counted"
        ));
    }
    if let Some(reason) = stretch
        .end
        .as_ref()
        .and_then(End::blindness)
        .filter(|_| newly_blind)
    {
        warn(format_args!("cuer is blind to {path}: {reason}"));
    }
}
