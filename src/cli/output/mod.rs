//! The one writer: records as NDJSON or CSV, or a view of them for a person.

mod csv;
pub mod drawing;
pub mod manual;
pub mod prometheus;
pub mod statusline;
pub mod views;

mod table;

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use anyhow::Result;
use serde::Serialize;

pub use table::{Table, bar, clip};

use crate::text::printable;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Ndjson,
    Table,
    Csv,
    /// For `usage` only
    Prometheus,
}

/// Whoever read our output has had enough, which is no failure.
#[derive(Debug)]
pub struct ReaderLeft;

pub struct Output {
    pub format: Format,
    pub is_terminal: bool,
    sink: BufWriter<Stdout>,
    columns: Vec<String>,
}

impl Output {
    pub fn new(format: Option<Format>) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let format = format.unwrap_or(if is_terminal {
            Format::Table
        } else {
            Format::Ndjson
        });
        Self {
            format,
            is_terminal,
            sink: BufWriter::with_capacity(64 << 10, io::stdout()),
            columns: Vec::new(),
        }
    }

    pub fn emit<T: Serialize>(
        &mut self,
        record: &T,
        view: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        self.list(std::slice::from_ref(record), |_| view(record))
    }

    /// A line for each.
    pub fn each<T: Serialize>(&mut self, records: &[T], view: impl Fn(&T) -> String) -> Result<()> {
        self.list(records, |records| {
            crate::text::join(records.iter().map(view), "\n")
        })
    }

    pub fn list<T: Serialize>(
        &mut self,
        records: &[T],
        view: impl FnOnce(&[T]) -> String,
    ) -> Result<()> {
        match self.format {
            Format::Ndjson => {
                let mut line = Vec::new();
                records.iter().try_for_each(|record| {
                    line.clear();
                    serde_json::to_writer(&mut line, record)?;
                    line.push(b'\n');
                    self.raw(str::from_utf8(&line)?)
                })
            }
            Format::Csv => csv::render(records, &mut self.columns).and_then(|text| self.raw(&text)),
            Format::Table | Format::Prometheus => match view(records).trim_end() {
                "" => Ok(()),
                text => self.raw(&format!("{}\n", printable(text))),
            },
        }
    }

    /// Text that is itself the result, such as a prompt. Only a terminal is shielded from it.
    pub fn raw(&mut self, text: &str) -> Result<()> {
        let text = if self.is_terminal {
            printable(text)
        } else {
            text.into()
        };
        self.styled(&text)
    }

    /// Text whose escapes are cuer's own. Its caller has shielded whatever came from others.
    pub fn styled(&mut self, text: &str) -> Result<()> {
        self.sink.write_all(text.as_bytes()).map_err(explain)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.sink.flush().map_err(explain)
    }
}

fn explain(error: io::Error) -> anyhow::Error {
    if error.kind() == io::ErrorKind::BrokenPipe {
        anyhow::Error::msg(ReaderLeft)
    } else {
        anyhow::Error::new(error).context("cannot write the output")
    }
}

impl std::fmt::Display for ReaderLeft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the output was closed")
    }
}
