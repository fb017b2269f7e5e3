//! Plain tables for the terminal.

use comfy_table::{CellAlignment, Table, presets};

use super::io;

const BAR_WIDTH: usize = 30;

/// A table without borders. Columns that start with a digit in every row are aligned right.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    // Names come from the input, and must not reach the terminal as control codes.
    let rows: Vec<_> =
        rows.into_iter().map(|row| row.map(|cell| cell.replace(char::is_control, " "))).collect();
    if rows.is_empty() {
        return String::new();
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows.clone());
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if rows.iter().all(|row| {
            row[at].is_empty() || row[at].trim_start_matches('$').starts_with(char::is_numeric)
        }) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    format!("\n{}\n", table.trim_fmt())
}

/// Names with their tokens, largest first, each with its share of `total` as a bar.
pub fn bars(
    title: &str,
    rows: impl IntoIterator<Item = (impl ToString, usize)>,
    total: usize,
    most: usize,
) -> String {
    let mut rows: Vec<_> =
        rows.into_iter().map(|(name, tokens)| (name.to_string(), tokens)).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.1));
    if rows.len() > most + 1 {
        let rest = rows.split_off(most);
        rows.push((format!("({} more)", rest.len()), rest.iter().map(|row| row.1).sum()));
    }
    let row = |(name, tokens): (String, usize)| {
        let share = tokens as f64 / total.max(1) as f64;
        let bar = "█".repeat((share * BAR_WIDTH as f64).round() as usize);
        [
            name,
            io::grouped(tokens),
            format!("{:.1}%", share * 100.0),
            if bar.is_empty() { "▏".into() } else { bar },
        ]
    };
    table([title, "Tokens", "Share", ""], rows.into_iter().map(row))
}
