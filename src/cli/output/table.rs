//! Tables that fit the terminal, and the cells that go in them.

use std::borrow::Cow;

use comfy_table::{CellAlignment, presets};
use console::{measure_text_width, truncate_str};

use crate::cli::terminal::Size;
use crate::text::printable;

const GAP: usize = 2;
/// No column is cut to less than this.
const NARROWEST: usize = 10;

/// Rows of text under headings. In a heading, a leading `>` aligns the column right, and a leading
/// `~` lets it be cut to fit.
pub struct Table {
    layouts: Vec<Layout>,
    /// The headings first.
    rows: Vec<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Left,
    Right,
    Flexible,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut layouts = Vec::new();
        let mut titles = Vec::new();
        for heading in headings {
            let heading = heading.as_ref();
            layouts.push(match heading.chars().next() {
                Some('>') => Layout::Right,
                Some('~') => Layout::Flexible,
                _ => Layout::Left,
            });
            titles.push(heading.trim_start_matches(['>', '~']).to_owned());
        }
        Self {
            layouts,
            rows: vec![titles],
        }
    }

    pub fn rows(mut self, rows: impl IntoIterator<Item: IntoIterator<Item = String>>) -> Self {
        for row in rows {
            self.rows.push(row.into_iter().map(single_line).collect());
        }
        self
    }

    pub fn render(self) -> String {
        let widths = self.widths(Size::of_stdout().width);
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        for row in &self.rows {
            table.add_row(
                row.iter()
                    .zip(&widths)
                    .map(|(cell, width)| clip(cell, *width)),
            );
        }
        for (column, layout) in table.column_iter_mut().zip(self.layouts) {
            column.set_padding((0, GAP as u16));
            column.set_cell_alignment(match layout {
                Layout::Right => CellAlignment::Right,
                Layout::Left | Layout::Flexible => CellAlignment::Left,
            });
        }
        table.trim_fmt()
    }

    /// The widest of the flexible columns gives way first.
    fn widths(&self, room: usize) -> Vec<usize> {
        let mut widths = Vec::new();
        for (column, layout) in self.layouts.iter().enumerate() {
            let cells = self.rows.iter().filter_map(|row| row.get(column));
            let widest = cells
                .map(|cell| measure_text_width(cell))
                .max()
                .unwrap_or(0);
            widths.push(match layout {
                Layout::Flexible => widest.min(room),
                Layout::Left | Layout::Right => widest,
            });
        }
        let gaps = GAP * widths.len().saturating_sub(1);
        while widths.iter().sum::<usize>() + gaps > room {
            let widest = (0..widths.len())
                .filter(|column| self.layouts[*column] == Layout::Flexible)
                .max_by_key(|column| widths[*column]);
            match widest {
                Some(column) if widths[column] > NARROWEST => widths[column] -= 1,
                _ => break,
            }
        }
        widths
    }
}

fn single_line(cell: String) -> String {
    if cell.is_ascii() && !cell.contains(char::is_control) {
        return cell;
    }
    printable(&cell).replace(['\n', '\t'], " ")
}

/// Cuts text to a width. A path keeps its end, and other text its beginning.
pub fn clip(text: &str, width: usize) -> Cow<'_, str> {
    if text.len() <= width || measure_text_width(text) <= width {
        return text.into();
    }
    if !text.starts_with(['/', '~']) {
        return truncate_str(text, width, "…");
    }
    let backwards: String = text.chars().rev().collect();
    truncate_str(&backwards, width, "…").chars().rev().collect()
}

/// A bar over `fraction` of `width` cells, to an eighth of a cell.
pub fn bar(fraction: f64, width: usize) -> String {
    const PARTS_OF_A_CELL: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (fraction.clamp(0.0, 1.0) * width as f64 * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + PARTS_OF_A_CELL[eighths % 8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_end_and_other_text_its_beginning() {
        assert_eq!(clip("/code/shop/api", 9), "…shop/api");
        assert_eq!(clip("Add the export", 9), "Add the …");
    }

    #[test]
    fn the_widest_flexible_column_gives_way_first() {
        let row = [30, 20, 40].map(|width| "x".repeat(width));
        let table = Table::new(["FIXED", "~SHORT", "~LONG"]).rows([row]);
        assert_eq!(table.widths(80), [30, 20, 26]);
        assert_eq!(table.widths(20), [30, NARROWEST, NARROWEST]);
    }
}
