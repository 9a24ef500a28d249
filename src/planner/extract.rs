//! Finding the one JSON object in a planner's text, among code fences and sentences.

use serde_json::{Deserializer, Value};

/// An object with any of these is a response. Others may be examples in the prose.
const RESPONSE_KEYS: [&str; 3] = ["mode", "tasks", "questions"];
/// Where a brace opens no JSON, what follows it is parsed again from the next brace. To keep that
/// linear, failed parses may read the text only this many times over, plus a little.
const MOST_REREADINGS: usize = 8;
const SPARE_BYTES: usize = 4096;

/// Something that began like a response, and could not be parsed.
struct BrokenJson {
    /// How much of it was read.
    length: usize,
    /// Where in the whole text the parser gave up.
    end: usize,
    error: serde_json::Error,
}

/// The error is a fault of the text, in words for the model and the user.
pub fn object(text: &str) -> Result<Value, String> {
    let mut found: Option<Value> = None;
    let mut longest_broken: Option<BrokenJson> = None;
    let mut allowance = MOST_REREADINGS * text.len() + SPARE_BYTES;
    let mut position = 0;
    while let Some(distance) = text[position..].find('{') {
        position += distance;
        let rest = &text[position..];
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        match values.next() {
            Some(Ok(value)) => {
                position += values.byte_offset();
                if RESPONSE_KEYS.iter().all(|key| value.get(key).is_none()) {
                    continue;
                }
                if found.as_ref().is_some_and(|first| *first != value) {
                    return Err("it holds two different plans; give only one".into());
                }
                found = Some(value);
            }
            Some(Err(error)) => {
                let length = bytes_read(rest, &error);
                allowance = allowance
                    .checked_sub(length)
                    .ok_or("it has too many braces that open no JSON")?;
                let longest = longest_broken.as_ref().map_or(0, |broken| broken.length);
                if length > longest && begins_like_response(&rest[..length]) {
                    let end = position + length;
                    longest_broken = Some(BrokenJson { length, end, error });
                }
                position += '{'.len_utf8();
            }
            None => break,
        }
    }
    match (found, longest_broken) {
        // Whatever was found before the cut was a draft, or a part of the response.
        (_, Some(broken)) if broken.error.is_eof() => {
            Err("it is cut off before its JSON ends, perhaps at the model's token limit".into())
        }
        (Some(value), _) => Ok(value),
        (None, Some(broken)) => Err(broken.describe(text)),
        (None, None) if text.trim().is_empty() => Err("it is empty".into()),
        (None, None) => Err("it holds no JSON object with a `mode`".into()),
    }
}

impl BrokenJson {
    /// The parser counts lines from the brace, so its own position is left out.
    fn describe(&self, text: &str) -> String {
        let line = text[..self.end].lines().count();
        let message = self.error.to_string();
        let cause = message.split(" at line").next().unwrap_or_default();
        format!("its JSON is broken on line {line}: {cause}")
    }
}

fn begins_like_response(text: &str) -> bool {
    let mut keys = RESPONSE_KEYS.iter().chain(&["projectId"]);
    keys.any(|key| text.contains(&format!("\"{key}\"")))
}

/// How far the parser got.
fn bytes_read(text: &str, error: &serde_json::Error) -> usize {
    let whole_lines = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let line_start: usize = whole_lines.map(str::len).sum();
    text.floor_char_boundary(line_start + error.column())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const REPLY: &str = r#"{"mode":"create_plan","tasks":[{"title":"é {x} \" }"}]}"#;

    const PROSE: &str = r#"[{}\[\]"x:, é`\\\n]{0,24}"#;

    fn config() -> Config {
        Config {
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            cases: 2000,
            ..Config::default()
        }
    }

    #[test]
    fn a_reply_is_found_after_and_before_any_prose() {
        proptest!(config(), |(before in PROSE, after in PROSE)| {
            let text = format!("{before}\n```json\n{REPLY}\n```\n{after}");
            prop_assert_eq!(object(&text), Ok(serde_json::from_str(REPLY).unwrap()));
        });
    }

    #[test]
    fn every_cut_of_a_reply_says_that_it_is_cut() {
        for (end, _) in REPLY.char_indices().skip(7) {
            assert!(
                object(&REPLY[..end]).unwrap_err().contains("cut off"),
                "{end}"
            );
        }
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert!(
            object(&r#"{"a":"#.repeat(500_000))
                .unwrap_err()
                .contains("too many braces")
        );
    }
}
