//! CSV, as `export` writes it and as spreadsheets give it back.

use super::{MAX_TITLE_LINES, Row, lines};
use crate::export::FORMULA_STARTS;
use falter_core::{Error, Result, refuse, text};
use serde_json::Value;

const PREFIX: &str = "scenario.";

pub fn read(content: &str, fields: &[&str], take: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
    let Some((skipped, delimiter)) = find_header(content, fields) else {
        refuse!(
            "line 1: this is neither JSON lines nor a table whose header names {}",
            fields.join(", ")
        );
    };
    let start: usize = content.split_inclusive('\n').take(skipped).map(str::len).sum();
    let body = &content[start..];
    let mut records =
        reader(body, delimiter).into_records().map(|record| record.map_err(Error::input));
    let header = records.next().transpose()?.unwrap_or_default();
    let names: Vec<String> = header.iter().map(text::fold).collect();
    if let Some(twice) =
        (1..names.len()).find(|&i| !names[i].is_empty() && names[..i].contains(&names[i]))
    {
        refuse!("line {}: the column `{}` is there twice", skipped + 1, &header[twice]);
    }
    let needed = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    for record in records {
        let record = record?;
        if record.iter().all(str::is_empty) || record == header {
            continue;
        }
        let place = |cause: Error| {
            // A record's position is that of the blank lines before it.
            let (line, byte) =
                record.position().map_or((0, 0), |at| (at.line() as usize, at.byte() as usize));
            cause.at(format!(
                "line {}",
                skipped + line + body.bytes().skip(byte).take_while(|&b| b == b'\n').count()
            ))
        };
        if record.iter().skip(needed).any(|cell| !cell.is_empty()) {
            return Err(place(Error::input(format!(
                "it has {} cells, and the header has {needed}",
                record.len()
            ))));
        }
        let (mut row, mut scenario) = (Row::new(), Row::new());
        for (name, cell) in names.iter().zip(&record) {
            match name.strip_prefix(PREFIX) {
                Some(field) => scenario.insert(field.into(), value(cell, delimiter)),
                None if name == "scenario" => {
                    row.insert(name.clone(), lines::parse(cell).unwrap_or_else(|_| cell.into()))
                }
                None => row.insert(name.clone(), value(cell, delimiter)),
            };
        }
        if !scenario.is_empty() {
            row.insert("scenario".into(), scenario.into());
        }
        take(row).map_err(place)?;
    }
    Ok(())
}

pub fn has_header(content: &str, fields: &[&str]) -> bool {
    find_header(content, fields).is_some()
}

fn reader(content: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    builder.from_reader(content.as_bytes())
}

/// The line and the delimiter with which the most cells name a field.
fn find_header(content: &str, fields: &[&str]) -> Option<(usize, u8)> {
    let names_a_field = |cell: &&str| {
        let name = text::fold(cell);
        name == "scenario"
            || name.starts_with(PREFIX)
            || fields.iter().any(|field| text::fold(field) == name)
    };
    let mut best = (0, None);
    for (index, line) in content.lines().take(MAX_TITLE_LINES).enumerate() {
        for delimiter in *b",;\t|" {
            let cells = reader(line, delimiter)
                .into_records()
                .next()
                .and_then(Result::ok)
                .unwrap_or_default();
            let named = cells.iter().filter(names_a_field).count();
            let score = named * 10_000 + cells.len();
            if named > 0 && score > best.0 {
                best = (score, Some((index, delimiter)));
            }
        }
    }
    best.1
}

fn value(cell: &str, delimiter: u8) -> Value {
    if let Some(guarded) = cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)) {
        return guarded.into();
    }
    let Some((whole, decimals)) = cell.split_once(',') else { return cell.into() };
    // Among commas, "1,250" could as well be a thousand and more: it stays text, and is refused.
    let is_in_doubt =
        delimiter == b',' && decimals.len() == 3 && !whole.trim_start_matches('-').starts_with('0');
    let with_point = format!("{whole}.{decimals}");
    if !is_in_doubt && with_point.parse::<f64>().is_ok() { with_point.into() } else { cell.into() }
}
