//! Shaping text: making other people's safe to show, cutting it, and joining it.

use std::borrow::Cow;
use std::fmt::Display;

/// Replaces what a terminal would obey or reorder. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(is_obeyed_by_terminals) {
        text.replace(is_obeyed_by_terminals, "\u{fffd}").into()
    } else {
        text.into()
    }
}

fn is_obeyed_by_terminals(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // These change the direction of the text that follows.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}

/// Trims, and folds each run of whitespace to one space.
pub fn one_line(text: &str) -> String {
    join(text.split_whitespace(), " ")
}

pub fn join(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(separator)
}

/// At most the first `limit` bytes, marked when cut.
pub fn beginning(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(limit)]).into()
    }
}

/// At most the last `limit` bytes, marked when cut.
pub fn ending(text: &str, limit: usize) -> Cow<'_, str> {
    match text.len().checked_sub(limit) {
        None | Some(0) => text.into(),
        Some(cut) => format!("…{}", &text[text.ceil_char_boundary(cut)..]).into(),
    }
}

/// The end of a stream of text: its last `limit` bytes.
pub struct Tail {
    kept: String,
    limit: usize,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self {
            kept: String::new(),
            limit,
        }
    }

    pub fn push(&mut self, text: &str) {
        self.kept += text;
        // Cutting only now and then keeps the copying linear.
        if self.kept.len() > 2 * self.limit {
            self.kept = self.text().into_owned();
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        ending(&self.kept, self.limit)
    }
}

/// Such as `1 task` or `2 tasks`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// One word for `sh`.
pub fn shell_quote(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-:+,@".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_changes_of_direction_are_replaced() {
        assert_eq!(printable("\u{1b}[2J\u{202e}"), "\u{fffd}[2J\u{fffd}");
        assert_eq!(printable("a\tb\n"), "a\tb\n");
    }

    #[test]
    fn a_cut_never_splits_a_character() {
        assert_eq!(beginning("aéb", 2), "a…");
        assert_eq!(ending("aéb", 2), "…b");
    }

    #[test]
    fn a_tail_keeps_the_end_of_all_that_was_pushed() {
        let mut tail = Tail::new(4);
        for piece in ["one ", "two ", "three ", "four"] {
            tail.push(piece);
        }
        assert_eq!(tail.text(), "…four");
    }
}
