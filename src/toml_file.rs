//! TOML files, as JSON tables.

use falter_core::{Result, refuse, text};
use serde_json::{Map, Value, json};
use std::path::Path;

const MAX_BYTES: u64 = 32 << 20;
const MAX_MENDS: usize = 2000;

pub fn read(path: &Path) -> Result<Map<String, Value>> {
    if path.metadata().is_ok_and(|about| about.len() > MAX_BYTES) {
        refuse!("{}: the file is over the limit of 32 MiB", path.display());
    }
    let content = text::read(path)?;
    match parse(&content).and_then(|table| to_json(table.into())) {
        Ok(Value::Object(table)) => Ok(table),
        other => other.map(|_| Map::new()).map_err(|cause| cause.at(path.display())),
    }
}

/// TOML, after mending each line that is not TOML but has one clear meaning.
fn parse(content: &str) -> Result<toml::Table> {
    let mut content = content.to_string();
    for _ in 0..MAX_MENDS {
        let cause = match content.parse() {
            Ok(table) => return Ok(table),
            Err::<_, toml::de::Error>(cause) => cause,
        };
        let at = cause.span().unwrap_or_default().start;
        let (before, after) = content.split_at_checked(at).unwrap_or(("", &content));
        let span = before.rfind('\n').map_or(0, |end| end + 1)
            ..before.len() + after.find('\n').unwrap_or(after.len());
        let (line, number) = (&content[span.clone()], 1 + before.matches('\n').count());
        let is_first = content[..span.start]
            .lines()
            .all(|line| line.trim().is_empty() || line.trim().starts_with('#'));
        let mended = if is_first && is_title(line) { Ok(String::new()) } else { respelt(line) };
        match mended {
            Ok(mended) if mended != line => content.replace_range(span, &mended),
            other => {
                let cause = other.err().unwrap_or_else(|| cause.message().trim().into());
                refuse!(
                    "line {number}: {cause}, in `{}`",
                    line.trim().chars().take(80).collect::<String>()
                )
            }
        }
    }
    refuse!("more than {MAX_MENDS} lines are not TOML")
}

/// A line that begins with a key may be a mistyped setting, so it is none.
fn is_title(line: &str) -> bool {
    let mut words = line.split([' ', ':', '\t']).filter(|word| !word.is_empty());
    let is_key =
        words.next().is_some_and(|word| crate::config::every_key().contains(&text::fold(word)));
    let may_be_a_setting = is_key && (line.contains(':') || words.count() < 2);
    !line.contains(['=', '[', '{', '"']) && !may_be_a_setting
}

/// The line with `True` as `true`, semicolons as commas, and decimal commas as points. In a list, a
/// comma is a decimal one only if the line has semicolons.
fn respelt(line: &str) -> Result<String, String> {
    let (mut mended, mut rest, mut lists) = (String::new(), line, 0usize);
    let has_semicolons =
        line.split('#').next().unwrap_or_default().trim_end_matches([' ', ';']).contains(';');
    while let Some(letter) = rest.chars().next() {
        let length = match letter {
            '#' => rest.len(),
            '"' | '\'' => {
                let mut is_escaped = false;
                let closes = |own: char| {
                    let was_escaped = is_escaped;
                    is_escaped = own == '\\' && letter == '"' && !was_escaped;
                    own == letter && !was_escaped
                };
                rest[1..].find(closes).map_or(rest.len(), |end| end + 2)
            }
            _ if letter.is_alphabetic() => {
                rest.find(|own: char| !own.is_alphanumeric() && own != '_').unwrap_or(rest.len())
            }
            _ => letter.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let whole = &mended[mended.trim_end_matches(|own: char| own.is_ascii_digit()).len()..];
        lists = (lists + usize::from(token == "[")).saturating_sub(usize::from(token == "]"));
        mended += match token {
            "," if digits == 0 || whole.is_empty() || (lists > 0 && !has_semicolons) => token,
            "," if digits == 3 && whole != "0" && !has_semicolons => {
                return Err(
                    "the comma may mark thousands or decimals; write the number with no comma"
                        .into(),
                );
            }
            "," => ".",
            ";" if after.trim().is_empty() && lists == 0 => "",
            ";" => ",",
            _ if token.eq_ignore_ascii_case("true") => "true",
            _ if token.eq_ignore_ascii_case("false") => "false",
            _ => token,
        };
        rest = after;
    }
    Ok(mended)
}

fn to_json(value: toml::Value) -> Result<Value> {
    Ok(match value {
        toml::Value::Float(number) if !number.is_finite() => {
            refuse!("{number} is not a finite number")
        }
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => {
            Value::Array(items.into_iter().map(to_json).collect::<Result<_>>()?)
        }
        toml::Value::Table(table) => {
            let entry = |(key, value)| {
                to_json(value).map_err(|e| e.at(format!("`{key}`"))).map(|value| (key, value))
            };
            Value::Object(table.into_iter().map(entry).collect::<Result<_>>()?)
        }
        plain => json!(plain),
    })
}

/// One line for each entry. TOML has no null, so that is written as `{ null = true }`.
pub fn lines(entries: impl IntoIterator<Item = (String, Value)>) -> String {
    let line = |(key, value): (String, Value)| {
        let is_bare = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        let key =
            if !key.is_empty() && key.chars().all(is_bare) { key } else { json!(key).to_string() };
        format!("{key} = {}\n", to_toml(value))
    };
    entries.into_iter().map(line).collect()
}

fn to_toml(value: Value) -> toml::Value {
    match value {
        Value::Null => to_toml(json!({"null": true})),
        Value::Array(items) => toml::Value::Array(items.into_iter().map(to_toml).collect()),
        Value::Object(table) => toml::Value::Table(
            table.into_iter().map(|(key, value)| (key, to_toml(value))).collect(),
        ),
        plain => toml::Value::try_from(&plain).unwrap_or_else(|_| plain.to_string().into()),
    }
}

/// Undoes what [`lines`] does to null.
pub fn with_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(with_nulls).collect(),
        Value::Object(table)
            if table.len() == 1 && table.get("null") == Some(&Value::Bool(true)) =>
        {
            Value::Null
        }
        Value::Object(table) => {
            Value::Object(table.into_iter().map(|(key, value)| (key, with_nulls(value))).collect())
        }
        plain => plain,
    }
}
