//! A usage report, from what the user typed.

use std::path::Path;

use anyhow::Result;

use crate::meter::{Filter, GroupBy, Meter, Query, RefreshScope, UsageRecord};
use crate::store::Machine;
use crate::units::{When, Zone};

/// What `cuer usage` and its route are asked.
pub struct UsageOptions {
    pub since: Option<When>,
    pub until: Option<When>,
    /// From the very beginning.
    pub all: bool,
    pub by: Vec<GroupBy>,
    pub zone: Zone,
    pub filter: Filter,
}

impl UsageOptions {
    /// Reads whatever any log has gained first. A project's path is taken from `directory`.
    pub fn report(self, machine: &Machine, directory: &Path) -> Result<Vec<UsageRecord>> {
        let query = Query {
            period: When::period(self.since, self.until, self.all, &self.zone)?,
            by: self.by,
            zone: self.zone,
            filter: self.filter.resolve(directory, &machine.env)?,
        };
        let meter = Meter::open(machine)?;
        meter.refresh(&RefreshScope::All)?;
        meter.report(&query)
    }
}
