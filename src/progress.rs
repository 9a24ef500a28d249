//! Showing on stderr that a slow command is still alive, and what it is busy with.

use std::fmt::Display;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::text::tell;

/// Explains a wait that has become long.
pub fn waiting_for(what: impl Display) {
    tell("note", format_args!("waiting for {what}"));
}

/// Shown on a terminal's stderr while work lasts, and cleared after it.
pub struct Progress(ProgressBar);

impl Progress {
    /// Work on fewer bytes than this is over before a bar could be read.
    const WORTH_SHOWING: u64 = 200 << 20;

    pub fn bytes(label: &'static str, total: u64) -> Self {
        if total < Self::WORTH_SHOWING {
            return Self(ProgressBar::hidden());
        }
        Self::styled(
            ProgressBar::new(total).with_message(label),
            "{msg} {bar:30} {decimal_bytes}/{decimal_total_bytes}",
        )
    }

    pub fn spinner(label: String) -> Self {
        let progress = Self::styled(
            ProgressBar::new_spinner().with_message(label),
            "{spinner} {msg} {elapsed}",
        );
        progress.0.enable_steady_tick(Duration::from_millis(100));
        progress
    }

    fn styled(bar: ProgressBar, template: &str) -> Self {
        Self(bar.with_style(
            ProgressStyle::with_template(template).expect("the template is a valid constant"),
        ))
    }

    pub fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}
