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

use super::{Identity, Mark, Process};
use crate::text::{join, warn};

/// A longer line is passed on in pieces.
const LONGEST_LINE: u64 = 16 << 20;
const TICK: Duration = Duration::from_millis(10);
/// Something that escaped us may hold a pipe open for ever.
const LAST_WORDS: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

pub enum Ending<T> {
    Exited(ExitStatus),
    Stopped(T),
}

enum News {
    Line(Stream, Vec<u8>),
    Exited,
}

pub struct Child {
    process: std::process::Child,
    /// None if it exited before we could look.
    pub identity: Option<Identity>,
    mark: Mark,
    spare: fn(&Process) -> bool,
    news: Receiver<News>,
    status: Option<ExitStatus>,
}

impl Child {
    /// It gets a process group of its own, so that a Ctrl-C reaches cuer alone, which ends it in order.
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
        let (sender, news) = mpsc::sync_channel(16);
        let (stdin, pid) = (process.stdin.take(), Pid::from_child(&process));
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        forward(process.stdout.take(), Stream::Out, sender.clone());
        forward(process.stderr.take(), Stream::Err, sender.clone());
        thread::spawn(move || {
            let _ = rustix::io::retry_on_intr(|| {
                waitid(
                    WaitId::Pid(pid),
                    WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
                )
            });
            sender.send(News::Exited)
        });
        Ok(Self {
            identity: Identity::of(process.id()),
            process,
            mark: mark.clone(),
            spare,
            news,
            status: None,
        })
    }

    /// Passes on its output until it exits or `veto` gives a reason to stop it. Its descendants end either way.
    pub fn wait_with<T>(
        mut self,
        mut on_line: impl FnMut(Stream, &[u8]),
        mut veto: impl FnMut() -> Result<Option<T>>,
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
                if let Some(reason) = veto()? {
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
        if !stopped.survivors.is_empty() {
            warn(format_args!(
                "process {pid} left these running, and they would not end: {}",
                join(&stopped.survivors, ", ")
            ));
        }
        Ok(*self.status.insert(self.process.wait()?))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

fn forward(pipe: Option<impl Read + Send + 'static>, stream: Stream, sender: SyncSender<News>) {
    thread::spawn(move || -> Option<()> {
        let mut pipe = BufReader::new(pipe?);
        loop {
            let mut line = Vec::new();
            pipe.by_ref()
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)
                .ok()
                .filter(|length| *length > 0)?;
            sender.send(News::Line(stream, line)).ok()?;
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
