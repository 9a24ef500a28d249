//! Checking a response against the JSON schema that models are given.
//!
//! Only the little of JSON Schema that it uses is understood: every property is required, and no
//! other is allowed.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::faults::{ContractFaults, QUOTED_BYTES};
use crate::text::{beginning, join, one_line};

pub static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../prompts/planner.schema.json"))
        .expect("the schema is JSON")
});

/// Where a value is in the response. It is spelt out only if there is a fault.
enum JsonPath<'a> {
    Root,
    Key(&'a JsonPath<'a>, &'a str),
    Index(&'a JsonPath<'a>, usize),
}

impl Display for JsonPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.write_str("response"),
            Self::Key(parent, key) => write!(f, "{parent}.{}", beginning(key, QUOTED_BYTES)),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// Checks the response against the schema less these top-level keys. It also puts each string on
/// one line, and an enum's value in lower case.
pub fn conform(response: &mut Value, except: &[&str], faults: &mut ContractFaults) {
    let mut schema = SCHEMA.clone();
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.retain(|key, _| !except.contains(&key.as_str()));
    }
    conform_value(response, &schema, &JsonPath::Root, faults);
}

fn conform_value(value: &mut Value, schema: &Value, path: &JsonPath, faults: &mut ContractFaults) {
    let kind = schema["type"].as_str().unwrap_or_default();
    match (kind, value) {
        ("boolean", Value::Bool(_)) => {}
        ("string", Value::String(text)) => conform_string(text, schema, path, faults),
        ("array", Value::Array(items)) => {
            let schema = &schema["items"];
            for (index, item) in items.iter_mut().enumerate() {
                conform_value(item, schema, &JsonPath::Index(path, index), faults);
            }
        }
        ("object", Value::Object(fields)) if let Value::Object(schemas) = &schema["properties"] => {
            conform_object(fields, schemas, path, faults);
        }
        _ => faults.add(path, format_args!("must be of type {kind}")),
    }
}

fn conform_string(text: &mut String, schema: &Value, path: &JsonPath, faults: &mut ContractFaults) {
    // Nearly every string is tidy already, and a plan may have a million of them.
    let is_untidy = |word: &str| word.is_empty() || word.contains(char::is_whitespace);
    if text.split(' ').any(is_untidy) {
        *text = one_line(text);
    }
    match schema["enum"].as_array() {
        Some(names) if names.contains(&text.to_lowercase().into()) => text.make_ascii_lowercase(),
        Some(names) => {
            let quoted = beginning(text, QUOTED_BYTES);
            let names = join(names, ", ");
            faults.add(path, format_args!("\"{quoted}\" is not one of {names}"));
        }
        None if text.is_empty() => faults.add(path, "is empty"),
        None => {}
    }
}

fn conform_object(
    fields: &mut Map<String, Value>,
    schemas: &Map<String, Value>,
    path: &JsonPath,
    faults: &mut ContractFaults,
) {
    for (key, schema) in schemas {
        let path = JsonPath::Key(path, key);
        match fields.get_mut(key) {
            Some(field) => conform_value(field, schema, &path, faults),
            None => faults.add(path, "is missing"),
        }
    }
    for key in fields.keys().filter(|key| !schemas.contains_key(*key)) {
        faults.add(JsonPath::Key(path, key), "is not in the contract");
    }
}
