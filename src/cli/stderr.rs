//! What goes to stderr: errors, warnings, notes and progress.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::error::Failure;
use crate::progress::{Indicator, ProgressView};
use crate::text::printable;
use crate::warnings::Warning;

/// Work on fewer bytes than this is over before a bar could be read.
const BYTES_WORTH_A_BAR: u64 = 200 << 20;
const SPINNER_TICK: Duration = Duration::from_millis(100);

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

/// Bars and spinners, which only a terminal gets, and a note for a long wait.
pub struct ProgressBars;

impl ProgressView for ProgressBars {
    fn waiting_for(&self, what: &dyn Display) {
        note(format_args!("waiting for {what}"));
    }

    fn bytes(&self, label: &'static str, total: u64) -> Box<dyn Indicator> {
        if total < BYTES_WORTH_A_BAR {
            return Box::new(ProgressBar::hidden());
        }
        let style = style("{msg} {bar:30} {decimal_bytes}/{decimal_total_bytes}");
        let bar = ProgressBar::new(total).with_style(style);
        Box::new(bar.with_message(label))
    }

    fn spinner(&self, label: String) -> Box<dyn Indicator> {
        let style = style("{spinner} {msg} {elapsed}");
        let spinner = ProgressBar::new_spinner()
            .with_style(style)
            .with_message(label);
        spinner.enable_steady_tick(SPINNER_TICK);
        Box::new(spinner)
    }
}

impl Indicator for ProgressBar {
    fn advance(&self, bytes: u64) {
        self.inc(bytes);
    }
}

fn style(template: &'static str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is a valid constant")
}
