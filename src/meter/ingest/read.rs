//! Reading what is new in one log.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use anyhow::Result;

use super::chunk::{Chunk, LogCursor, ReadEnd, Skipped};
use super::discover::LogFile;
use super::lines::{Line, Splitter, salvage};
use crate::agents::{Findings, LineReader, LogClock, LogFormat, OpenLines, decode};
use crate::meter::store::logs::RECENT;
use crate::units::Time;

/// Gives `emit` what the log has after the cursor. The last chunk says how that ended.
pub fn read(
    log: &LogFile,
    mut cursor: LogCursor,
    splitter: &mut Splitter,
    emit: &mut dyn FnMut(Chunk),
) {
    let clock = LogClock::for_log_written(log.modified);
    let mut last = Chunk::default();
    let outcome = match log.format {
        LogFormat::Lines(open) => read_lines(log, open, &mut cursor, &mut last, splitter, emit),
        LogFormat::Document(read) => {
            // What it showed before says nothing of what it holds now.
            cursor = LogCursor::default();
            let mut found = Findings::new(clock);
            let outcome = read(&log.path, &mut found);
            if outcome.is_ok() {
                cursor.evidence.absorb(&found);
                last.found = found;
            }
            last.cursor = Some(cursor.clone());
            outcome
        }
        LogFormat::Database(read) => {
            let outcome = read(&log.path, &mut cursor.state, clock, &mut |found| {
                cursor.evidence.absorb(&found);
                emit(Chunk {
                    found,
                    ..Chunk::default()
                });
            });
            last.cursor = Some(cursor.clone());
            outcome
        }
    };
    last.end = Some(match outcome {
        Ok(()) if cursor.evidence.is_blind() => ReadEnd::NotUnderstood,
        Ok(()) => ReadEnd::Read,
        // serde's message can quote what it choked on.
        Err(error) if error.is::<serde_json::Error>() => {
            ReadEnd::Unreadable("it is not the JSON that was expected".into())
        }
        Err(error) => ReadEnd::Unreadable(error.to_string()),
    });
    emit(last);
}

/// Fills `chunk` and emits it over and over, and leaves in it what was read last.
fn read_lines(
    log: &LogFile,
    open: OpenLines,
    cursor: &mut LogCursor,
    chunk: &mut Chunk,
    splitter: &mut Splitter,
    emit: &mut dyn FnMut(Chunk),
) -> Result<()> {
    let file = File::open(&log.path)?;
    let is_compressed = log.path.extension() == Some("zst".as_ref());
    if cursor.offset > 0 && (is_compressed || !cursor.fits(&file)) {
        *cursor = LogCursor::default();
        chunk.is_rewritten = true;
    }
    let clock = LogClock::for_log_written(last_written(log, &file));
    chunk.found.clock = clock;
    let start = cursor.offset;
    (&file).seek(SeekFrom::Start(start))?;
    let source: Box<dyn Read> = if is_compressed {
        Box::new(zstd::Decoder::new(&file)?)
    } else {
        Box::new(&file)
    };

    let mut reader = open(&log.path, &cursor.state);
    let mut skipped = Skipped::default();
    let checkpoint = |cursor: &mut LogCursor, reader: &dyn LineReader, found: &Findings| {
        cursor.evidence.absorb(found);
        cursor.anchor_in(&file);
        cursor.state = reader.state();
    };
    let outcome = splitter.split(source, |line, consumed| {
        let replies_before = chunk.found.replies.known();
        match line {
            Line::Whole(line) => {
                let is_sound = read_line(&mut *reader, line, &mut chunk.found);
                skipped.malformed += usize::from(!is_sound);
            }
            Line::TooLong => skipped.too_long += 1,
        }
        cursor.offset = start + consumed;
        let was_reply = chunk.found.replies.known() > replies_before;
        cursor.evidence.note_line(cursor.offset, was_reply);
        if chunk.found.count() >= Findings::AT_ONCE {
            checkpoint(cursor, &*reader, &chunk.found);
            chunk.cursor = Some(cursor.clone());
            emit(std::mem::take(chunk));
            chunk.found.clock = clock;
        }
    });

    // The lines before an error still count.
    checkpoint(cursor, &*reader, &chunk.found);
    if is_compressed {
        cursor.evidence.doubt_unless_understood();
    } else {
        cursor.evidence.look_again(&file, cursor.offset, &*reader);
    }
    chunk.cursor = Some(cursor.clone());
    chunk.skipped = skipped;
    Ok(outcome?)
}

/// A live log may have grown since it was found, if that was at the start of a long read.
fn last_written(log: &LogFile, file: &File) -> Time {
    if Time::now().since(log.modified) > RECENT {
        return log.modified;
    }
    file.metadata()
        .and_then(|stat| stat.modified())
        .map_or(log.modified, Time::from)
}

/// Returns whether all of the line was sound.
fn read_line(reader: &mut dyn LineReader, line: &[u8], found: &mut Findings) -> bool {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    let line = line.trim_ascii();
    if !reader.sieve().passes(line) {
        return matches!(line, [] | [b'{', .., b'}']);
    }
    if line.starts_with(b"{") {
        let outcome = reader.read(&decode(line), found);
        if outcome.is_ok() {
            return true;
        }
    }
    let mut bytes_read = 0;
    for row in salvage(line) {
        let outcome = reader.read(&decode(row), found);
        if outcome.is_ok() {
            bytes_read += row.len();
        }
    }
    bytes_read == line.len()
}
