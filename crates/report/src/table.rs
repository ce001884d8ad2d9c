//! A table of text, for the page, the terminal, a spreadsheet and a paper.

use falter_core::{Error, Result};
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

    pub fn csv(&self) -> Result<Vec<u8>> {
        let inert = |cell: &String| match cell.starts_with(falter_store::FORMULA_STARTS)
            && cell.parse::<f64>().is_err()
        {
            true => format!("'{cell}"),
            false => cell.clone(),
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        self.lines()
            .try_for_each(|line| writer.write_record(line.iter().map(inert)))
            .map_err(Error::input)?;
        writer.into_inner().map_err(Error::input)
    }

    /// Each line's cells, with `escape` applied to every letter.
    fn escaped(&self, escape: fn(char) -> String, between: &str) -> Vec<String> {
        let cell = |cell: &String| {
            cell.replace(char::is_control, " ").chars().map(escape).collect::<String>()
        };
        self.lines().map(|line| line.iter().map(cell).collect::<Vec<_>>().join(between)).collect()
    }

    pub fn markdown(&self) -> String {
        let escape = |letter: char| {
            if r"\`*_[]<>|&~".contains(letter) { format!("\\{letter}") } else { letter.into() }
        };
        let mut lines = self.escaped(escape, " | ");
        lines.insert(1, vec!["---"; self.columns.len()].join(" | "));
        lines.iter().map(|line| format!("| {line} |\n")).collect()
    }

    pub fn latex(&self) -> String {
        let escape = |letter| match letter {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{letter}"),
            '[' | ']' | '*' => format!("{{{letter}}}"),
            '\\' => r"\textbackslash{}".into(),
            '~' => r"\textasciitilde{}".into(),
            '^' => r"\textasciicircum{}".into(),
            '<' | '>' | '|' => format!("${letter}$"),
            '±' => r"$\pm$".into(),
            '×' => r"$\times$".into(),
            plain => plain.into(),
        };
        let lines: Vec<_> =
            self.escaped(escape, " & ").iter().map(|line| format!("{line} \\\\\n")).collect();
        let (columns, head, body) =
            ("l".repeat(self.columns.len()), &lines[0], lines[1..].concat());
        format!(
            "\\begin{{tabular}}{{{columns}}}\n\\hline\n{head}\\hline\n{body}\\hline\n\\end{{tabular}}\n"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_every_format() {
        let table = Table::new(&["Name", "Mean"], [vec![r"=a|b_\c".into(), "-1.5".into()]]);
        assert_eq!(table.csv().unwrap(), b"Name,Mean\n'=a|b_\\c,-1.5\n");
        assert!(table.markdown().ends_with("| =a\\|b\\_\\\\c | -1.5 |\n"));
        assert!(table.latex().contains(r"=a$|$b\_\textbackslash{}c & -1.5 \\"));
    }
}
