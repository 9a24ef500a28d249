//! A time zone. The system's is found only if it is needed, since that takes as long as some
//! commands do.

use std::str::FromStr;

use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer};

/// The zone that a report's days are in.
#[derive(Clone, Default)]
pub enum Zone {
    #[default]
    System,
    Named(TimeZone),
}

impl Zone {
    pub fn rules(&self) -> TimeZone {
        match self {
            Self::System => TimeZone::system(),
            Self::Named(zone) => zone.clone(),
        }
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let unknown = |_| format!("`{name}` is not a time zone such as UTC or Europe/Paris");
        TimeZone::get(name).map(Self::Named).map_err(unknown)
    }
}

impl<'de> Deserialize<'de> for Zone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::as_typed(deserializer)
    }
}
