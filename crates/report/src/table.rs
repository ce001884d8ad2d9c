//! A table of text, for the page, the terminal, a spreadsheet and a paper.

use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self {
            columns: columns.iter().map(|name| name.to_string()).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        std::iter::once(&self.columns).chain(&self.rows)
    }

    /// Aligned columns, for the terminal.
    pub fn text(&self) -> String {
        let width = |column: usize| {
            self.lines().map(|line| line[column].chars().count()).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..self.columns.len()).map(width).collect();
        let padded = |line: &Vec<String>| {
            let cells = line.iter().zip(&widths).map(|(cell, &width)| format!("{cell:<width$}"));
            cells
                .collect::<Vec<_>>()
                .join("  ")
                .replace(char::is_control, " ")
                .trim_end()
                .to_string()
        };
        self.lines().map(padded).collect::<Vec<_>>().join("\n")
    }
}
