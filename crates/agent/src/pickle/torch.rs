//! PyTorch's `state_dict` files, in the zip format and the one before version 1.6.

use super::{Item, Node, Pickle};
use crate::archive::Archive;
use crate::tensor::{Element, MAX_ELEMENTS, MAX_WIDTH, Tensor};
use falter_core::{Error, Result, refuse};
use std::collections::{BTreeMap, HashMap};

pub struct StateDict {
    pub tensors: BTreeMap<String, Tensor>,
    /// The path of every submodule, those without weights too. Empty if the file does not say.
    pub modules: Vec<String>,
}

fn damaged() -> Error {
    Error::input("this is not a PyTorch state_dict, or it is damaged")
}

impl StateDict {
    /// Reads the tensors whose names are `wanted`.
    pub fn read(bytes: &[u8], wanted: impl Fn(&str) -> bool) -> Result<Self> {
        if !Archive::is_one(bytes) {
            return Self::read_legacy(bytes, wanted);
        }
        let mut archive = Archive::open(bytes)?;
        let folder = archive.folder_of("data.pkl").ok_or_else(damaged)?;
        if archive.read(&format!("{folder}byteorder")).is_ok_and(|order| order == b"big") {
            refuse!("the weights are big-endian");
        }
        let index = archive.read(&format!("{folder}data.pkl"))?;
        let storage = |key: &str| archive.read(&format!("{folder}data/{key}"));
        Self::gather(Pickle::parse(&index)?.root(), wanted, storage)
    }

    /// Three header pickles, the dict, the storages' keys, and then each storage after its length.
    fn read_legacy(bytes: &[u8], wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let mut rest = bytes;
        for _ in 0..3 {
            rest = Pickle::parse(rest)?.rest;
        }
        let dict = Pickle::parse(rest)?;
        let keys = Pickle::parse(dict.rest)?;
        let elements: HashMap<_, _> =
            dict.root().entries().filter_map(|(_, t)| storage_of(t)).collect();
        let (mut rest, mut storages) = (keys.rest, HashMap::new());
        for key in keys.root().items().ok_or_else(damaged)? {
            let mut next = || {
                let length = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?) as usize;
                let size = length.checked_mul(elements.get(key.text()?)?.bytes())?;
                Some((key.text()?, rest.split_off(..size)?))
            };
            storages.extend([next().ok_or_else(damaged)?]);
        }
        let storage = |key: &str| storages.get(key).map(|data| data.to_vec()).ok_or_else(damaged);
        Self::gather(dict.root(), wanted, storage)
    }

    fn gather(
        dict: Item,
        wanted: impl Fn(&str) -> bool,
        mut storage: impl FnMut(&str) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let (mut tensors, mut total) = (BTreeMap::new(), 0);
        for (name, item) in dict.entries().filter(|(name, _)| wanted(name)) {
            let (key, element) = storage_of(item).ok_or_else(damaged)?;
            let shape = item.argument(2).and_then(Item::counts).ok_or_else(damaged)?;
            let count = Tensor::count(&shape)?;
            let data = storage(key)?;
            total += count.max(data.len() / element.bytes());
            if total > MAX_ELEMENTS {
                refuse!("the network is over the limit of {MAX_ELEMENTS} weights");
            }
            // With a stride of 0, a few bytes could stand for a huge layer.
            if count > MAX_WIDTH.max(data.len()) {
                return Err(damaged());
            }
            let values = strided(item, &shape, count, |at| element.read(&data, at));
            tensors.insert(name.into(), Tensor::new(shape, values.ok_or_else(damaged)?)?);
        }
        let metadata = dict.attribute("_metadata").into_iter().flat_map(Item::entries);
        Ok(Self { tensors, modules: metadata.map(|(path, _)| path.into()).collect() })
    }
}

/// The key and element type of the storage behind `_rebuild_tensor_v2(storage, …)`.
fn storage_of<'a>(tensor: Item<'a>) -> Option<(&'a str, Element)> {
    let Node::Persistent(id) = *tensor.argument(0)?.node() else { return None };
    let reference = tensor.to(id);
    let element = match reference.item(1)?.global()?.1 {
        "FloatStorage" => Element::Float(4),
        "DoubleStorage" => Element::Float(8),
        "HalfStorage" => Element::Float(2),
        "BFloat16Storage" => Element::BrainFloat,
        "LongStorage" => Element::Signed(8),
        "IntStorage" => Element::Signed(4),
        "BoolStorage" | "ByteStorage" => Element::Unsigned(1),
        _ => return None,
    };
    Some((reference.item(2)?.text()?, element))
}

/// The values in row-major order, from `_rebuild_tensor_v2(storage, offset, shape, strides, …)`.
fn strided(
    tensor: Item,
    shape: &[usize],
    count: usize,
    read: impl Fn(usize) -> Option<f64>,
) -> Option<Vec<f64>> {
    let (offset, strides) = (tensor.argument(1)?.count()?, tensor.argument(3)?.counts()?);
    if strides.len() != shape.len() || shape.len() > 8 {
        return None;
    }
    let value = |mut index: usize| {
        let mut at = offset;
        for (side, stride) in shape.iter().zip(&strides).rev() {
            at = at.checked_add(stride.checked_mul(index % side)?)?;
            index /= side;
        }
        read(at)
    };
    (0..count).map(value).collect()
}
