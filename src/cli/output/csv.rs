//! Records as CSV.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::text::{join, printable};

/// Writes a header first, and again whenever a batch of records has other columns.
#[derive(Default)]
pub struct Csv {
    header: Vec<String>,
}

impl Csv {
    pub fn render(&mut self, records: &[impl Serialize]) -> Result<String> {
        let mut columns = Vec::new();
        let mut rows = Vec::new();
        for record in records {
            let Value::Object(fields) = serde_json::to_value(record)? else {
                continue;
            };
            let mut row = vec![String::new(); columns.len()];
            for (index, (key, value)) in fields.into_iter().enumerate() {
                if let Some(column) = find_column(&columns, &key, index) {
                    row[column] = cell(value);
                } else {
                    columns.push(key);
                    row.push(cell(value));
                }
            }
            rows.push(row);
        }

        let mut writer = ::csv::Writer::from_writer(Vec::new());
        if !rows.is_empty() && columns != self.header {
            writer.write_record(&columns)?;
            self.header.clone_from(&columns);
        }
        for mut row in rows {
            row.resize(columns.len(), String::new());
            writer.write_record(row)?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

/// Records of one type have their fields in one order, so the field's own index is tried first.
fn find_column(columns: &[String], key: &str, index: usize) -> Option<usize> {
    if columns.get(index).is_some_and(|column| column == key) {
        return Some(index);
    }
    columns.iter().position(|column| column == key)
}

fn cell(value: Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::String(text) => text,
        Value::Array(items) => join(items.iter().map(super::views::unquoted), ", "),
        other => return other.to_string(),
    };
    let escape = if looks_like_formula(&text) { "'" } else { "" };
    format!("{escape}{}", printable(&text))
}

/// Whether a spreadsheet would run it.
fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}
