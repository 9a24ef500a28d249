//! Checking and mending the tables that are derived from the requests, for `doctor`.

use anyhow::{Error, Result, bail};

use super::requests::{DamagedBundle, Mismatch, Requests};
use crate::error::Failure;
use crate::meter::Meter;
use crate::text::join;

impl Meter<'_> {
    /// Fails if the sums or the index do not agree with the requests.
    pub fn check_sums(&self) -> Result<()> {
        let mismatches = Requests::of(&self.machine.db())
            .check()
            .map_err(with_hint)?;
        if mismatches.is_empty() {
            return Ok(());
        }
        let describe = |mismatch| match mismatch {
            Mismatch::Index => "the index does not match the stored requests",
            Mismatch::Rollup => "the sums do not match the stored requests",
            Mismatch::Bounds => "some requests are filed under the wrong time",
            Mismatch::Duplicates => "some requests are stored twice",
        };
        let message = join(mismatches.into_iter().map(describe), "; ");
        bail!(Failure::new(message).hint("cuer doctor --rebuild"))
    }

    /// Works them out again. That is never done unasked: if it is requests that were lost, the old
    /// sums are the last record of them.
    pub fn rebuild_sums(&self) -> Result<()> {
        Requests::of(&self.machine.db())
            .rebuild()
            .map_err(with_hint)
    }
}

/// Requests are what the rest is rebuilt from, so nothing can rebuild them.
fn with_hint(error: Error) -> Error {
    if !error.is::<DamagedBundle>() {
        return error;
    }
    let failure = Failure::new(DamagedBundle.to_string());
    failure
        .hint("restore it from a backup of its whole directory")
        .into()
}
