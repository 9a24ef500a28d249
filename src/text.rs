//! Making other people's text safe to show, and the lines that go to stderr.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Write;

/// Replaces what a terminal would obey or reorder. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let obeyed = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(obeyed) {
        text.replace(obeyed, "\u{fffd}").into()
    } else {
        text.into()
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

/// The end of a stream of text.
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
        if self.kept.len() > 2 * self.limit {
            self.kept = self.text().into_owned();
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        ending(&self.kept, self.limit)
    }
}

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

/// Writes a labelled line to stderr. A closed stderr is no reason to fail a command.
pub fn tell(label: &str, message: impl Display) {
    let line = format!("{label}: {}\n", printable(&message.to_string()));
    let _ = std::io::stderr().write_all(line.as_bytes());
}
