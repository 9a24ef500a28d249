//! Splitting a stream into lines with one reused buffer, and salvaging rows from a damaged line.

use std::io::{self, Read};

use memchr::{memchr, memchr_iter};
use serde::de::IgnoredAny;

use crate::agents::LONGEST_ROW;

/// Small enough to stay in the processor's cache between the read and the search.
const READ_SIZE: usize = 256 << 10;
const CACHE_LINE: usize = 64;
/// A buffer that a long line has made larger than this is given back.
const LARGEST_KEPT: usize = 32 * READ_SIZE;
/// Unclosed nesting is parsed again from each level. This bound keeps that linear.
const SALVAGE_PASSES: usize = 16;

/// A line of a log, without its newline.
pub enum Line<'a> {
    Whole(&'a [u8]),
    TooLong,
}

/// Splits one stream after another, with the same buffer.
#[derive(Default)]
pub struct Splitter(Vec<u8>);

impl Splitter {
    /// Gives `each` every line that has its newline, and the offset after it. A last line without
    /// one is still being written.
    pub fn split(
        &mut self,
        mut source: impl Read,
        mut each: impl FnMut(Line, u64),
    ) -> io::Result<()> {
        let buffer = &mut self.0;
        buffer.reserve((2 * READ_SIZE).saturating_sub(buffer.len()));
        // A large allocation begins 16 bytes into a page, and AMD's Zen 3 copies to there at a
        // quarter of its speed.
        let mut start = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        // The unfinished line lies from `start` to `held`.
        let mut held = start;
        let mut total = 0;
        let mut is_too_long = false;
        loop {
            if buffer.len() < held + READ_SIZE {
                buffer.resize(held + READ_SIZE, 0);
            }
            let end = match source.read(&mut buffer[held..held + READ_SIZE]) {
                Ok(0) => break,
                Ok(count) => held + count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            };
            total += (end - held) as u64;
            for newline in memchr_iter(b'\n', &buffer[held..end]).map(|index| held + index) {
                let line = if is_too_long {
                    Line::TooLong
                } else {
                    Line::Whole(&buffer[start..newline])
                };
                is_too_long = false;
                start = newline + 1;
                each(line, total - (end - start) as u64);
            }
            if is_too_long || end - start > LONGEST_ROW {
                is_too_long = true;
                start = end;
            }
            if start > 0 {
                buffer.copy_within(start..end, 0);
            }
            held = end - start;
            start = 0;
        }
        if buffer.len() > LARGEST_KEPT {
            *buffer = Vec::new();
        }
        Ok(())
    }
}

/// The whole rows in a line that is not one: after a run of NULs, or glued on to a
/// row that was cut.
pub fn salvage(line: &[u8]) -> Vec<&[u8]> {
    let mut rows = Vec::new();
    let mut rest = line;
    let mut budget = SALVAGE_PASSES * line.len();
    while let Some(start) = memchr(b'{', rest) {
        rest = &rest[start..];
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
        let consumed = match values.next() {
            Some(Err(error)) => {
                let Some(left) = budget.checked_sub(error.column()) else {
                    break;
                };
                budget = left;
                1
            }
            _ => {
                let (value, after) = rest.split_at(values.byte_offset());
                // An object inside a cut row is followed by a comma or a bracket.
                if matches!(after.trim_ascii_start().first(), None | Some(b'{' | 0)) {
                    rows.push(value);
                }
                value.len()
            }
        };
        rest = &rest[consumed..];
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_row_survives_being_glued_to_any_cut_of_another() {
        let cut = br#"{"a":{"b":[{"c":"{\"d\":{}"},1]},"e":"x"}"#;
        let whole = br#"{"type":"assistant","message":{"content":[{"text":"{"}]}}"#;
        for length in 0..=cut.len() {
            let line = [&cut[..length], whole].concat();
            assert_eq!(salvage(&line).last(), Some(&&whole[..]), "cut at {length}");
        }
    }

    #[test]
    fn endless_nesting_is_given_up() {
        assert!(salvage(&br#"{"a":"#.repeat(200_000)).is_empty());
    }
}
