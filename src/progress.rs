//! Saying that slow work is still alive, and what it is busy with.
//!
//! The command line decides how that is shown. Unlike warnings, it goes to one place for the whole
//! process, since it is over before any caller could be handed it.

use std::fmt::Display;
use std::sync::OnceLock;

static VIEW: OnceLock<&dyn ProgressView> = OnceLock::new();

/// Shows progress to the user.
pub trait ProgressView: Sync {
    fn waiting_for(&self, what: &dyn Display);
    fn bytes(&self, label: &'static str, total: u64) -> Box<dyn Indicator>;
    fn spinner(&self, label: String) -> Box<dyn Indicator>;
}

/// A bar or a spinner, which is cleared when it is dropped.
pub trait Indicator: Send + Sync {
    fn advance(&self, bytes: u64);
}

/// Until this is called, nothing is shown.
pub fn show_with(view: &'static dyn ProgressView) {
    VIEW.get_or_init(|| view);
}

/// Explains a wait that has become long.
pub fn waiting_for(what: impl Display) {
    if let Some(view) = VIEW.get() {
        view.waiting_for(&what);
    }
}

/// Work that is under way until this is dropped.
pub struct Progress(Option<Box<dyn Indicator>>);

impl Progress {
    /// Work on that many bytes.
    pub fn bytes(label: &'static str, total: u64) -> Self {
        Self(VIEW.get().map(|view| view.bytes(label, total)))
    }

    /// Work whose end cannot be foreseen.
    pub fn spinner(label: String) -> Self {
        Self(VIEW.get().map(|view| view.spinner(label)))
    }

    pub fn advance(&self, bytes: u64) {
        if let Some(indicator) = &self.0 {
            indicator.advance(bytes);
        }
    }
}
