//! Telling which rows are one request.
//!
//! Each block of a reply is a row of its own, and tool results can lie between them. Anthropic
//! gives every reply a random `message.id`, and that is all that is needed. A gateway may send a
//! constant, a counter or nothing, with or without a request id. Then consecutive rows are grouped
//! by what else they say, and the group goes by the best name that it has: its request id, or else
//! its first row's `uuid`. A fork's copies keep all of these.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::agents::RequestId;
use crate::agents::request::looks_random;
use crate::units::Time;

/// What a row says about the request that it belongs to.
pub struct Signs<'a> {
    pub message_id: Option<&'a str>,
    pub request_id: Option<&'a str>,
    /// Claude Code's own id for the request, in later releases.
    pub request_ref: Option<&'a str>,
    pub uuid: Option<&'a str>,
    pub timestamp: Option<Time>,
    pub stop_reason: Option<&'a str>,
    /// The size of the prompt.
    pub context: u64,
    /// The whole row, for the rare case that its content decides.
    pub line: &'a str,
}

/// The names of one request.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Names {
    pub id: RequestId,
    pub spare: Option<RequestId>,
    /// The name comes from a row, and so only a copy of that very row has it too.
    pub is_of_row: bool,
}

/// The latest reply of one thread. Ids are kept as hashes.
#[derive(Serialize, Deserialize)]
pub struct LatestReply {
    names: Names,
    message_id: Option<RequestId>,
    request_id: Option<RequestId>,
    request_ref: Option<RequestId>,
    last_row: RequestId,
    /// The first row to have this message id, and the names that it got. A log can repeat
    /// its own history.
    first_with_id: (RequestId, Names),
    context: u64,
    is_final: bool,
    ended_turn: bool,
    /// A prompt or a tool result has been seen since its last row.
    is_answered: bool,
    has_random_id: bool,
}

impl Signs<'_> {
    /// The id that the first release gave to such a row.
    pub fn plain_id(&self) -> Option<RequestId> {
        self.message_id
            .or(self.request_id)
            .or(self.uuid)
            .map(|id| RequestId::of(&["claude", id]))
    }

    fn row(&self) -> RequestId {
        let id = RequestId::of(&["claude row", self.message_id.unwrap_or_default()]);
        match self.uuid {
            Some(uuid) => id.and(uuid),
            None => id.and(self.timestamp.unwrap_or_default().0.to_le_bytes()),
        }
    }

    /// After a tool's result, a reply only goes on with another call.
    fn opens_a_reply(&self) -> bool {
        #[derive(Deserialize)]
        struct Row {
            message: Message,
        }
        #[derive(Deserialize)]
        struct Message {
            content: Vec<Block>,
        }
        #[derive(Deserialize)]
        struct Block {
            text: Option<IgnoredAny>,
            thinking: Option<IgnoredAny>,
        }

        let blocks =
            serde_json::from_str(self.line).map_or(Vec::new(), |row: Row| row.message.content);
        blocks
            .first()
            .is_some_and(|block| block.text.is_some() || block.thinking.is_some())
    }
}

fn hash(id: Option<&str>) -> Option<RequestId> {
    id.map(|id| RequestId::of(&[id]))
}

impl LatestReply {
    /// The reply that a row belongs to: the one before it, or a new one.
    pub fn of(signs: &Signs, before: Option<&Self>) -> Self {
        let row = signs.row();
        let plain = signs.plain_id().unwrap_or(row);
        let unnamed = Names {
            id: plain,
            spare: None,
            is_of_row: false,
        };
        let mut reply = Self {
            names: unnamed,
            message_id: hash(signs.message_id),
            request_id: hash(signs.request_id),
            request_ref: hash(signs.request_ref),
            last_row: row,
            first_with_id: (row, unnamed),
            context: signs.context,
            is_final: signs.stop_reason.is_some(),
            ended_turn: signs.stop_reason == Some("end_turn"),
            is_answered: false,
            has_random_id: signs.message_id.is_some_and(looks_random),
        };
        let namesake = before.filter(|before| before.message_id == reply.message_id);
        reply.names = match namesake {
            Some(before) if !reply.follows(before, signs) => before.names,
            Some(before) if before.first_with_id.0 == row => before.first_with_id.1,
            _ => reply.name(signs, plain, before),
        };
        reply.first_with_id = namesake.map_or((row, reply.names), |before| before.first_with_id);
        reply
    }

    pub fn names(&self) -> Names {
        self.names
    }

    pub fn note_answer(&mut self) {
        self.is_answered = true;
    }

    /// Whether the rows between replies are needed to tell the next one from this.
    pub fn needs_answers(&self) -> bool {
        let is_well_named = self.has_random_id && self.request_id.is_some();
        self.request_ref.is_none() && !is_well_named
    }

    /// Whether a row with the message id of the reply before it is another request all the same.
    fn follows(&self, before: &Self, signs: &Signs) -> bool {
        if self.last_row == before.last_row {
            return false;
        }
        if let Some((ours, theirs)) = self.request_ref.zip(before.request_ref) {
            return ours != theirs;
        }
        let has_another_prompt = self.context != before.context && before.context > 0;
        match self.request_id.zip(before.request_id) {
            Some((ours, theirs)) if ours != theirs => true,
            // A reply's last row can report another prompt than its first, as after a search or a
            // change of model.
            Some(_) => has_another_prompt && before.is_final && before.is_answered,
            None if has_another_prompt && before.is_final => true,
            None if !before.is_answered => false,
            None => {
                has_another_prompt && !self.has_random_id
                    || before.ended_turn
                    || signs.opens_a_reply()
            }
        }
    }

    /// The best name that is not known to be taken, with the next best as a spare.
    fn name(&self, signs: &Signs, plain: RequestId, before: Option<&Self>) -> Names {
        let has_new_message_id = before.is_none_or(|before| before.message_id != self.message_id);
        let has_new_request_id = before.is_none_or(|before| before.request_id != self.request_id);
        let of_message = (self.has_random_id && has_new_message_id).then_some(plain);
        let of_request = signs
            .request_id
            .filter(|_| has_new_request_id)
            .map(|id| plain.and(id));
        match of_message.or(of_request) {
            Some(id) => {
                let spare = of_message.and(of_request).unwrap_or(self.last_row);
                Names {
                    id,
                    spare: Some(spare),
                    is_of_row: false,
                }
            }
            None => Names {
                id: self.last_row,
                spare: None,
                is_of_row: true,
            },
        }
    }
}
