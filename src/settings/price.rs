//! A price that the user gives for a model.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::units::Usd;

/// Dollars per million tokens. A missing cache rate is the rate before it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub output: f64,
    pub input: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub cache_write_1h: Option<f64>,
}

impl FromStr for Price {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rates: Vec<Usd> = text.split(',').map(str::parse).collect::<Result<_, _>>()?;
        let mut rates = rates.into_iter().map(f64::from);
        let lacking = "a price needs an input and an output rate, as in 3,15";
        Ok(Self {
            input: rates.next().ok_or(lacking)?,
            output: rates.next().ok_or(lacking)?,
            cache_read: rates.next(),
            cache_write: rates.next(),
            cache_write_1h: rates.next(),
        })
    }
}

impl Price {
    pub(super) fn has_negative_rate(&self) -> bool {
        let cache = [self.cache_read, self.cache_write, self.cache_write_1h]
            .into_iter()
            .flatten();
        [self.input, self.output]
            .into_iter()
            .chain(cache)
            .any(|rate| rate < 0.0)
    }
}
