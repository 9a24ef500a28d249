//! What the user should be told while a command goes on. Only the command line and the page show
//! it.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;

/// Something that is wrong or surprising, but fails nothing.
#[derive(Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename = "warning")]
pub struct Warning {
    pub message: String,
    /// It only says what is going on.
    #[serde(skip)]
    pub is_note: bool,
}

/// Hands warnings back to whoever began the work, from any thread. Each is given once, however long
/// that lasts.
#[derive(Clone)]
pub struct Warnings {
    receiver: Arc<dyn Fn(Warning) + Send + Sync>,
    given: Arc<Mutex<HashSet<String>>>,
}

impl Warnings {
    pub fn to(receiver: impl Fn(Warning) + Send + Sync + 'static) -> Self {
        Self {
            receiver: Arc::new(receiver),
            given: Arc::default(),
        }
    }

    pub fn warn(&self, message: impl Display) {
        let message = message.to_string();
        let is_new = self
            .given
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(message.clone());
        if is_new {
            (self.receiver)(Warning {
                message,
                is_note: false,
            });
        }
    }

    pub fn note(&self, message: impl Display) {
        (self.receiver)(Warning {
            message: message.to_string(),
            is_note: true,
        });
    }
}
