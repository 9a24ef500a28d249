//! Reading many logs at once: readers on every core, and one writer in short transactions.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use anyhow::Result;

use super::chunk::Chunk;
use super::lines::Splitter;
use super::stale::StaleLog;
use super::{cores, read};
use crate::meter::store::Batch;
use crate::progress::Progress;
use crate::store::Machine;

/// The most findings in a transaction, which bounds memory and how long other processes wait.
const FINDINGS_IN_A_BATCH: usize = 48_000;
/// As how many findings a chunk counts by itself.
const FINDINGS_FOR_A_CHUNK: usize = 24;
/// How many chunks may wait for the writer.
const WAITING_CHUNKS: usize = 512;
/// A log with less than this to read is over too soon to need a core of its own.
const BYTES_WORTH_A_THREAD: u64 = 16 << 20;
/// A log is huge if it has more than one part in this many of all that is to be read.
const HUGE_SHARE: u64 = 64;

/// Reads and stores what is new in these logs.
pub fn run(machine: &Machine, mut logs: Vec<StaleLog>) -> Result<()> {
    let total: u64 = logs.iter().map(StaleLog::unread).sum();
    // Huge logs go first, or one core would finish alone. To sort the others too would leave the
    // smallest, which are most of the writer's work, for last.
    logs.sort_by_key(|log| Reverse(log.unread() / (total / HUGE_SHARE + 1)));
    let work = &Worklist {
        logs: &logs,
        next: AtomicUsize::new(0),
        progress: Progress::bytes("reading logs", total),
    };

    // A thread that only wrote would wait for a core, fall behind the readers, and finish alone.
    // So this one reads too, unless one log is most of the work and leaves a core idle.
    let largest = logs.first().map_or(0, StaleLog::unread);
    let reads_too = largest <= BYTES_WORTH_A_THREAD.max(total / 2);
    let readers = cores::count().min(logs.len());
    let helpers = readers.saturating_sub(usize::from(reads_too));

    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(WAITING_CHUNKS);
        for _ in 0..helpers {
            let sender = sender.clone();
            // Sending fails only once the writer has, and that error is the one to report.
            scope.spawn(move || work.read(&mut |log, chunk| Ok(sender.send((log, chunk))?)));
        }
        drop(sender);

        let mut writer = BatchWriter::new(machine, work);
        if reads_too {
            work.read(&mut |log, chunk| {
                writer.add(log, chunk)?;
                for (log, chunk) in receiver.try_iter() {
                    writer.add(log, chunk)?;
                }
                Ok(())
            })?;
        }
        for (log, chunk) in receiver {
            writer.add(log, chunk)?;
        }
        writer.flush()
    })
}

/// The logs to read, from which each reader takes the next.
struct Worklist<'a> {
    logs: &'a [StaleLog],
    next: AtomicUsize,
    progress: Progress,
}

impl Worklist<'_> {
    /// Reads logs until none is left or `deliver` fails. That is given each log's
    /// place in the list.
    fn read(&self, deliver: &mut dyn FnMut(usize, Chunk) -> Result<()>) -> Result<()> {
        let mut splitter = Splitter::default();
        loop {
            let place = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(log) = self.logs.get(place) else {
                return Ok(());
            };
            let mut delivered = Ok(());
            read::read(&log.file, log.cursor.clone(), &mut splitter, &mut |chunk| {
                if delivered.is_ok() {
                    delivered = deliver(place, chunk);
                }
            });
            delivered?;
            self.progress.advance(log.unread());
        }
    }

    fn unopened(&self) -> usize {
        let taken = self.next.load(Ordering::Relaxed);
        self.logs.len().saturating_sub(taken)
    }
}

/// Gathers chunks, and stores them a batch at a time.
struct BatchWriter<'a> {
    machine: &'a Machine,
    work: &'a Worklist<'a>,
    /// Each with its log's place in the list.
    chunks: Vec<(usize, Chunk)>,
    findings: usize,
}

impl<'a> BatchWriter<'a> {
    fn new(machine: &'a Machine, work: &'a Worklist) -> Self {
        Self {
            machine,
            work,
            chunks: Vec::new(),
            findings: 0,
        }
    }

    fn add(&mut self, log: usize, chunk: Chunk) -> Result<()> {
        self.findings += FINDINGS_FOR_A_CHUNK + chunk.found.count();
        self.chunks.push((log, chunk));
        if self.findings >= FINDINGS_IN_A_BATCH || self.is_near_the_end() {
            self.flush()?;
        }
        Ok(())
    }

    /// Large transactions cost least, but the last is written with nothing to read beside it. So
    /// towards the end they shrink.
    fn is_near_the_end(&self) -> bool {
        /// Fewer logs than this are read before a transaction beside them would end.
        const FEWEST_LEFT: usize = 32;
        const GATHERED_FOR_EACH_LEFT: usize = 3;
        let left = self.work.unopened();
        left >= FEWEST_LEFT && self.chunks.len() >= GATHERED_FOR_EACH_LEFT * left
    }

    fn flush(&mut self) -> Result<()> {
        if self.chunks.is_empty() {
            return Ok(());
        }
        let db = self.machine.db();
        let mut warnings = Vec::new();
        Batch::write(&db, |batch| {
            for (log, chunk) in self.chunks.drain(..) {
                chunk.store(&self.work.logs[log].file, &db, batch, &mut warnings)?;
            }
            Ok(())
        })?;
        self.findings = 0;
        for warning in warnings {
            self.machine.env.warnings.warn(warning);
        }
        Ok(())
    }
}
