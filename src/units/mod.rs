//! Times and quantities, as users type them, the stores keep them and records print them.

mod when;
mod zone;

use std::fmt::{self, Display};
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use jiff::{Span, SpanRelativeTo, Timestamp, ZonedDateTime};
use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use when::When;
pub use zone::Zone;

/// A moment, in Unix milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    pub const MIN: Self = Self(0);
    /// The first of January 9999, in range in every time zone.
    pub const MAX: Self = Self(253_370_764_800_000);

    pub fn now() -> Self {
        Self::set_by_test().unwrap_or_else(|| SystemTime::now().into())
    }

    /// Only a debug build heeds `CUER_TEST_TIME`: on a stopped clock, no grace period would end.
    fn set_by_test() -> Option<Self> {
        static STOPPED: LazyLock<Option<Timestamp>> =
            LazyLock::new(|| std::env::var("CUER_TEST_TIME").ok()?.parse().ok());
        cfg!(debug_assertions).then(|| *STOPPED)?.map(Self::from)
    }

    /// How long ago `earlier` was; zero if it is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }

    pub fn in_zone(self, zone: &Zone) -> ZonedDateTime {
        self.timestamp().to_zoned_datetime(zone.rules())
    }

    pub fn local(self) -> ZonedDateTime {
        self.in_zone(&Zone::System)
    }

    pub fn start_of_day(self) -> Self {
        self.local()
            .start_of_day()
            .map_or(self, |start| start.timestamp().into())
    }

    pub fn start_of_month(self) -> Self {
        self.local()
            .first_of_month()
            .map_or(self, |first| first.timestamp().into())
            .start_of_day()
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.clamp(Self::MIN, Self::MAX).0).unwrap_or_default()
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_millisecond()).clamp(Self::MIN, Self::MAX)
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self::MIN
            + time
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default()
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(
            self.0
                .saturating_add(duration.as_millis().try_into().unwrap_or(i64::MAX)),
        )
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - (Self::MIN + duration).0)
    }
}

impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Timestamp::deserialize(deserializer).map(Self::from)
    }
}

impl ToSql for Time {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        target.assign_int(self.0)
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

/// A length of time, typed as `10s`, `30m` or `7d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub struct Period(pub Duration);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration = match text.trim() {
            "0" => Some(Duration::ZERO),
            text => (text.parse::<Span>().ok())
                .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
                .and_then(|signed| signed.try_into().ok()),
        };
        duration
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a duration such as 10s, 30m or 7d"))
    }
}

impl Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let millis = self.0.as_millis();
        let units = [
            (86_400_000, "d"),
            (3_600_000, "h"),
            (60_000, "m"),
            (1000, "s"),
        ];
        match units
            .into_iter()
            .find(|&(size, _)| millis >= size && millis.is_multiple_of(size))
        {
            Some((size, unit)) => write!(f, "{}{unit}", millis / size),
            None => write!(f, "{}s", self.0.as_secs_f64()),
        }
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A number of tokens, typed as `1500`, `500k` or `3M`, and shown to three figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Serialize)]
pub struct Count(pub u64);

const SCALES: [(f64, char); 4] = [(1e12, 'T'), (1e9, 'B'), (1e6, 'M'), (1e3, 'k')];

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let scaled = SCALES.into_iter().find_map(|(scale, suffix)| {
            Some((
                text.trim()
                    .strip_suffix([suffix.to_ascii_lowercase(), suffix.to_ascii_uppercase()])?,
                scale,
            ))
        });
        let (digits, scale) = scaled.unwrap_or((text, 1.0));
        match digits.trim().parse::<f64>().map(|number| number * scale) {
            Ok(count) if (1.0..1e18).contains(&count) => Ok(Self(count.round() as u64)),
            _ => Err(format!(
                "`{text}` is not a count above zero such as 1500, 500k or 3M"
            )),
        }
    }
}

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.0 as f64;
        let Some((scale, suffix)) = SCALES
            .into_iter()
            .find(|&(scale, _)| count >= scale * 0.9995)
        else {
            return self.0.fmt(f);
        };
        let scaled = count / scale;
        let shift = [(100.0, 1.0), (10.0, 10.0)]
            .into_iter()
            .find(|&(least, _)| scaled >= least)
            .map_or(100.0, |s| s.1);
        write!(f, "{}{suffix}", (scaled * shift).round() / shift)
    }
}

/// US dollars.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Usd(pub f64);

impl FromStr for Usd {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().trim_start_matches('$').parse::<f64>() {
            Ok(dollars) if dollars.is_finite() && dollars >= 0.0 => Ok(Self(dollars)),
            _ => Err(format!(
                "`{text}` is not an amount of dollars such as 25 or 0.50"
            )),
        }
    }
}

impl Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if self.0 > 0.0 && self.0 < 0.01 { 4 } else { 2 };
        write!(f, "${:.decimals$}", self.0)
    }
}

impl From<Count> for f64 {
    fn from(count: Count) -> Self {
        count.0 as f64
    }
}

impl From<Usd> for f64 {
    fn from(dollars: Usd) -> Self {
        dollars.0
    }
}

impl From<Period> for f64 {
    fn from(period: Period) -> Self {
        period.0.as_secs_f64()
    }
}

/// A threshold, or `off`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Limit<T> {
    #[default]
    Off,
    At(T),
}

impl<T> Limit<T> {
    /// In tokens, dollars or seconds.
    pub fn amount(self) -> Option<f64>
    where
        T: Into<f64>,
    {
        self.value().map(Into::into)
    }

    pub fn value(self) -> Option<T> {
        match self {
            Self::Off => None,
            Self::At(limit) => Some(limit),
        }
    }
}

impl<T: FromStr<Err = String>> FromStr for Limit<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("off") {
            Ok(Self::Off)
        } else {
            text.parse().map(Self::At)
        }
    }
}

impl<T: Display> Display for Limit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::At(limit) => limit.fmt(f),
        }
    }
}

impl<T: Serialize> Serialize for Limit<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Off => serializer.serialize_str("off"),
            Self::At(limit) => limit.serialize(serializer),
        }
    }
}

/// In JSON, a quantity is a number or the text that a flag would take.
fn as_typed<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    value
        .as_str()
        .map_or_else(|| value.to_string().parse(), str::parse)
        .map_err(D::Error::custom)
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        as_typed(deserializer)
    }
}

impl<'de, T: FromStr<Err = String>> Deserialize<'de> for Limit<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        as_typed(deserializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_read_and_print_with_suffixes() {
        for (typed, count, shown) in [
            ("7", 7, "7"),
            ("500K", 500_000, "500k"),
            ("1.25m", 1_250_000, "1.25M"),
            ("999999", 999_999, "1M"),
        ] {
            assert_eq!(typed.parse(), Ok(Count(count)));
            assert_eq!(Count(count).to_string(), shown);
        }
        for wrong in ["", "k", "-1", "0", "nan", "inf", "1,5M", "3x"] {
            assert!(wrong.parse::<Count>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn periods_survive_being_printed() {
        for typed in ["0s", "0.25s", "90s", "30m", "36h", "7d"] {
            assert_eq!(typed.parse::<Period>().unwrap().to_string(), typed);
        }
        for wrong in ["10", "-5m", "1mo", "soon"] {
            assert!(wrong.parse::<Period>().is_err(), "{wrong}");
        }
    }
}
