//! A moment as users type it: `7d` ago, a date, a local time, or a time with its offset.

use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::{Timestamp, ToSpan, civil};
use serde::{Deserialize, Deserializer};

use super::{Period, Time, Zone, as_typed};
use crate::error::Failure;

const WEEK: Duration = Duration::from_hours(7 * 24);

/// A moment that may still need a time zone, or the present time, to become a `Time`.
#[derive(Clone, Copy)]
pub enum When {
    Ago(Period),
    Day(civil::Date),
    Local(civil::DateTime),
    At(Timestamp),
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let civil = || {
            if text.contains(':') {
                text.parse().ok().map(Self::Local)
            } else {
                text.parse().ok().map(Self::Day)
            }
        };
        let parsed = text
            .parse()
            .ok()
            .map(Self::Ago)
            .or(text.parse().ok().map(Self::At))
            .or_else(civil);
        parsed.ok_or_else(|| {
            format!(
                "`{text}` is neither a duration such as 7d \
                 nor a time such as 2027-01-31 or 2027-01-31T09:00"
            )
        })
    }
}

impl When {
    pub fn start(self, zone: &Zone) -> Result<Time> {
        let local = match self {
            Self::Ago(period) => return Ok((Time::now() - period.0).max(Time::MIN)),
            Self::At(timestamp) => return Ok(timestamp.into()),
            Self::Day(date) => date.to_zoned_datetime(zone.rules()),
            Self::Local(time) => time.to_zoned_datetime(zone.rules()),
        };
        Ok(local.map_err(Failure::usage)?.timestamp().into())
    }

    /// Its start in the system's zone, or else the beginning of time.
    pub fn or_ever(since: Option<Self>) -> Result<Time> {
        since.map_or(Ok(Time::MIN), |since| since.start(&Zone::System))
    }

    /// A date is taken in whole.
    fn end(self, zone: &Zone) -> Result<Time> {
        match self {
            Self::Day(date) => Self::Day(date.saturating_add(1.day())).start(zone),
            _ => self.start(zone),
        }
    }

    /// Without `since`, the week before `until`, or all that came before it.
    pub fn period(
        since: Option<Self>,
        until: Option<Self>,
        all: bool,
        zone: &Zone,
    ) -> Result<Range<Time>> {
        let until = until.map(|until| until.end(zone)).transpose()?;
        let start = match since {
            Some(since) => since.start(zone)?,
            None if all => Time::MIN,
            None => (until.unwrap_or_else(Time::now) - WEEK).max(Time::MIN),
        };
        let period = start..until.unwrap_or(Time::MAX);
        ensure!(
            period.start <= period.end,
            Failure::usage("--since is after --until")
        );
        Ok(period)
    }
}

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        as_typed(deserializer)
    }
}
