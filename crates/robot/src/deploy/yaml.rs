//! YAML as plain data.

use falter_core::{Error, Result, refuse};
use serde_json::{Map, Value};
use std::collections::HashMap;
use yaml_rust2::Yaml;
use yaml_rust2::parser::{Event, Parser, Tag};
use yaml_rust2::scanner::TScalarStyle;

const DEEPEST: usize = 32;
/// It counts what aliases repeat, so that a small file cannot unfold into a vast one.
const MOST_VALUES: usize = 100_000;

/// A Python object that the file would construct reads as null.
pub fn parse(source: &str) -> Result<Value> {
    let mut reader =
        Reader { parser: Parser::new_from_str(source), anchors: HashMap::new(), count: 0 };
    loop {
        match reader.next()? {
            Event::StreamStart | Event::DocumentStart => {}
            first => return reader.value(first, 0),
        }
    }
}

struct Reader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    /// Each anchor's value, and how many values that holds.
    anchors: HashMap<usize, (Value, usize)>,
    count: usize,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<Event> {
        Ok(self.parser.next_token().map_err(Error::input)?.0)
    }

    fn value(&mut self, first: Event, depth: usize) -> Result<Value> {
        if depth > DEEPEST || self.count > MOST_VALUES {
            refuse!("it is over the limit of {DEEPEST} levels or 100,000 values");
        }
        let count_before = self.count;
        self.count += 1;
        let (value, anchor, tag) = match first {
            Event::Scalar(word, style, anchor, tag) => (scalar(word, style), anchor, tag),
            Event::SequenceStart(anchor, tag) => (self.sequence(depth)?, anchor, tag),
            Event::MappingStart(anchor, tag) => (self.mapping(depth)?, anchor, tag),
            Event::Alias(anchor) => {
                let (value, count) = self.anchors.get(&anchor).cloned().unwrap_or_default();
                self.count += count;
                return Ok(value);
            }
            _ => return Ok(Value::Null),
        };
        let is_object = |tag: Tag| tag.suffix.starts_with("python/object");
        let value = if tag.is_some_and(is_object) { Value::Null } else { value };
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), self.count - count_before));
        }
        Ok(value)
    }

    fn sequence(&mut self, depth: usize) -> Result<Value> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(items.into()),
                first => items.push(self.value(first, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value> {
        let mut entries = Map::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd => return Ok(entries.into()),
                first => self.value(first, depth + 1)?,
            };
            let first = self.next()?;
            match (key, self.value(first, depth + 1)?) {
                (Value::String(key), Value::Object(merged)) if key == "<<" => {
                    for (key, value) in merged {
                        entries.entry(key).or_insert(value);
                    }
                }
                (Value::String(key), value) => _ = entries.insert(key, value),
                (key, value) => _ = entries.insert(key.to_string(), value),
            }
        }
    }
}

fn scalar(word: String, style: TScalarStyle) -> Value {
    if style != TScalarStyle::Plain {
        return word.into();
    }
    match Yaml::from_str(&word) {
        Yaml::Null => Value::Null,
        Yaml::Boolean(flag) => flag.into(),
        Yaml::Integer(whole) => whole.into(),
        // JSON has no infinity, and as a bound the largest number does as well.
        other => other.as_f64().map_or(word.into(), |real| real.clamp(f64::MIN, f64::MAX).into()),
    }
}
