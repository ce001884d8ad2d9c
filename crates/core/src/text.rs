//! Text as people save it, and as they like to read it.

use crate::{Error, Result, refuse};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::io::Read;
use std::path::Path;

/// The largest file that is read, in bytes.
pub const MAX_FILE: u64 = 1 << 30;

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let file = std::fs::File::open(path).map_err(|cause| Error::file(path, cause))?;
    let too_large = file.metadata().is_ok_and(|about| about.len() > MAX_FILE);
    let mut bytes = Vec::new();
    if !too_large {
        file.take(MAX_FILE + 1)
            .read_to_end(&mut bytes)
            .map_err(|cause| Error::file(path, cause))?;
    }
    if too_large || bytes.len() as u64 > MAX_FILE {
        refuse!("{}: the file is over the limit of 1 GiB", path.display());
    }
    Ok(bytes)
}

/// Reads UTF-8, UTF-16 or Windows-1252, with any line ending, into text with `\n`.
pub fn read(path: &Path) -> Result<String> {
    let text = decode(read_bytes(path)?);
    if text.contains('\0') {
        refuse!("{}: this is not a text file", path.display());
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

fn decode(bytes: Vec<u8>) -> String {
    let encoding = match (Encoding::for_bom(&bytes), &bytes[..]) {
        (Some((marked, _)), _) => marked,
        (None, [1..=255, 0, ..]) => UTF_16LE,
        (None, [0, 1..=255, ..]) => UTF_16BE,
        _ => {
            return String::from_utf8(bytes)
                .unwrap_or_else(|other| WINDOWS_1252.decode(other.as_bytes()).0.into_owned());
        }
    };
    encoding.decode(&bytes).0.into_owned()
}

/// A name with its letter case and word separators made uniform.
pub fn fold(name: &str) -> String {
    name.trim().to_lowercase().replace(['-', ' '], "_")
}

/// The entry of that name, or else of that name in another letter case.
pub fn lookup<'a>(entries: &'a serde_json::Map<String, Value>, name: &str) -> Option<&'a Value> {
    entries.get(name).or_else(|| {
        let folded = fold(name);
        entries.iter().find(|(key, _)| fold(key) == folded).map(|(_, value)| value)
    })
}

/// True or false, however it is spelt.
pub fn truth(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::Number(number) => {
            number.as_f64().filter(|&x| x == 0.0 || x == 1.0).map(|x| x == 1.0)
        }
        Value::String(word) => match fold(word).as_str() {
            "true" | "yes" | "y" | "t" | "1" | "1.0" => Some(true),
            "false" | "no" | "n" | "f" | "0" | "0.0" => Some(false),
            _ => None,
        },
        _ => None,
    }
}

/// A finite number, also where it is written as text.
pub fn number(value: &Value) -> Result<f64> {
    let parsed = match value {
        Value::String(digits) => digits.trim().replace('\u{2212}', "-").parse().ok(),
        other => other.as_f64(),
    };
    match parsed {
        Some(number) if number.is_finite() => Ok(number),
        _ => refuse!("{} is not a number", brief(value)),
    }
}

/// A value cut to a length that fits in a message.
pub fn brief(value: &Value) -> String {
    let whole = value.to_string();
    match whole.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &whole[..end]),
        None => whole,
    }
}

/// Says that a name is unknown, and suggests the nearest known one or lists them all.
pub fn unknown(what: &str, name: &str, known: &[&str]) -> String {
    let likeness = |other: &str| strsim::normalized_damerau_levenshtein(&fold(name), &fold(other));
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        Some(nearest) if likeness(nearest) >= 0.6 => {
            format!("unknown {what} `{name}`; did you mean `{nearest}`?")
        }
        Some(_) => format!("unknown {what} `{name}`; the choices are {}", known.join(", ")),
        None => format!("unknown {what} `{name}`; there are none"),
    }
}

/// Reads a table of settings into a struct that denies unknown fields and has defaults for all.
/// Keys may have any letter case, and `1` or `"yes"` is true. An error names its key.
pub fn from_table<T: DeserializeOwned>(table: &Value) -> Result<T> {
    let Some(entries) = table.as_object() else { refuse!("{} is not a table", brief(table)) };
    let mut clean = serde_json::Map::new();
    for (key, value) in entries {
        let attempt = |value: &Value| serde_json::from_value::<T>(json!({ fold(key): value }));
        let Err(cause) = attempt(value) else {
            if clean.insert(fold(key), value.clone()).is_some() {
                refuse!("`{key}` is given twice");
            }
            continue;
        };
        let respelt = [
            truth(value).map(Value::from),
            number(value).ok().map(|x| if x.fract() == 0.0 { json!(x as i64) } else { json!(x) }),
            value.as_str().map(|word| word.trim().to_lowercase().into()),
            Some(json!([value])),
        ];
        match respelt.into_iter().flatten().find(|value| attempt(value).is_ok()) {
            Some(value) => clean.insert(fold(key), value),
            None => return Err(explain_key(key, &cause.to_string())),
        };
    }
    serde_json::from_value(clean.into()).map_err(Error::input)
}

/// Types JSON that falter wrote. An error says where in it the damage lies.
pub fn from_stored<T: DeserializeOwned>(stored: Value) -> Result<T> {
    serde_path_to_error::deserialize(stored)
        .map_err(|cause| Error::input(format!("it is damaged ({cause})")))
}

/// Rewords serde's message, which quotes the unknown name and then each known one.
fn explain_key(key: &str, cause: &str) -> Error {
    let quoted: Vec<&str> = cause.split('`').skip(1).step_by(2).collect();
    Error::input(match quoted.split_first() {
        Some((_, known)) if cause.starts_with("unknown field") => unknown("key", key, known),
        Some((value, known)) if cause.starts_with("unknown variant") => {
            format!("`{key}`: {}", unknown("value", value, known))
        }
        _ => {
            let plain = [
                ("u64", "a whole number"),
                ("usize", "a whole number"),
                ("u32", "a whole number"),
                ("u8", "a small whole number"),
                ("f64", "a number"),
            ];
            let cause = plain.iter().fold(cause.to_string(), |text, (rust, words)| {
                text.replace(&format!("expected {rust}"), &format!("expected {words}"))
            });
            format!("`{key}`: {cause}")
        }
    })
}

/// A count with thousands separators.
pub fn grouped(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// The nearest number with this many decimals. Below 0, those are tens, hundreds and so on.
pub fn rounded(value: f64, decimals: i32) -> f64 {
    let power = libm::pow(10.0, decimals.abs().into());
    // Adding zero turns −0 into 0.
    0.0 + if decimals >= 0 {
        (value * power).round() / power
    } else {
        (value / power).round() * power
    }
}

/// A share as a percentage, with at least two significant digits.
pub fn percent(share: f64) -> String {
    let decimals = if share > 0.0 { (-1.0 - share.log10().floor()).clamp(1.0, 9.0) } else { 0.0 };
    format!("{:.*}%", decimals as usize, 100.0 * share)
}

/// A count and a regular noun, such as "1,200 episodes".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_read_alike() {
        let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let saved = [wide("\u{feff}café"), wide("café"), "\u{feff}café".into(), b"caf\xe9".into()];
        for bytes in saved {
            assert_eq!(decode(bytes), "café");
        }
    }

    #[test]
    fn counts_are_grouped() {
        assert_eq!(counted(1_002_030, "step"), "1,002,030 steps");
        assert_eq!(counted(1, "step"), "1 step");
    }
}
