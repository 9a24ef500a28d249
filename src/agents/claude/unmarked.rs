//! Releases without `turnOrigin` tell a person's input from the harness's only by
//! how its text opens.

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// What a `user` row is.
#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    Human,
    /// Sets the agent going with no human involved.
    Automatic,
    Interrupt,
    Other,
}

const OPENINGS: [(&str, Input); 10] = [
    ("<task-notification>", Input::Automatic),
    ("<bash-notification>", Input::Automatic),
    ("<agent-notification>", Input::Automatic),
    ("<teammate-message", Input::Automatic),
    ("Another Claude session sent a message", Input::Automatic),
    ("Stop hook feedback:", Input::Automatic),
    ("[Request interrupted by user", Input::Interrupt),
    ("<command-name>", Input::Other),
    ("<local-command-", Input::Other),
    ("<bash-", Input::Other),
];

pub fn classify(line: &str) -> serde_json::Result<Input> {
    #[derive(Deserialize)]
    struct Row<'a> {
        message: Option<Message>,
        content: Option<Input>,
        #[serde(borrow)]
        origin: Option<Sender<'a>>,
    }
    #[derive(Deserialize)]
    struct Message {
        content: Option<Input>,
    }
    #[derive(Deserialize)]
    struct Sender<'a> {
        kind: &'a str,
    }

    let row: Row = serde_json::from_str(line)?;
    if row.origin.is_some_and(|origin| origin.kind != "human") {
        return Ok(Input::Automatic);
    }
    Ok(row
        .message
        .and_then(|message| message.content)
        .or(row.content)
        .unwrap_or(Input::Other))
}

impl<'de> Deserialize<'de> for Input {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // As bytes, because a prompt need not be valid Unicode.
        deserializer.deserialize_bytes(Content)
    }
}

struct Content;

impl<'de> Visitor<'de> for Content {
    type Value = Input;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("text or content blocks")
    }

    fn visit_bytes<E>(self, text: &[u8]) -> Result<Input, E> {
        Ok(OPENINGS
            .iter()
            .find(|(opening, _)| text.starts_with(opening.as_bytes()))
            .map_or(Input::Human, |(_, input)| *input))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<Input, A::Error> {
        #[derive(Deserialize)]
        struct Block<'a> {
            r#type: &'a str,
            text: Option<Input>,
        }

        let mut input = None;
        while let Some(block) = blocks.next_element::<Block>()? {
            input = if block.r#type == "tool_result" {
                Some(Input::Other)
            } else {
                input.or(block.text)
            };
        }
        Ok(input.unwrap_or(Input::Human))
    }
}
