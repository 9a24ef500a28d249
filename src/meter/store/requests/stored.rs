//! A request as the store hands it out.

use crate::agents::Request;
use crate::meter::store::ids::{LogId, Revision, ThreadId};

/// A request, and where it came from.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredRequest {
    pub thread: ThreadId,
    /// The log in which a later reader would find it again.
    pub log: Option<LogId>,
    /// Of the write that last changed its tokens or its thread.
    pub revision: Revision,
    /// An earlier version of the log's reader found it.
    pub is_outdated: bool,
    pub request: Request,
}
