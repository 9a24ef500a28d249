//! Bringing the index up to date: readers on every core, and one writer in short transactions.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::discover::{self, LogFile};
use super::index::Index;
use super::lines::Splitter;
use super::read::{self, Cursor, End, Stretch};
use super::{Meter, Reach};
use crate::agents::Format;
use crate::store::files::Lock;
use crate::store::{Json, Sql};
use crate::text::{Progress, warn};
use crate::units::Time;

/// Covers today in any time zone.
pub(super) const RECENT: Duration = Duration::from_hours(26);
/// How many stretches make a transaction. Other processes write in the gaps. Each one rewrites pages all over the
/// index of requests, so a longer read takes larger ones.
const BATCH: RangeInclusive<usize> = 96..=512;
/// How many more may wait, which bounds memory.
const BACKLOG: usize = 256;
/// How long an urgent refresh waits for another reader, and how much it then reads beside it.
const PATIENCE: Duration = Duration::from_millis(50);
const URGENT_BYTES: u64 = 32 << 20;

pub(super) fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(16));
    *CORES
}

struct Stale {
    file: LogFile,
    cursor: Cursor,
}

impl Stale {
    fn unread(&self) -> u64 {
        if matches!(self.file.format, Format::Database(_)) {
            0
        } else {
            self.file.size.saturating_sub(self.cursor.offset)
        }
    }
}

