//! JSON, with one object a line or as one list.

use super::{MAX_TITLE_LINES, Row};
use falter_core::{Error, Result, refuse, text};
use serde_json::Value;

fn content_lines(content: &str) -> impl Iterator<Item = (usize, &str)> {
    // Files joined with `cat` have a byte order mark at each seam.
    let trimmed = content
        .lines()
        .map(|line| line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
    (1..).zip(trimmed).filter(|(_, line)| {
        !line.is_empty() && !["#", "//", "```"].iter().any(|mark| line.starts_with(mark))
    })
}

pub fn is_json(content: &str) -> bool {
    content_lines(content).next().is_none_or(|(_, line)| line.starts_with(['{', '[']))
}

/// The JSON that follows a title, whose lines are left blank so that the others keep their numbers.
/// A line with a brace may be a damaged first row, so it is no title.
pub fn without_title(content: &str) -> Option<String> {
    let opens = |line: &str| line.contains(['{', '}']) || line.trim() == "[";
    let title: Vec<_> = content
        .split_inclusive('\n')
        .take(MAX_TITLE_LINES)
        .take_while(|line| !opens(line))
        .collect();
    let rest = &content[title.iter().map(|line| line.len()).sum()..];
    rest.trim_start().starts_with(['{', '[']).then(|| "\n".repeat(title.len()) + rest)
}

pub fn read(content: &str, take: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
    let mut take = |value: Value| match value {
        Value::Object(row) => take(row),
        other => refuse!("expected an object, and got {}", text::brief(&other)),
    };
    let Some((_, first)) = content_lines(content).next() else { return Ok(()) };
    if first.starts_with('{')
        && (parse(first).is_ok() || first.len() > 1 && parse(content).is_err())
    {
        for (number, line) in content_lines(content) {
            let broken = |cause: serde_json::Error| {
                Error::input(format!("column {}: {}", cause.column(), explain(&cause)))
            };
            parse(line)
                .map_err(broken)
                .and_then(&mut take)
                .map_err(|e| e.at(format!("line {number}")))?;
        }
        return Ok(());
    }
    // A list, or objects that each span several lines.
    let (respelt, mut count) = (respell(content), 0);
    for value in serde_json::Deserializer::from_str(&respelt).into_iter() {
        let value = value.map_err(|cause| {
            Error::input(format!(
                "line {}: column {}: {}",
                cause.line(),
                cause.column(),
                explain(&cause)
            ))
        })?;
        for item in if let Value::Array(items) = value { items } else { vec![value] } {
            count += 1;
            take(item).map_err(|e| e.at(format!("entry {count}")))?;
        }
    }
    Ok(())
}

pub fn parse(json: &str) -> serde_json::Result<Value> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&respell(json)))
}

fn explain(cause: &serde_json::Error) -> String {
    let message = cause.to_string();
    match cause.is_eof() {
        true => "the JSON is cut short".into(),
        false => {
            format!("this is not JSON ({})", message.split(" at line").next().unwrap_or_default())
        }
    }
}

/// Turns Python's and spreadsheets' words for true, false and nothing into JSON's, outside strings.
fn respell(json: &str) -> String {
    let (mut clean, mut word) = (String::with_capacity(json.len()), String::new());
    let (mut in_string, mut escaped) = (false, false);
    for letter in json.chars().map(Some).chain([None]) {
        if let Some(letter) = letter.filter(|letter| !in_string && letter.is_ascii_alphabetic()) {
            word.push(letter.to_ascii_lowercase());
            continue;
        }
        clean.push_str(if matches!(word.as_str(), "none" | "nan" | "infinity") {
            "null"
        } else {
            &word
        });
        if word == "infinity" && clean.ends_with("-null") {
            clean.remove(clean.len() - 5);
        }
        word.clear();
        clean.extend(letter);
        in_string ^= letter == Some('"') && !escaped;
        escaped = in_string && letter == Some('\\') && !escaped;
    }
    clean
}
