//! What the checks have found.

use std::fmt::Display;

use anyhow::{Error, Result};
use serde::Serialize;

use crate::error::Failure;
use crate::store::named_enum;

named_enum! {
    /// How a check came out. Only `Fail` fails `cuer doctor`.
    pub enum CheckStatus {
        Ok = "ok",
        Warn = "warn",
        Fail = "fail",
    }
}

/// One check, and what to do if it found a fault.
#[derive(Serialize)]
#[serde(tag = "type", rename = "check")]
pub struct CheckRecord {
    pub name: String,
    pub status: CheckStatus,
    pub detail: String,
    pub fix: Option<String>,
}

/// The checks made so far, in order.
#[derive(Default)]
pub struct Checklist(Vec<CheckRecord>);

impl Checklist {
    /// A check that has `severity` if its outcome is an error.
    pub fn add(
        &mut self,
        name: impl Display,
        outcome: Result<impl Display>,
        severity: CheckStatus,
        fix: impl Display,
    ) {
        match outcome {
            Ok(detail) => self.pass(name, detail),
            Err(error) => self.fault(name, &error, severity, fix),
        }
    }

    pub fn pass(&mut self, name: impl Display, detail: impl Display) {
        self.0.push(CheckRecord {
            name: name.to_string(),
            status: CheckStatus::Ok,
            detail: detail.to_string(),
            fix: None,
        });
    }

    /// If the error has a hint of its own, that is the better fix.
    pub fn fault(
        &mut self,
        name: impl Display,
        error: &Error,
        severity: CheckStatus,
        fix: impl Display,
    ) {
        self.0.push(CheckRecord {
            name: name.to_string(),
            status: severity,
            detail: format!("{error:#}"),
            fix: Failure::hint_for(error).or_else(|| Some(fix.to_string())),
        });
    }

    /// Something that further checks need. It is listed only if it fails.
    pub fn require<T>(&mut self, name: &str, outcome: Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            let fix = "correct that, and run `cuer doctor` again";
            self.fault(name, error, CheckStatus::Fail, fix);
        }
        outcome.ok()
    }

    pub fn into_records(self) -> Vec<CheckRecord> {
        self.0
    }
}
