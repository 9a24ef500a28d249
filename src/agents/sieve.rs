//! Telling, without parsing it, that a line cannot matter.

use aho_corasick::packed::Searcher;
use multiversion::multiversion;

/// Finds whole JSON strings, keys or values, whatever their order or spacing. A string quoted
/// inside another has its quotes escaped, and so does not match.
pub struct Sieve(Option<Searcher>);

impl Sieve {
    pub(super) fn of(words: &[&str]) -> Self {
        debug_assert!(words.iter().all(|word| word.len() + 2 <= LONGEST_WORD));
        // Left to choose, the crate takes the quote for a rare byte and stops at each one.
        Self(Searcher::new(
            words.iter().map(|word| format!("\"{word}\"")),
        ))
    }

    /// On a processor without vector instructions, every line does.
    pub fn passes(&self, line: &[u8]) -> bool {
        let Some(words) = &self.0 else { return true };
        // Most bytes lie inside long strings, where no word can begin, and seeing that is
        // cheaper than a search.
        let mut from = 0;
        loop {
            from += inside_a_string(&line[from..]);
            let window = &line[from..line.len().min(from + AHEAD + LONGEST_WORD)];
            if words.find(window).is_some() {
                return true;
            }
            if window.len() < AHEAD + LONGEST_WORD {
                return false;
            }
            from += AHEAD;
        }
    }
}

/// How many bytes are looked at in one step.
const BLOCK: usize = 64;
/// How far to search from a block that has a quote, since others tend to follow.
const AHEAD: usize = 272;
/// With its quotes.
const LONGEST_WORD: usize = 48;

/// How many bytes can be passed over because no quote among them opens a string.
#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
fn inside_a_string(bytes: &[u8]) -> usize {
    let mut length = 0;
    while bytes[length..]
        .first_chunk()
        .is_some_and(|block| !has_bare_quote(block))
    {
        length += BLOCK;
    }
    length
}

/// After its first byte. Written without branches, so that it is vectorised.
#[inline(always)]
fn has_bare_quote(block: &[u8; BLOCK + 1]) -> bool {
    (0..BLOCK).fold(0, |found, at| {
        found | u8::from(block[at + 1] == b'"') & u8::from(block[at] != b'\\')
    }) != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sieve_finds_a_word_at_any_offset_and_not_one_that_is_quoted_in_text() {
        let word = "w".repeat(LONGEST_WORD - 2);
        let sieve = Sieve::of(&[&word]);
        for (before, after) in (0..3 * AHEAD).flat_map(|before| [(before, 0), (before, AHEAD)]) {
            let line = |quote: &str| {
                format!(
                    "\"{}{quote}{word}{quote}{}",
                    "x".repeat(before),
                    "x".repeat(after)
                )
            };
            let bare = line("\"");
            assert!(sieve.passes(bare.as_bytes()), "{before}");
            assert!(sieve.passes(&bare.as_bytes()[1..]), "{before}");
            assert!(!sieve.passes(line("\\\"").as_bytes()), "{before}");
        }
    }
}
