//! The bytes of a bundle, in postcard's encoding.
//!
//! | Version | Layout |
//! |---|---|
//! | 1 | A list of [`Packed`], and then perhaps a list of [`Details`] |
//! | 2 | The bytes 0 and 2, and then [`Lists`] |
//!
//! A list opens with its length and no bundle is empty, so a zero says that a version follows.
//! Postcard has no field names: any change to these types needs a new version, and every version
//! must stay readable.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::stored::StoredRequest;
use crate::agents::{Billing, Position, Reading, Request, RequestId};
use crate::meter::store::ids::{LogId, Revision, ThreadId};
use crate::units::Time;

const HAS_VERSION: u8 = 0;
const VERSION: u8 = 2;

/// What a bundle's row says of all its requests, so that their bytes need not.
pub struct Header {
    pub thread: ThreadId,
    pub log: Option<LogId>,
    /// The latest of their revisions.
    pub revision: Revision,
    pub is_outdated: bool,
    pub model: Arc<str>,
}

/// Each list has an item for each request, except that one with nothing to say is left empty.
#[derive(Default, Serialize, Deserialize)]
struct Lists {
    requests: Vec<Packed>,
    details: Vec<Details>,
    /// By how many revisions each is older than the header's.
    ages: Vec<i64>,
}

/// What every request has.
#[derive(Serialize, Deserialize)]
struct Packed {
    /// As bytes, since a hash would take more as a varint.
    id: [u8; 8],
    at: i64,
    /// How much later its position is than its time.
    lead: i64,
    counts: [u64; 6],
}

/// What most requests leave at the default.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Details {
    billing: Billing,
    is_partial: bool,
}

pub fn pack(requests: &[StoredRequest], revision: Revision) -> Result<Vec<u8>> {
    let packed = |stored: &StoredRequest| Packed {
        id: stored.request.id.0.to_le_bytes(),
        at: stored.request.at.0,
        lead: stored.request.position.time().0 - stored.request.at.0,
        counts: stored.request.reading.tokens.counts(),
    };
    let details = |stored: &StoredRequest| Details {
        billing: stored.request.reading.billing,
        is_partial: stored.request.reading.is_partial,
    };
    let age = |stored: &StoredRequest| revision.0 - stored.revision.0;
    let lists = Lists {
        requests: requests.iter().map(packed).collect(),
        details: unless_all_default(requests.iter().map(details)),
        ages: unless_all_default(requests.iter().map(age)),
    };
    Ok(postcard::to_extend(&lists, vec![HAS_VERSION, VERSION])?)
}

fn unless_all_default<T: Default + PartialEq>(items: impl Iterator<Item = T> + Clone) -> Vec<T> {
    if items.clone().all(|item| item == T::default()) {
        return Vec::new();
    }
    items.collect()
}

pub fn unpack(bytes: &[u8], header: &Header) -> Result<Vec<StoredRequest>> {
    let lists = match bytes {
        [HAS_VERSION, VERSION, rest @ ..] => postcard::from_bytes(rest)?,
        [HAS_VERSION, ..] => bail!("it is packed in a way that this release does not know"),
        _ => lists_of_version_1(bytes)?,
    };
    ensure!(!lists.requests.is_empty(), "it is empty");
    let unpacked = |(index, packed): (usize, &Packed)| {
        let details = lists.details.get(index).copied().unwrap_or_default();
        let age = lists.ages.get(index).copied().unwrap_or_default();
        StoredRequest {
            thread: header.thread,
            log: header.log,
            revision: Revision(header.revision.0 - age),
            is_outdated: header.is_outdated,
            request: Request {
                id: RequestId(i64::from_le_bytes(packed.id)),
                spare_id: None,
                at: Time(packed.at),
                position: Position::at(Time(packed.at + packed.lead)),
                model: Arc::clone(&header.model),
                reading: Reading {
                    tokens: packed.counts.into(),
                    billing: details.billing,
                    is_partial: details.is_partial,
                },
            },
        }
    };
    Ok(lists.requests.iter().enumerate().map(unpacked).collect())
}

fn lists_of_version_1(bytes: &[u8]) -> postcard::Result<Lists> {
    let (requests, rest) = postcard::take_from_bytes(bytes)?;
    let mut lists = Lists {
        requests,
        ..Lists::default()
    };
    if !rest.is_empty() {
        lists.details = postcard::from_bytes(rest)?;
    }
    Ok(lists)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One request: its id, the time 10, a position 1 later, and its six counts.
    const LIST: [u8; 17] = [1, 7, 0, 0, 0, 0, 0, 0, 0, 20, 2, 1, 2, 3, 4, 5, 0];

    fn header() -> Header {
        Header {
            thread: ThreadId(1),
            log: None,
            revision: Revision(9),
            is_outdated: false,
            model: "model".into(),
        }
    }

    #[test]
    fn version_1_is_read() {
        let stored = unpack(&LIST, &header()).unwrap().remove(0);
        assert_eq!(stored.revision, Revision(9));
        assert_eq!(stored.request.id, RequestId(7));
        assert_eq!(stored.request.at, Time(10));
        assert_eq!(stored.request.position, Position::at(Time(11)));
        assert_eq!(stored.request.reading.tokens.counts(), [1, 2, 3, 4, 5, 0]);
    }

    #[test]
    fn version_2_keeps_its_bytes() {
        let details = [1, 4, 3, 2, 1];
        let ages = [1, 6];
        let bytes = [&[0, 2], &LIST[..], &details, &ages].concat();
        let stored = unpack(&bytes, &header()).unwrap();
        assert_eq!(stored[0].revision, Revision(6));
        assert_eq!(stored[0].request.reading.billing.web_searches, 3);
        assert_eq!(pack(&stored, Revision(9)).unwrap(), bytes);
    }

    #[test]
    fn a_later_version_is_refused() {
        let bytes = [&[0, 3], &LIST[..], &[0, 0]].concat();
        assert!(unpack(&bytes, &header()).is_err());
    }
}
