//! The parts of a TorchScript zip: its code, its modules' attributes, and their tensors.

use super::tokens::{self, Line, Token};
use crate::archive::Archive;
use crate::pickle::{Item, StoredTensor};
use crate::tensor::MAX_ELEMENTS;
use crate::tracing::{Array, Stop, Traced, room_for, strided_places};
use falter_core::{Error, Result, refuse};
use std::collections::HashMap;

/// In bytes. A policy's code takes a few tens of thousands.
const MAX_CODE: usize = 4 << 20;

/// A tensor is the addresses of its numbers, so that views of one storage share them.
pub type Addresses = Array<usize>;

/// Every function of the file, by its full name, such as `__torch__.policy.Actor.forward`.
#[derive(Default)]
pub struct Code {
    /// Each has its `def` line first. A class's other lines go by the names that they declare.
    definitions: HashMap<String, Vec<Line>>,
}

impl Code {
    pub fn read(archive: &mut Archive, folder: &str) -> Result<Self> {
        let mut code = Self::default();
        let mut size = 0;
        for name in archive.names() {
            let path = name.strip_prefix(folder).and_then(|path| path.strip_prefix("code/"));
            let Some(module) = path.and_then(|path| path.strip_suffix(".py")) else { continue };
            let source = archive.read(&name)?;
            size += source.len() + name.len();
            if size > MAX_CODE {
                refuse!("its code is over the limit of 4 MiB");
            }
            code.add(&module.replace('/', "."), tokens::lines(&String::from_utf8_lossy(&source)))?;
        }
        Ok(code)
    }

    fn add(&mut self, module: &str, lines: Vec<Line>) -> Result<()> {
        let mut scope = module.to_string();
        let mut function: Option<(String, usize)> = None;
        for line in lines {
            if function.as_ref().is_none_or(|(_, indent)| line.indent <= *indent) {
                if line.indent == 0 {
                    scope = module.to_string();
                }
                let is_header = line.starts_with("def") || line.starts_with("class");
                let Some(Token::Name(name)) = line.tokens.get(usize::from(is_header)) else {
                    continue;
                };
                let full_name = format!("{scope}.{name}");
                if full_name.len() > 1000 {
                    refuse!("a name in its code is over the limit of 1,000 letters");
                }
                if line.starts_with("class") {
                    (scope, function) = (full_name, None);
                    continue;
                }
                function = Some((full_name, line.indent));
            }
            if let Some((name, _)) = &function {
                self.definitions.entry(name.clone()).or_default().push(line);
            }
        }
        Ok(())
    }

    pub fn declares(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    /// A function's `def` line and its body.
    pub fn function(&self, name: &str) -> Option<(&Line, &[Line])> {
        self.definitions.get(name)?.split_first().filter(|(header, _)| header.starts_with("def"))
    }
}

/// Which of the file's two pickles an item is from. Each has a folder of storages of that name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Data,
    Constants,
}

/// The numbers of every storage, end to end. An address is a place among them.
#[derive(Default)]
pub struct Storages {
    pub numbers: Vec<f64>,
    /// Each stored tensor, by its pickle and its place there.
    tensors: HashMap<(Origin, usize), Addresses>,
}

impl Storages {
    pub fn read(archive: &mut Archive, folder: &str, roots: &[(Origin, Item)]) -> Traced<Self> {
        let mut storages = Self::default();
        let mut spans = HashMap::new();
        let mut addressed = 0;
        for &(origin, root) in roots {
            for item in root.whole_pickle() {
                let Some(stored) = StoredTensor::of(item) else { continue };
                let name = if origin == Origin::Data { "data" } else { "constants" };
                let name = format!("{folder}{name}/{}", stored.key);
                if !spans.contains_key(&name) {
                    let start = storages.numbers.len();
                    storages.numbers.extend(stored.element.read_all(&archive.read(&name)?));
                    spans.insert(name.clone(), start..storages.numbers.len());
                }
                let span = &spans[&name];
                addressed += room_for(&stored.shape, span.len())?;
                if addressed.max(storages.numbers.len())
                    > MAX_ELEMENTS.min(8 * storages.numbers.len() + (1 << 20))
                {
                    let message =
                        format!("the network is over the limit of {MAX_ELEMENTS} weights");
                    return Err(Error::input(message).into());
                }
                let first = span.start.saturating_add(stored.offset);
                let places = strided_places(&stored.shape, &stored.strides);
                let tensor = Addresses::new(
                    stored.shape.clone(),
                    places.map(|place| first.saturating_add(place)),
                );
                if tensor.items.iter().any(|&address| address >= span.end) {
                    return Err(Stop::Damaged(Error::input(format!("`{name}` is truncated"))));
                }
                storages.tensors.insert((origin, item.id()), tensor);
            }
        }
        Ok(storages)
    }

    pub fn tensor(&self, origin: Origin, item: Item) -> Option<&Addresses> {
        self.tensors.get(&(origin, item.id()))
    }

    /// The length of each axis of each tensor, and its number of items, smallest first.
    pub fn lengths(&self) -> Vec<usize> {
        let mut lengths: Vec<usize> =
            self.tensors.values().flat_map(|tensor| tensor.shape.iter().copied()).collect();
        lengths.sort_unstable();
        lengths.dedup();
        lengths
    }
}