impl Meter<'_> {
    /// Reads whatever is new. A log that cannot be read costs a warning, and the others still count.
    pub fn refresh(&self, reach: &Reach) -> Result<()> {
        let horizon = if matches!(reach, Reach::All) { Time::MIN } else { Time::now() - RECENT };
        let (mut files, known) = thread::scope(|scope| {
            if let Reach::Paths(_) = reach {
                return (discover::find(&self.sources, reach), Ok(HashMap::new()));
            }
            let sources = &self.sources;
            let files = scope.spawn(move || discover::find(sources, reach));
            let known = self.stamps(horizon);
            (files.join().unwrap_or_default(), known)
        });
        let known = known?;
        files.retain(|file| {
            known.get(file.path.as_os_str().as_bytes()) != Some(&(file.stamp, file.agent.logs.version))
        });

        // With a lock each, nothing is read twice, and a long read of old logs holds up nobody who needs new ones.
        let (recent, old): (Vec<_>, Vec<_>) = files
            .into_iter()
            .partition(|file| matches!(reach, Reach::Paths(_)) || file.modified >= Time::now() - RECENT);
        let old = if matches!(reach, Reach::All) { old } else { Vec::new() };
        for (files, name) in
            [(recent, "recent"), (old, "history")].into_iter().filter(|(files, _)| !files.is_empty())
        {
            let lock = match reach {
                Reach::Paths(_) => None,
                Reach::Urgent => Lock::wait_at_most(&self.machine.lock_file(name), PATIENCE)?,
                Reach::Recent | Reach::All => Some(Lock::wait(&self.machine.lock_file(name))?),
            };
            let stale = self.stale(files)?;
            self.read(if matches!(reach, Reach::Urgent) && lock.is_none() { newest(stale) } else { stale })?;
        }
        Ok(())
    }

    /// For a caller that comes several times a second: these paths and the logs that are known to be live. Logs
    /// that are new, or that wake after a day, are looked for every few seconds.
    pub fn refresh_often(&self, mut paths: Vec<PathBuf>) -> Result<()> {
        const LOOK_EVERY: Duration = Duration::from_secs(5);
        let marker = self.machine.dir.join("looked");
        let age = marker.metadata().and_then(|stat| stat.modified()).ok().and_then(|at| at.elapsed().ok());
        if age.is_none_or(|age| age > LOOK_EVERY) {
            self.refresh(&Reach::Recent)?;
            std::fs::write(marker, "\n")?;
        }
        paths.extend(self.stamps(Time::now() - RECENT)?.into_keys().map(super::sessions::path));
        self.refresh(&Reach::Paths(paths))
    }

    fn stamps(&self, since: Time) -> Result<HashMap<Vec<u8>, (i64, u32)>> {
        let sql = "SELECT path, stamp, version FROM log WHERE modified >= ? AND path IS NOT NULL";
        let rows = self.machine.db.rows(sql, [since], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?;
        Ok(rows.into_iter().collect())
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
                read::read(&log.file, log.cursor.clone(), &mut splitter, &mut |stretch| {
                    if delivered.is_ok() {
                        delivered = deliver(index, stretch);
                    }
                });
                progress.advance(log.unread());
            }
            delivered
        };
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(BACKLOG);
            // One more thread than there are cores, since the one that writes also waits for the disk.
            for _ in 0..cores().min(stale.len().saturating_sub(1)) {
                let sender = sender.clone();
                scope.spawn(move || read_on(&mut |index, stretch| Ok(sender.send((index, stretch))?)));
            }
            drop(sender);
            // This thread reads too, but writing comes first. A thread that only wrote would fall behind the
            // readers, and finish alone.
            let (mut batch, enough) = (Vec::new(), (stale.len() / 12).clamp(*BATCH.start(), *BATCH.end()));
            let mut gather = |index, stretch| {
                batch.push((index, stretch));
                batch.extend(receiver.try_iter().take(BACKLOG));
                if batch.len() < enough { Ok(()) } else { self.store(&stale, &std::mem::take(&mut batch)) }
            };
            read_on(&mut gather)?;
            receiver.iter().try_for_each(|(index, stretch)| gather(index, stretch))?;
            if batch.is_empty() { Ok(()) } else { self.store(&stale, &batch) }
        })
    }

    /// Asks again, since whoever held the lock may have read them, and forgets what an older reader made of them.
    fn stale(&self, files: Vec<LogFile>) -> Result<Vec<Stale>> {
        let db = &self.machine.db;
        let (mut stale, mut outdated) = (Vec::new(), Vec::new());
        db.snapshot(|| {
            for file in files {
                let sql = "SELECT id, stamp, version, cursor FROM log WHERE path = ?";
                let known: Option<(i64, i64, u32, Option<Json<Cursor>>)> =
                    db.row(sql, [file.path.as_os_str().as_bytes()], |row| row.try_into())?;
                let cursor = match known {
                    Some((id, _, version, _)) if version != file.agent.logs.version => {
                        outdated.push((id, file.agent.logs.version));
                        None
                    }
                    Some((_, stamp, ..)) if stamp == file.stamp => continue,
                    known => known.and_then(|(.., cursor)| cursor),
                };
                stale.push(Stale { file, cursor: cursor.map(|json| json.0).unwrap_or_default() });
            }
            Ok(())
        })?;
        if !outdated.is_empty() {
            Index::write(db, |index| index.forget(&outdated))?;
        }
        Ok(stale)
    }

    fn store(&self, logs: &[Stale], batch: &[(usize, Stretch)]) -> Result<()> {
        let batch = || batch.iter().map(|(index, stretch)| (&logs[*index].file, stretch));
        let news: Vec<_> = Index::write(&self.machine.db, |index| {
            batch().map(|(file, stretch)| index.add_stretch(file, stretch)).collect()
        })?;
        batch().zip(news).for_each(|((file, stretch), newly_blind)| report(file, stretch, newly_blind));
        Ok(())
    }
}

/// A log that is too long to fit is left to the other reader.
fn newest(mut stale: Vec<Stale>) -> Vec<Stale> {
    let mut room = URGENT_BYTES;
    stale.sort_by_key(|log| Reverse(log.file.modified));
    stale.retain(|log| room.checked_sub(log.unread()).inspect(|left| room = *left).is_some());
    stale
}

fn report(file: &LogFile, stretch: &Stretch, newly_blind: bool) {
    let path = file.path.display();
    if let Some(loss) = &stretch.loss {
        warn(format_args!("{path}: skipped {loss}; every whole row is counted"));
    }
    if let Some(reason) = stretch.end.as_ref().and_then(End::blindness).filter(|_| newly_blind) {
        warn(format_args!("cuer is blind to {path}: {reason}"));
    }
}
