//! Finding the one JSON object in a reply, among code fences and sentences.

use serde_json::{Deserializer, Value};

const KEYS: [&str; 3] = ["mode", "tasks", "questions"];

pub fn object(text: &str) -> Result<Value, String> {
    let (mut found, mut broken, mut rest) = (
        None::<Value>,
        None::<(usize, usize, serde_json::Error)>,
        text,
    );
    // A brace that opens nothing is parsed again from the next; this keeps that linear.
    let mut budget = 8 * text.len() + 4096;
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let consumed = match values.next() {
            Some(Ok(value)) if KEYS.iter().all(|key| value.get(key).is_none()) => {
                values.byte_offset()
            }
            Some(Ok(value)) if found.as_ref().is_some_and(|first| *first != value) => {
                return Err("it holds two different plans; give only one".into());
            }
            Some(Ok(value)) => {
                found = Some(value);
                values.byte_offset()
            }
            Some(Err(error)) => {
                let read = &rest[..reach(rest, &error)];
                budget = budget
                    .checked_sub(read.len())
                    .ok_or("it has too many braces that open no JSON")?;
                let is_reply = KEYS
                    .iter()
                    .chain(&["projectId"])
                    .any(|key| read.contains(&format!("\"{key}\"")));
                if is_reply
                    && broken
                        .as_ref()
                        .is_none_or(|(length, ..)| read.len() > *length)
                {
                    broken = Some((read.len(), text.len() - rest.len() + read.len(), error));
                }
                1
            }
            None => break,
        };
        rest = &rest[consumed..];
    }
    match (found, broken) {
        (_, Some((.., error))) if error.is_eof() => {
            Err("it is cut off before its JSON ends, perhaps at the model's token limit".into())
        }
        (Some(value), _) => Ok(value),
        (None, Some((_, end, error))) => {
            let cause = error.to_string();
            Err(format!(
                "its JSON is broken on line {}: {}",
                text[..end].lines().count(),
                cause.split(" at line").next().unwrap_or_default()
            ))
        }
        (None, None) if text.trim().is_empty() => Err("it is empty".into()),
        (None, None) => Err("it holds no JSON object with a `mode`".into()),
    }
}

/// How far the parser got.
fn reach(text: &str, error: &serde_json::Error) -> usize {
    let lines: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    text.floor_char_boundary(lines + error.column())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const REPLY: &str = r#"{"mode":"create_plan","tasks":[{"title":"é {x} \" }"}]}"#;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, cases: 2000, ..Config::default() })]

        #[test]
        fn a_reply_is_found_after_and_before_any_prose(before in r#"[{}\[\]"x:, é`\\\n]{0,24}"#, after in r#"[{}\[\]"x:, é`\\\n]{0,24}"#) {
            let text = format!("{before}\n```json\n{REPLY}\n```\n{after}");
            prop_assert_eq!(object(&text), Ok(serde_json::from_str(REPLY).unwrap()));
        }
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
