//! What goes to stdout: records as NDJSON or CSV, or a view of them for a person.

mod csv;
pub mod graph;
pub mod lanes;
pub mod manual;
pub mod prometheus;
pub mod statusline;
mod table;
pub mod usage;
pub mod views;

use std::fmt;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use anyhow::Result;
use serde::Serialize;

pub use table::{Table, bar, clip};

use crate::text::{join, printable};
use csv::Csv;

/// As much as a pipe holds.
const BUFFER_BYTES: usize = 64 << 10;

/// How records are printed.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Ndjson,
    Table,
    Csv,
    /// For `usage` only
    Prometheus,
}

/// The one writer to stdout. A command gives it records, and a view that is called only if a
/// person is reading.
pub struct Output {
    pub format: Format,
    pub is_terminal: bool,
    stdout: BufWriter<Stdout>,
    csv: Csv,
}

impl Output {
    pub fn new(format: Option<Format>) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let default = if is_terminal {
            Format::Table
        } else {
            Format::Ndjson
        };
        Self {
            format: format.unwrap_or(default),
            is_terminal,
            stdout: BufWriter::with_capacity(BUFFER_BYTES, io::stdout()),
            csv: Csv::default(),
        }
    }

    /// One record.
    pub fn emit<T: Serialize>(
        &mut self,
        record: &T,
        view: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        self.list(std::slice::from_ref(record), |_| view(record))
    }

    /// Records that a person sees one below the other.
    pub fn each<T: Serialize>(&mut self, records: &[T], view: impl Fn(&T) -> String) -> Result<()> {
        self.list(records, |records| join(records.iter().map(view), "\n"))
    }

    /// Records that a person sees together, as in a table.
    pub fn list<T: Serialize>(
        &mut self,
        records: &[T],
        view: impl FnOnce(&[T]) -> String,
    ) -> Result<()> {
        match self.format {
            Format::Ndjson => self.ndjson(records),
            Format::Csv => {
                let text = self.csv.render(records)?;
                self.raw(&text)
            }
            Format::Table | Format::Prometheus => match view(records).trim_end() {
                "" => Ok(()),
                text => self.raw(&format!("{}\n", printable(text))),
            },
        }
    }

    fn ndjson(&mut self, records: &[impl Serialize]) -> Result<()> {
        let mut line = Vec::new();
        for record in records {
            line.clear();
            serde_json::to_writer(&mut line, record)?;
            line.push(b'\n');
            self.raw(str::from_utf8(&line)?)?;
        }
        Ok(())
    }

    /// Text that is itself the result, such as a prompt. Only a terminal is shielded from it.
    pub fn raw(&mut self, text: &str) -> Result<()> {
        if self.is_terminal {
            self.styled(&printable(text))
        } else {
            self.styled(text)
        }
    }

    /// Text whose escapes are cuer's own. Its caller has shielded whatever came from others.
    pub fn styled(&mut self, text: &str) -> Result<()> {
        self.stdout.write_all(text.as_bytes()).map_err(write_error)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.stdout.flush().map_err(write_error)
    }
}

/// Whoever read our output has had enough, as `head` does. It ends a command, but is no failure.
#[derive(Debug)]
pub struct ReaderLeft;

impl fmt::Display for ReaderLeft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the output was closed")
    }
}

fn write_error(error: io::Error) -> anyhow::Error {
    if error.kind() == io::ErrorKind::BrokenPipe {
        anyhow::Error::msg(ReaderLeft)
    } else {
        anyhow::Error::new(error).context("cannot write the output")
    }
}
