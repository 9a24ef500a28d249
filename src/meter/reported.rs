//! Spend that a command reports itself, by appending a line of JSON per request to `$CUER_USAGE_FILE`.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::lines::{Line, Splitter};
use super::{JobId, Meter};
use crate::agents::{Logged, Tokens};
use crate::text::warn;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reported {
    model: Option<String>,
    input: Logged,
    cache_write: Logged,
    cache_read: Logged,
    output: Logged,
    reasoning: Logged,
}

impl Meter<'_> {
    /// Takes in the whole lines after `offset`, and moves it on. Reading a line twice adds nothing.
    pub fn record_reported(&self, job: JobId, file: &Path, offset: &mut u64) -> Result<()> {
        if !file.metadata().is_ok_and(|stat| stat.len() > *offset) {
            return Ok(());
        }
        let (mut source, start, mut requests) = (File::open(file)?, *offset, Vec::new());
        source.seek(SeekFrom::Start(start))?;
        Splitter::default().split(source, |line, end| {
            match line {
                Line::Whole(line) if line.trim_ascii().is_empty() => {}
                Line::Whole(line) if let Some((model, tokens)) = parse(line) => {
                    requests.push((*offset, model, tokens))
                }
                _ => warn(
                    "a line in $CUER_USAGE_FILE is not counted: it is not a JSON object with token counts",
                ),
            }
            *offset = start + end;
        })?;
        self.record(job, requests)
    }
}

fn parse(line: &[u8]) -> Option<(String, Tokens)> {
    let Reported { model, input, cache_write, cache_read, output, reasoning } =
        serde_json::from_slice(line).ok()?;
    let counts = [input, cache_write, cache_read, output, reasoning, Logged(0)];
    let tokens = Tokens::from(counts.map(|count| count.0));
    (tokens.total() > 0).then(|| (model.unwrap_or_else(|| "unknown".into()), tokens))
}
