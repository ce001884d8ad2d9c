//! The YAML files that training scripts leave beside an agent. Tags, such as
//! `!!python/object/apply`, are read past, and aliases are not followed.

use falter_core::{Error, Result, refuse, text};
use std::path::Path;
use yaml_rust2::parser::{Event, Parser};

const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub enum Yaml {
    Text(String),
    List(Vec<Yaml>),
    /// Keys and values in turn.
    Map(Vec<Yaml>),
}

impl Yaml {
    pub fn read(path: &Path) -> Result<Self> {
        let source = text::read(path)?;
        let mut parser = Parser::new_from_str(&source);
        // The items so far of the document, and of each list or map that is still open.
        let mut open: Vec<Vec<Self>> = vec![Vec::new()];
        loop {
            let (event, _) =
                parser.next_token().map_err(|cause| Error::input(cause).at(path.display()))?;
            let finished = match event {
                Event::StreamEnd => {
                    return Ok(open.pop().and_then(|mut all| all.pop()).unwrap_or_default());
                }
                Event::MappingStart(..) | Event::SequenceStart(..) if open.len() > MAX_DEPTH => {
                    refuse!("{}: it is nested deeper than the limit of {MAX_DEPTH}", path.display())
                }
                Event::MappingStart(..) | Event::SequenceStart(..) => {
                    open.push(Vec::new());
                    continue;
                }
                Event::MappingEnd => open.pop().map(Self::Map),
                Event::SequenceEnd => open.pop().map(Self::List),
                Event::Scalar(word, ..) => Some(Self::Text(word)),
                Event::Alias(_) => Some(Self::Text("(an alias)".into())),
                _ => None,
            };
            if let Some(items) = open.last_mut() {
                items.extend(finished);
            }
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The entries of a map, or of an `OrderedDict`, which Python writes as a list of one list of pairs.
    pub fn entries(&self) -> Vec<(&str, &Self)> {
        let pairs: Vec<&[Self]> = match self {
            Self::Map(items) => items.chunks(2).collect(),
            Self::List(arguments) => {
                arguments.iter().flat_map(Self::items).map(Self::items).collect()
            }
            Self::Text(_) => Vec::new(),
        };
        pairs.into_iter().filter_map(|pair| Some((pair.first()?.text()?, pair.get(1)?))).collect()
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().into_iter().rfind(|(own, _)| *own == key).map(|(_, value)| value)
    }

    /// A list's items. Anything else is a list of itself.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    /// All the text in it, joined by spaces.
    pub fn words(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::List(items) | Self::Map(items) => {
                items.iter().map(Self::words).collect::<Vec<_>>().join(" ")
            }
        }
    }

    /// A setting, unless it is absent, empty or switched off.
    pub fn switched_on(&self, key: &str) -> Option<&Self> {
        let is_off = |words: String| ["", "null", "none", "~", "false"].contains(&words.as_str());
        self.get(key).filter(|value| !is_off(value.words().to_lowercase()))
    }
}

impl Default for Yaml {
    fn default() -> Self {
        Self::Map(Vec::new())
    }
}
