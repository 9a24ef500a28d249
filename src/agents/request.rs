//! One request to a model, and how it is known again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Billing, Position, Tokens};
use crate::units::Time;

/// One request that was paid for.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub id: RequestId,
    /// What it goes by if `id` proves to belong to another session's request, as
    /// behind some gateways.
    pub spare_id: Option<RequestId>,
    pub at: Time,
    /// Where it falls among the turns.
    pub position: Position,
    pub model: Arc<str>,
    pub reading: Reading,
}

/// What one row of a log says that a request used. A reply can be logged in several rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    pub tokens: Tokens,
    pub billing: Billing,
    /// The row was written before the reply had ended.
    pub is_partial: bool,
}

impl Reading {
    /// Whether this is the later of two readings of one request, judged without knowing their
    /// order. Output only grows as a reply streams, whereas the prompt's count can shrink when
    /// another model takes over.
    pub fn supersedes(&self, other: &Self) -> bool {
        let progress = |reading: &Self| {
            let searches = reading.billing.web_searches;
            (
                !reading.is_partial,
                reading.tokens.generated(),
                reading.tokens.total(),
                searches,
            )
        };
        progress(self) > progress(other)
    }
}

impl From<Tokens> for Reading {
    fn from(tokens: Tokens) -> Self {
        Self {
            tokens,
            ..Self::default()
        }
    }
}

/// The same for every copy of a request, in any file. It is stored, so the hash must never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId(pub i64);

impl RequestId {
    /// A hash of these parts, in their order.
    pub fn of(parts: &[&str]) -> Self {
        parts.iter().fold(Self(0), |id, part| id.and(part))
    }

    /// The id of the same parts and one more.
    pub fn and(self, part: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(part.as_ref(), self.0.cast_unsigned()).cast_signed())
    }
}

/// How an earlier reader stored a row that now goes by another id, or no longer counts. That reader
/// may have given the id to many requests, so the size of the prompt says which of them this is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FormerId {
    pub id: RequestId,
    pub context: u64,
}

/// Whether a provider's id has enough in it to be random. Gateways also send constants
/// and small counters.
pub(super) fn looks_random(id: &str) -> bool {
    const SHORTEST: usize = 16;
    const FEWEST_DIFFERENT_CHARACTERS: u32 = 10;
    let characters = id
        .bytes()
        .fold(0u128, |seen, byte| seen | 1 << (byte % 128));
    id.len() >= SHORTEST
        && characters.count_ones() >= FEWEST_DIFFERENT_CHARACTERS
        && id.bytes().any(|byte| byte.is_ascii_digit())
}
