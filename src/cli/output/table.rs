//! Tables that fit the terminal.

use std::borrow::Cow;

use comfy_table::{CellAlignment, presets};
use console::{Term, measure_text_width, truncate_str};

use crate::text::printable;

const GAP: usize = 2;
const NARROWEST: usize = 10;

/// In a heading, a leading `>` aligns the column right, and a leading `~` lets it be cut to fit.
pub struct Table {
    marks: Vec<Option<char>>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let split = |heading: &str| {
            (
                heading
                    .chars()
                    .next()
                    .filter(|mark| ['>', '~'].contains(mark)),
                heading.trim_start_matches(['>', '~']).to_owned(),
            )
        };
        let (marks, headings) = headings
            .into_iter()
            .map(|heading| split(heading.as_ref()))
            .unzip();
        Self {
            marks,
            rows: vec![headings],
        }
    }

    pub fn rows(mut self, rows: impl IntoIterator<Item: IntoIterator<Item = String>>) -> Self {
        let plain = |cell: String| {
            if cell.contains(char::is_control) || !cell.is_ascii() {
                printable(&cell).replace(['\n', '\t'], " ")
            } else {
                cell
            }
        };
        self.rows.extend(
            rows.into_iter()
                .map(|row| row.into_iter().map(plain).collect()),
        );
        self
    }

    pub fn render(self) -> String {
        let widths = self.widths();
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        table.add_rows(self.rows.iter().map(|row| {
            row.iter()
                .zip(&widths)
                .map(|(cell, width)| clip(cell, *width))
        }));
        for (column, mark) in table.column_iter_mut().zip(self.marks) {
            column.set_padding((0, GAP as u16));
            column.set_cell_alignment(if mark == Some('>') {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        table.trim_fmt()
    }

    /// The widest of the columns that may be cut gives way first.
    fn widths(&self) -> Vec<usize> {
        let room = Term::stdout()
            .size_checked()
            .map_or(80, |(_, columns)| columns.into());
        let widest = |column: usize| {
            self.rows
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell| measure_text_width(cell))
                .max()
        };
        let limit = |mark: &Option<char>| if *mark == Some('~') { room } else { usize::MAX };
        let mut widths: Vec<_> = self
            .marks
            .iter()
            .enumerate()
            .map(|(column, mark)| widest(column).unwrap_or(0).min(limit(mark)))
            .collect();
        while widths.iter().map(|width| width + GAP).sum::<usize>() > room + GAP {
            let flexible = widths
                .iter_mut()
                .zip(&self.marks)
                .filter(|(width, mark)| **mark == Some('~') && **width > NARROWEST);
            let Some((width, _)) = flexible.max_by_key(|(width, _)| **width) else {
                break;
            };
            *width -= 1;
        }
        widths
    }
}

/// A path keeps its end, and other text its beginning.
pub fn clip(text: &str, width: usize) -> Cow<'_, str> {
    if text.len() <= width || measure_text_width(text) <= width {
        return text.into();
    }
    if !text.starts_with(['/', '~']) {
        return truncate_str(text, width, "…");
    }
    truncate_str(&text.chars().rev().collect::<String>(), width, "…")
        .chars()
        .rev()
        .collect()
}

/// `fraction` of `width` cells, in eighths.
pub fn bar(fraction: f64, width: usize) -> String {
    let eighths = (fraction.clamp(0.0, 1.0) * width as f64 * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
