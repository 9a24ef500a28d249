//! What goes to stderr: errors, warnings and notes.

use std::fmt::Display;
use std::io::Write;

use crate::error::Failure;
use crate::text::printable;
use crate::warnings::Warning;

/// Writes a labelled line. A closed stderr is no reason to fail a command.
pub fn tell(label: &str, message: impl Display) {
    let line = format!("{label}: {}\n", printable(&message.to_string()));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

pub fn note(message: impl Display) {
    tell("note", message);
}

pub fn print_warning(warning: Warning) {
    let label = if warning.is_note { "note" } else { "warning" };
    tell(label, warning.message);
}

pub fn print_error(error: &anyhow::Error) {
    tell("error", Failure::describe(error));
    if let Some(hint) = Failure::hint_for(error) {
        tell("hint", hint);
    }
}
