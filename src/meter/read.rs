//! Reading what is new in one log.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::blindness::Sight;
use super::discover::LogFile;
use super::lines::{Line, Splitter, salvage};
use crate::agents::{Clock, Findings, Format, LONGEST_ROW, Rows, decode};
use crate::text::plural;
use crate::units::Time;

/// How many bytes are hashed to know a file again.
const ANCHOR: u64 = 512;

/// Where to go on from.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub offset: u64,
    /// A hash of the bytes just before `offset`, which tells a file that grew from one that was rewritten.
    anchor: u64,
    sight: Sight,
    pub state: String,
}

impl Cursor {
    /// Whether a log of lines has only grown since.
    pub fn still_fits(&self, log: &Path) -> bool {
        self.offset > 0 && File::open(log).is_ok_and(|file| self.fits(&file))
    }

    fn fits(&self, file: &File) -> bool {
        anchor(file, self.offset) == Some(self.anchor)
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
            Self::NotUnderstood => {
                Some("it has rows, but no usage in a form that this release knows".into())
            }
            Self::Unreadable(cause) => Some(format!("it cannot be read: {cause}")),
        }
    }
}

pub fn read(
    log: &LogFile,
    mut cursor: Cursor,
    splitter: &mut Splitter,
    emit: &mut dyn FnMut(Stretch),
) {
    let clock = Clock::for_log_written(log.modified);
    let mut emit_found = |found: Findings, cursor: &mut Cursor| {
        cursor.sight.absorb(&found);
        emit(Stretch {
            found,
            ..Stretch::default()
        });
    };
    let outcome = match log.format {
        Format::Lines(open) => return read_lines(log, open, cursor, splitter, emit),
        Format::Document(read) => {
            // What it showed before says nothing of what it holds now.
            cursor = Cursor::default();
            let mut found = Findings::new(clock);
            read(&log.path, &mut found).map(|()| emit_found(found, &mut cursor))
        }
        Format::Database(read) => {
            let mut bookmark = std::mem::take(&mut cursor.state);
            let outcome = read(&log.path, &mut bookmark, clock, &mut |found| {
                emit_found(found, &mut cursor)
            });
            cursor.state = bookmark;
            outcome
        }
    };
    emit(Stretch {
        end: Some(end(outcome, &cursor)),
        cursor: Some(cursor),
        ..Stretch::default()
    });
}

fn end(outcome: Result<()>, cursor: &Cursor) -> End {
    match outcome {
        Ok(()) if cursor.sight.is_blind() => End::NotUnderstood,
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
        let compressed = log
            .path
            .extension()
            .is_some_and(|extension| extension == "zst");
        if cursor.offset > 0 && (compressed || !cursor.fits(&file)) {
            (cursor, stretch.rewritten) = (Cursor::default(), true);
        }
        let clock = Clock::for_log_written(last_written(log, &file));
        stretch.found.clock = clock;
        let start = cursor.offset;
        (&file).seek(SeekFrom::Start(start))?;
        let source: Box<dyn Read> = if compressed {
            Box::new(zstd::Decoder::new(&file)?)
        } else {
            Box::new(&file)
        };
        let mut rows = open(&log.path, &cursor.state);
        let (mut damaged, mut too_long) = (0, 0);
        let save = |cursor: &mut Cursor, rows: &dyn Rows, found: &Findings| {
            cursor.sight.absorb(found);
            cursor.anchor = anchor(&file, cursor.offset).unwrap_or_default();
            cursor.state = rows.state();
        };
        let outcome = splitter.split(source, |line, consumed| {
            let replies_before = stretch.found.replies.known();
            match line {
                Line::Whole(line) => {
                    damaged += usize::from(!read_line(&mut *rows, line, &mut stretch.found))
                }
                Line::TooLong => too_long += 1,
            }
            cursor.offset = start + consumed;
            cursor.sight.note_line(
                cursor.offset,
                stretch.found.replies.known() > replies_before,
            );
            if stretch.found.count() >= Findings::AT_ONCE {
                save(&mut cursor, &*rows, &stretch.found);
                stretch.cursor = Some(cursor.clone());
                emit(std::mem::take(&mut stretch));
                stretch.found.clock = clock;
            }
        });
        save(&mut cursor, &*rows, &stretch.found);
        if compressed {
            cursor.sight.doubt_unless_understood();
        } else {
            cursor.sight.look_again(&file, cursor.offset, &*rows);
        }
        stretch.cursor = Some(cursor.clone());
        stretch.loss = describe_loss(damaged, too_long);
        Ok(outcome?)
    };
    let outcome = read();
    emit(Stretch {
        end: Some(end(outcome, &cursor)),
        ..stretch
    });
}

/// A live log may have grown since it was found, if that was at the start of a long read.
fn last_written(log: &LogFile, file: &File) -> Time {
    if Time::now().since(log.modified) > super::refresh::RECENT {
        return log.modified;
    }
    file.metadata()
        .and_then(|stat| stat.modified())
        .map_or(log.modified, Time::from)
}

/// Returns whether all of the line was sound.
fn read_line(rows: &mut dyn Rows, line: &[u8], found: &mut Findings) -> bool {
    let line = line
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line)
        .trim_ascii();
    if !rows.sieve().passes(line) {
        return matches!(line, [] | [b'{', .., b'}']);
    }
    if line.starts_with(b"{") && rows.read(&decode(line), found).is_ok() {
        return true;
    }
    let pieces = salvage(line);
    let counted: usize = pieces
        .into_iter()
        .filter(|row| rows.read(&decode(row), found).is_ok())
        .map(<[u8]>::len)
        .sum();
    counted == line.len()
}

fn anchor(file: &File, offset: u64) -> Option<u64> {
    let mut bytes = [0; ANCHOR as usize];
    let bytes = &mut bytes[..offset.min(ANCHOR) as usize];
    file.read_exact_at(bytes, offset - bytes.len() as u64)
        .ok()
        .map(|()| xxh3_64(bytes))
}

fn describe_loss(damaged: usize, too_long: usize) -> Option<String> {
    let damaged = (damaged > 0).then(|| format!("part of {}", plural(damaged, "malformed line")));
    let too_long = (too_long > 0).then(|| {
        format!(
            "{} longer than {} MB",
            plural(too_long, "line"),
            LONGEST_ROW >> 20
        )
    });
    damaged
        .into_iter()
        .chain(too_long)
        .reduce(|first, second| format!("{first} and {second}"))
}
