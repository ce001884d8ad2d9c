//! TOML files, as JSON tables.

use falter_core::{Result, refuse, text};
use serde_json::{Map, Value, json};
use std::path::Path;

const MAX_BYTES: u64 = 32 << 20;
const MAX_MENDS: usize = 2000;

/// `is_key` tells a setting's name from other words.
pub fn read(path: &Path, is_key: &dyn Fn(&str) -> bool) -> Result<Map<String, Value>> {
    if path.metadata().is_ok_and(|about| about.len() > MAX_BYTES) {
        refuse!("{}: the file is over the limit of 32 MiB", path.display());
    }
    let content = text::read(path)?;
    match parse(&content, is_key).and_then(|table| to_json(table.into())) {
        Ok(Value::Object(table)) => Ok(table),
        other => other.map(|_| Map::new()).map_err(|cause| cause.at(path.display())),
    }
}

/// TOML, after mending each line that is not TOML but has one clear meaning.
fn parse(content: &str, is_key: &dyn Fn(&str) -> bool) -> Result<toml::Table> {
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
        let line = &content[span.clone()];
        let number = 1 + before.matches('\n').count();
        let is_first = content[..span.start]
            .lines()
            .all(|line| line.trim().is_empty() || line.trim().starts_with('#'));
        let mended =
            if is_first && is_title(line, is_key) { Ok(String::new()) } else { respelt(line) };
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

/// Whether this first line is a title to skip. One that starts with a setting's name, in one word
/// or several, and has a colon or just one more word, is more likely a mistyped setting.
fn is_title(line: &str, is_key: &dyn Fn(&str) -> bool) -> bool {
    let is_separator = |letter: char| letter.is_whitespace() || ":-_,;".contains(letter);
    let words: Vec<_> = line.split(is_separator).filter(|word| !word.is_empty()).collect();
    let may_be_a_setting = (1..=words.len()).any(|length| {
        is_key(&words[..length].join("_")) && (line.contains(':') || words.len() - length < 2)
    });
    // So is one such as `max rsk: 0.01`, which ends by giving a number or a truth value.
    let gives_a_value = line.rsplit_once(':').is_some_and(|(name, value)| {
        let value = Value::from(value.trim().trim_end_matches('%').replace(',', "."));
        let is_plain = text::number(&value).is_ok() || text::truth(&value).is_some();
        is_plain && !name.contains(|letter: char| letter.is_ascii_digit())
    });
    !line.contains(['=', '[', '{', '"']) && !may_be_a_setting && !gives_a_value
}

/// The line with `True` as `true`, semicolons as commas, and decimal commas as points. In a list, a
/// comma is a decimal one only if the line has semicolons.
fn respelt(line: &str) -> Result<String, String> {
    let mut mended = String::new();
    let mut rest = line;
    // How many lists are open.
    let mut lists = 0usize;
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

/// A TOML table whose values each take one line. TOML has no null, so that is `{ null = true }`.
pub fn to_toml(entries: Map<String, Value>) -> toml_edit::Table {
    entries.into_iter().map(|(key, value)| (key, to_inline(value))).collect()
}

pub fn to_inline(value: Value) -> toml_edit::Value {
    match value {
        Value::Null => to_inline(json!({"null": true})),
        Value::Array(items) => items.into_iter().map(to_inline).collect(),
        Value::Object(table) => {
            table.into_iter().map(|(key, value)| (key, to_inline(value))).collect()
        }
        Value::Bool(flag) => flag.into(),
        Value::String(text) => text.into(),
        Value::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(whole), _) => whole.into(),
            (_, Some(real)) if number.is_f64() => real.into(),
            // TOML's integers end at 2⁶³.
            _ => number.to_string().into(),
        },
    }
}

/// Undoes what [`to_toml`] does to null.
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
