//! Reading other programs' JSON, whose shape cannot be relied on.

use serde_json::Value;

/// The elements of an array. Anything else has none.
pub fn elements(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().into_iter().flatten()
}

/// The keys and values of an object. Anything else has none.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A copy of a string. Anything else is None.
pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
