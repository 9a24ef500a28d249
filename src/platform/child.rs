//! A process that cuer starts, listens to, and leaves nothing of.

use std::fmt::{self, Display};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::{Identity, Mark, Process, suspend};

/// A longer line is passed on in pieces.
const LONGEST_LINE: u64 = 16 << 20;
/// How many lines may wait to be passed on before the child is held up.
const QUEUED_LINES: usize = 16;
/// How often the owner is asked whether to stop it.
const TICK: Duration = Duration::from_millis(10);
/// Something that escaped us may hold a pipe open for ever.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Stdout or stderr.
#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

/// How a child ended: by itself, or for a reason that its owner gave.
pub enum Ending<T> {
    Exited(ExitStatus),
    Stopped(T),
}

/// What a child's threads tell its owner.
enum News {
    Line(Stream, Vec<u8>),
    Exited,
}

/// A running child. Dropping it ends it, with all that it has started.
pub struct Child {
    process: std::process::Child,
    /// None if it exited before we could look.
    pub identity: Option<Identity>,
    /// The pids of its descendants that would not end.
    pub survivors: Vec<u32>,
    mark: Mark,
    spare: fn(&Process) -> bool,
    news: Receiver<News>,
    status: Option<ExitStatus>,
}

impl Child {
    /// It gets a process group of its own, so that a Ctrl-C reaches cuer alone, which ends it in
    /// order.
    pub fn start(
        mut command: Command,
        input: String,
        mark: &Mark,
        spare: fn(&Process) -> bool,
    ) -> Result<Self> {
        command.env(Mark::VARIABLE, &mark.value).process_group(0);
        let started = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut process =
            started.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let (sender, news) = mpsc::sync_channel(QUEUED_LINES);
        let pid = Pid::from_child(&process);
        if let Some(mut stdin) = process.stdin.take() {
            // It need not read its input.
            thread::spawn(move || stdin.write_all(input.as_bytes()));
        }
        forward(process.stdout.take(), Stream::Out, sender.clone());
        forward(process.stderr.take(), Stream::Err, sender.clone());
        // It is left unreaped, so that the number of its group cannot be reused before `end`.
        thread::spawn(move || {
            let _ = rustix::io::retry_on_intr(|| {
                waitid(
                    WaitId::Pid(pid),
                    WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
                )
            });
            sender.send(News::Exited)
        });
        let identity = Identity::of(process.id());
        suspend::register(mark, identity.clone(), spare);
        Ok(Self {
            identity,
            survivors: Vec::new(),
            process,
            mark: mark.clone(),
            spare,
            news,
            status: None,
        })
    }

    /// Passes on its output until it exits or `reason_to_stop` gives one. Its descendants end
    /// either way.
    pub fn wait_with<T>(
        &mut self,
        mut on_line: impl FnMut(Stream, &[u8]),
        mut reason_to_stop: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Ending<T>> {
        let mut next_tick = Instant::now();
        let reason = loop {
            match self
                .news
                .recv_timeout(next_tick.saturating_duration_since(Instant::now()))
            {
                Ok(News::Line(stream, line)) => on_line(stream, &line),
                Ok(News::Exited) => break None,
                Err(_) => {}
            }
            if Instant::now() >= next_tick {
                if let Some(reason) = reason_to_stop()? {
                    break Some(reason);
                }
                next_tick = Instant::now() + TICK;
            }
        };
        let status = self.end()?;
        let deadline = Instant::now() + LAST_WORDS;
        while let Some(Ok(news)) = deadline
            .checked_duration_since(Instant::now())
            .map(|left| self.news.recv_timeout(left))
        {
            if let News::Line(stream, line) = news {
                on_line(stream, &line);
            }
        }
        Ok(reason.map_or(Ending::Exited(status), Ending::Stopped))
    }

    fn end(&mut self) -> Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        let pid = self.process.id();
        let stopped = self
            .mark
            .stop_with_group(self.identity.as_ref(), Some(pid), &self.spare);
        ensure!(
            !stopped.survivors.contains(&pid),
            "process {pid} would not end"
        );
        self.survivors = stopped.survivors;
        let status = self.process.wait()?;
        self.status = Some(status);
        Ok(status)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.end();
        suspend::unregister(&self.mark);
    }
}

fn forward(pipe: Option<impl Read + Send + 'static>, stream: Stream, sender: SyncSender<News>) {
    let Some(pipe) = pipe else { return };
    thread::spawn(move || {
        let mut pipe = BufReader::new(pipe);
        loop {
            let mut line = Vec::new();
            let read = pipe
                .by_ref()
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line);
            if read.is_err() || line.is_empty() {
                return;
            }
            if sender.send(News::Line(stream, line)).is_err() {
                return;
            }
        }
    });
}

impl<T: Display> Display for Ending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "ended with {status}"),
            Self::Stopped(reason) => reason.fmt(f),
        }
    }
}
