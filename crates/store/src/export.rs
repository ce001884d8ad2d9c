//! Prints a run's episodes.

use crate::{Reader, Record};
use falter_core::{Error, Result};
use serde_json::{Value, json};
use std::io::{BufWriter, Write};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Jsonl,
    Csv,
    /// One object, with the rows in `episodes`.
    Json,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Export {
    pub format: Format,
    pub failures_only: bool,
    /// One row for each scenario, with its failure probability.
    pub by_scenario: bool,
}

/// A spreadsheet would run text that starts with one of these as a formula.
pub const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
const SCENARIO_COLUMNS: [&str; 5] = ["runs", "failures", "probability", "low", "high"];

impl Export {
    pub fn write(self, run: &Reader, out: &mut dyn Write) -> Result<()> {
        let mut out = BufWriter::new(out);
        match self.format {
            Format::Jsonl => {
                self.rows(run, &mut |row| writeln!(out, "{row}").map_err(Error::output))?
            }
            Format::Csv => self.write_table(run, &mut out)?,
            Format::Json => {
                let (warnings, mut comma) = (run.fact::<Vec<Value>>("warnings")?, "");
                write!(out, r#"{{"warnings":{},"episodes":["#, json!(warnings))
                    .map_err(Error::output)?;
                self.rows(run, &mut |row| {
                    write!(out, "{}{row}", std::mem::replace(&mut comma, ","))
                        .map_err(Error::output)
                })?;
                writeln!(out, "]}}").map_err(Error::output)?;
            }
        }
        out.flush().map_err(Error::output)
    }

    fn rows(self, run: &Reader, take: &mut dyn FnMut(Value) -> Result<()>) -> Result<()> {
        match self.by_scenario {
            false => run.for_each(self.failures_only, |record| take(record.to_json())),
            true => run.for_each_scenario(|row| {
                if self.failures_only && row.failures == 0 { Ok(()) } else { take(json!(row)) }
            }),
        }
    }

    fn write_table(self, run: &Reader, out: &mut dyn Write) -> Result<()> {
        let fields: Vec<String> = run.fact("fields")?;
        let mut table = csv::Writer::from_writer(out);
        let notes = run.note_names()?;
        let notes = notes.iter().map(String::as_str).filter(|name| !Record::COLUMNS.contains(name));
        let columns: Vec<&str> = match self.by_scenario {
            true => SCENARIO_COLUMNS.into(),
            false => Record::COLUMNS.into_iter().chain(notes).collect(),
        };
        let mut write = |cells: Vec<String>| {
            table.write_record(cells).map_err(|cause| match cause.into_kind() {
                csv::ErrorKind::Io(cause) => Error::output(cause),
                other => Error::input(format!("{other:?}")),
            })
        };
        let named = fields.iter().map(|field| format!("scenario.{field}"));
        write(
            ["index".into()]
                .into_iter()
                .chain(named)
                .chain(columns.iter().map(|name| name.to_string()))
                .collect(),
        )?;
        self.rows(run, &mut |row| {
            let values = fields.iter().map(|field| &row["scenario"][field]);
            write(
                [&row["index"]]
                    .into_iter()
                    .chain(values)
                    .chain(columns.iter().map(|name| &row[name]))
                    .map(cell)
                    .collect(),
            )
        })?;
        table.flush().map_err(Error::output)
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.starts_with(FORMULA_STARTS) => format!("'{text}"),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
