//! Reading what is new in one log.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::discover::LogFile;
use super::lines::{Line, Splitter, salvage};
use crate::agents::{Findings, Format, LONGEST_ROW, Rows, decode};
use crate::text::plural;

const ANCHOR: u64 = 512;
/// More rows than any agent writes before its first reply.
const ROWS_WITHOUT_A_REPLY: u64 = 100;
const ROWS_WITHOUT_A_CONVERSATION: u64 = 10;

/// Where to go on from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cursor {
    pub offset: u64,
    /// A hash of the bytes just before `offset`, which tells a file that grew from one that was rewritten.
    anchor: u64,
    rows: u64,
    has_conversation: bool,
    understood: Option<bool>,
    pub state: String,
}

impl Cursor {
    fn absorb(&mut self, found: &Findings) {
        self.understood = found.understood.or(self.understood);
        self.has_conversation |=
            found.threads.iter().any(|thread| thread.cwd.is_some() || thread.activity.is_some());
    }

    fn is_blind(&self) -> bool {
        let patience = if self.has_conversation { ROWS_WITHOUT_A_REPLY } else { ROWS_WITHOUT_A_CONVERSATION };
        self.understood.map_or(self.rows >= patience, |understood| !understood)
    }
}

/// One stretch of a log, to be stored whole or not at all.
#[derive(Default)]
pub struct Stretch {
    /// The file is no longer the one that was read before.
    pub rewritten: bool,
    pub found: Findings,
    pub cursor: Option<Cursor>,
    /// What was skipped, for the user.
    pub loss: Option<String>,
    pub end: Option<End>,
}

pub enum End {
    Read,
    NotUnderstood,
    Unreadable(String),
}

impl End {
    pub fn blindness(&self) -> Option<String> {
        match self {
            Self::Read => None,
            Self::NotUnderstood => Some("it has rows, but no usage in a form that this release knows".into()),
            Self::Unreadable(cause) => Some(format!("it cannot be read: {cause}")),
        }
    }
}

pub fn read(log: &LogFile, mut cursor: Cursor, splitter: &mut Splitter, emit: &mut dyn FnMut(Stretch)) {
    let mut emit_found = |found: Findings, cursor: &mut Cursor| {
        cursor.absorb(&found);
        emit(Stretch { found, ..Stretch::default() });
    };
    let outcome = match log.format {
        Format::Lines(open) => return read_lines(log, open, cursor, splitter, emit),
        Format::Document(read) => {
            let mut found = Findings::default();
            read(&log.path, &mut found).map(|()| emit_found(found, &mut cursor))
        }
        Format::Database(read) => {
            let mut bookmark = std::mem::take(&mut cursor.state);
            let outcome = read(&log.path, &mut bookmark, &mut |found| emit_found(found, &mut cursor));
            cursor.state = bookmark;
            outcome
        }
    };
    emit(Stretch { end: Some(end(outcome, &cursor)), cursor: Some(cursor), ..Stretch::default() });
}

fn end(outcome: Result<()>, cursor: &Cursor) -> End {
    match outcome {
        Ok(()) if cursor.is_blind() => End::NotUnderstood,
        Ok(()) => End::Read,
        // serde's message can quote what it choked on.
        Err(error) if error.is::<serde_json::Error>() => {
            End::Unreadable("it is not the JSON that was expected".into())
        }
        Err(error) => End::Unreadable(error.to_string()),
    }
}

type Open = fn(&Path, &str) -> Box<dyn Rows>;

fn read_lines(
    log: &LogFile,
    open: Open,
    mut cursor: Cursor,
    splitter: &mut Splitter,
    emit: &mut dyn FnMut(Stretch),
) {
    let mut stretch = Stretch::default();
    let mut read = || -> Result<()> {
        let file = File::open(&log.path)?;
        let compressed = log.path.extension().is_some_and(|extension| extension == "zst");
        if cursor.offset > 0 && (compressed || anchor(&file, cursor.offset) != Some(cursor.anchor)) {
            (cursor, stretch.rewritten) = (Cursor::default(), true);
        }
        let start = cursor.offset;
        (&file).seek(SeekFrom::Start(start))?;
        let source: Box<dyn Read> =
            if compressed { Box::new(zstd::Decoder::new(&file)?) } else { Box::new(&file) };
        let mut rows = open(&log.path, &cursor.state);
        let (mut damaged, mut too_long) = (0, 0);
        let save = |cursor: &mut Cursor, rows: &dyn Rows, stretch: &mut Stretch| {
            cursor.absorb(&stretch.found);
            (cursor.anchor, cursor.state) = (anchor(&file, cursor.offset).unwrap_or_default(), rows.state());
            stretch.cursor = Some(cursor.clone());
        };
        let outcome = splitter.split(source, |line, consumed| {
            match line {
                Line::Whole(line) => damaged += usize::from(!read_line(&mut *rows, line, &mut stretch.found)),
                Line::TooLong => too_long += 1,
            }
            (cursor.offset, cursor.rows) = (start + consumed, cursor.rows + 1);
            if stretch.found.count() >= Findings::AT_ONCE {
                save(&mut cursor, &*rows, &mut stretch);
                emit(std::mem::take(&mut stretch));
            }
        });
        save(&mut cursor, &*rows, &mut stretch);
        stretch.loss = describe_loss(damaged, too_long);
        Ok(outcome?)
    };
    let outcome = read();
    emit(Stretch { end: Some(end(outcome, &cursor)), ..stretch });
}

/// Returns whether all of the line was sound.
fn read_line(rows: &mut dyn Rows, line: &[u8], found: &mut Findings) -> bool {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if !rows.sieve().passes(line) {
        return matches!(line, [] | [b'{', .., b'}']);
    }
    if line.starts_with(b"{") && rows.read(&decode(line), found).is_ok() {
        return true;
    }
    let pieces = salvage(line);
    let counted: usize =
        pieces.into_iter().filter(|row| rows.read(&decode(row), found).is_ok()).map(<[u8]>::len).sum();
    counted == line.len()
}

fn anchor(file: &File, offset: u64) -> Option<u64> {
    let mut bytes = [0; ANCHOR as usize];
    let bytes = &mut bytes[..offset.min(ANCHOR) as usize];
    file.read_exact_at(bytes, offset - bytes.len() as u64).ok().map(|()| xxh3_64(bytes))
}

fn describe_loss(damaged: usize, too_long: usize) -> Option<String> {
    let damaged = (damaged > 0).then(|| format!("part of {}", plural(damaged, "malformed line")));
    let too_long =
        (too_long > 0).then(|| format!("{} longer than {} MB", plural(too_long, "line"), LONGEST_ROW >> 20));
    damaged.into_iter().chain(too_long).reduce(|first, second| format!("{first} and {second}"))
}
