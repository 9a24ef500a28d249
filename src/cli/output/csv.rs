//! Records as CSV. A header comes first, and again whenever records bring columns that it lacks.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::text::{join, printable};

pub fn render(records: &[impl Serialize], header: &mut Vec<String>) -> Result<String> {
    let mut columns = Vec::<String>::new();
    let mut rows = Vec::new();
    for record in records {
        let (Value::Object(fields), mut row) = (
            serde_json::to_value(record)?,
            vec![String::new(); columns.len()],
        ) else {
            continue;
        };
        for (place, (key, value)) in fields.into_iter().enumerate() {
            let known = (columns.get(place) == Some(&key))
                .then_some(place)
                .or_else(|| columns.iter().position(|column| *column == key));
            match known {
                Some(column) => row[column] = cell(value),
                None => {
                    columns.push(key);
                    row.push(cell(value));
                }
            }
        }
        rows.push(row);
    }
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    if !rows.is_empty() && columns != *header {
        writer.write_record(&columns)?;
        header.clone_from(&columns);
    }
    for mut row in rows {
        row.resize(columns.len(), String::new());
        writer.write_record(row)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cell(value: Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::String(text) => text,
        Value::Array(items) => join(
            items.iter().map(|item| {
                item.as_str()
                    .map_or_else(|| item.to_string(), str::to_owned)
            }),
            ", ",
        ),
        other => return other.to_string(),
    };
    // A spreadsheet would run these as formulas.
    let guard =
        if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) {
            "'"
        } else {
            ""
        };
    format!("{guard}{}", printable(&text))
}
