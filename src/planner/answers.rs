//! The two forms of an answers file.

use anyhow::{Context, Result, bail};
use serde_json::Value;

const FORMS: &str = r#"{"Q1": "text"} or [{"questionId": "Q1", "answer": "text"}]"#;

/// Pairs of a question's id and its answer. An answer that is not text is no answer.
pub fn parse_answers(text: &str) -> Result<Vec<(String, String)>> {
    let pair = |id: &str, answer: &Value| Some((id.to_owned(), answer.as_str()?.to_owned()));
    let pairs = match serde_json::from_str(text).context("the answers are not JSON")? {
        Value::Object(answers) => answers
            .iter()
            .filter_map(|(id, answer)| pair(id, answer))
            .collect(),
        Value::Array(answers) => answers
            .iter()
            .filter_map(|entry| pair(entry["questionId"].as_str()?, &entry["answer"]))
            .collect(),
        _ => bail!("the answers must be {FORMS}"),
    };
    Ok(pairs)
}
