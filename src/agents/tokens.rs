//! Token counts, in buckets that never overlap.

use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The tokens of one request, or of many together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// Uncached input.
    pub input: u64,
    pub cache_write: u64,
    pub cache_read: u64,
    /// Output without reasoning.
    pub output: u64,
    pub reasoning: u64,
    /// The part of `cache_write` that is kept for an hour, at its own price.
    pub cache_write_1h: u64,
}

impl Tokens {
    /// All but the cache reads.
    pub fn fresh(&self) -> u64 {
        self.input + self.cache_write + self.output + self.reasoning
    }

    pub fn total(&self) -> u64 {
        self.fresh() + self.cache_read
    }

    /// What the model wrote.
    pub fn generated(&self) -> u64 {
        self.output + self.reasoning
    }

    /// The size of one request's prompt, which picks its price tier.
    pub fn context(&self) -> u64 {
        self.input + self.cache_write + self.cache_read
    }

    /// For providers whose input count includes both cache counts.
    pub fn less_cache_in_input(self) -> Self {
        Self {
            input: self
                .input
                .saturating_sub(self.cache_read + self.cache_write),
            ..self
        }
    }

    /// For providers whose output count includes reasoning.
    pub fn less_reasoning_in_output(self) -> Self {
        let reasoning = self.reasoning.min(self.output);
        Self {
            output: self.output - reasoning,
            reasoning,
            ..self
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    /// No count goes below zero.
    pub fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        let ours = self.counts();
        let theirs = other.counts();
        std::array::from_fn(|index| operation(ours[index], theirs[index])).into()
    }

    /// In the order in which the store keeps them.
    pub fn counts(self) -> [u64; 6] {
        [
            self.input,
            self.cache_write,
            self.cache_read,
            self.output,
            self.reasoning,
            self.cache_write_1h,
        ]
    }
}

impl From<[u64; 6]> for Tokens {
    fn from(
        [
            input,
            cache_write,
            cache_read,
            output,
            reasoning,
            cache_write_1h,
        ]: [u64; 6],
    ) -> Self {
        Self {
            input,
            cache_write,
            cache_read,
            output,
            reasoning,
            cache_write_1h,
        }
    }
}

impl Serialize for Tokens {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Tokens", 6)?;
        fields.serialize_field("input", &self.input)?;
        fields.serialize_field("cache_write", &self.cache_write)?;
        fields.serialize_field("cache_read", &self.cache_read)?;
        fields.serialize_field("output", &self.output)?;
        fields.serialize_field("reasoning", &self.reasoning)?;
        fields.serialize_field("fresh", &self.fresh())?;
        fields.end()
    }
}

/// One count as somebody else wrote it: null and negative mean none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Logged(pub u64);

impl<'de> Deserialize<'de> for Logged {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Far above any real request, and low enough that sums cannot overflow.
        const BELIEVABLE: f64 = 1e11;
        match Option::<f64>::deserialize(deserializer)?.unwrap_or_default() {
            count if count > BELIEVABLE => {
                Err(serde::de::Error::custom("an impossible token count"))
            }
            count => Ok(Self(count as u64)),
        }
    }
}
