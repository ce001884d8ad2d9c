//! PyTorch's `state_dict` files, in the zip format and the one before version 1.6.

use super::{Item, Node, Pickle};
use crate::archive::Archive;
use crate::tensor::{Element, MAX_ELEMENTS, MAX_WIDTH, Tensor};
use crate::tracing::strided_places;
use falter_core::{Error, Result, refuse};
use std::collections::{BTreeMap, HashMap};

const MAX_AXES: usize = 8;

pub struct StateDict {
    pub tensors: BTreeMap<String, Tensor>,
    /// The path of every submodule, those without weights too. Empty if the file does not say.
    pub modules: Vec<String>,
}

/// A tensor as a pickle describes it: a view of a storage that is kept outside the pickle.
pub struct StoredTensor<'a> {
    pub key: &'a str,
    pub element: Element,
    pub offset: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
}

fn damaged() -> Error {
    Error::input("this is not a PyTorch state_dict, or it is damaged")
}

pub fn require_little_endian(archive: &mut Archive, folder: &str) -> Result<()> {
    if archive.read(&format!("{folder}byteorder")).is_ok_and(|order| order == b"big") {
        refuse!("the weights are big-endian");
    }
    Ok(())
}

impl StateDict {
    /// Reads the tensors whose names are `wanted`, from a file that is one `state_dict`.
    pub fn read(bytes: &[u8], wanted: impl Fn(&str) -> bool) -> Result<Self> {
        Self::read_at(bytes, None, wanted)?.ok_or_else(damaged)
    }

    /// The same from one entry of a checkpoint. `None` if it has no such entry.
    pub fn read_entry(
        bytes: &[u8],
        key: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        Self::read_at(bytes, Some(key), wanted)
    }

    fn read_at(
        bytes: &[u8],
        key: Option<&str>,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        if !Archive::is_one(bytes) {
            return Self::read_legacy(bytes, key, wanted);
        }
        let mut archive = Archive::open(bytes)?;
        let folder = archive.folder_of("data.pkl").ok_or_else(damaged)?;
        require_little_endian(&mut archive, &folder)?;
        let index = archive.read(&format!("{folder}data.pkl"))?;
        let storage = |key: &str| archive.read(&format!("{folder}data/{key}"));
        Self::gather(Pickle::parse(&index)?.root(), key, wanted, storage)
    }

    /// Three header pickles, the dict, the storages' keys, and then each storage after its length.
    fn read_legacy(
        bytes: &[u8],
        key: Option<&str>,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        let mut rest = bytes;
        for _ in 0..3 {
            rest = Pickle::parse(rest)?.rest;
        }
        let dict = Pickle::parse(rest)?;
        let keys = Pickle::parse(dict.rest)?;
        let tensors = dict.root().whole_pickle().filter_map(StoredTensor::of);
        let elements: HashMap<_, _> = tensors.map(|tensor| (tensor.key, tensor.element)).collect();
        let mut rest = keys.rest;
        let mut storages = HashMap::new();
        for key in keys.root().items().ok_or_else(damaged)? {
            let mut next = || {
                let length = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?) as usize;
                let size = length.checked_mul(elements.get(key.text()?)?.bytes())?;
                Some((key.text()?, rest.split_off(..size)?))
            };
            storages.extend([next().ok_or_else(damaged)?]);
        }
        let storage = |key: &str| storages.get(key).map(|data| data.to_vec()).ok_or_else(damaged);
        Self::gather(dict.root(), key, wanted, storage)
    }

    fn gather(
        root: Item,
        key: Option<&str>,
        wanted: impl Fn(&str) -> bool,
        mut storage: impl FnMut(&str) -> Result<Vec<u8>>,
    ) -> Result<Option<Self>> {
        let Some(dict) = key.map_or(Some(root), |key| root.entry(key)) else { return Ok(None) };
        let mut tensors = BTreeMap::new();
        let mut total = 0;
        for (name, item) in dict.entries().filter(|(name, _)| wanted(name)) {
            let StoredTensor { key, element, offset, shape, strides } =
                StoredTensor::of(item).ok_or_else(damaged)?;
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
            let places = strided_places(&shape, &strides);
            let values: Option<_> =
                places.map(|place| element.read(&data, offset.checked_add(place)?)).collect();
            tensors.insert(name.into(), Tensor::new(shape, values.ok_or_else(damaged)?)?);
        }
        let metadata = dict.attribute("_metadata").into_iter().flat_map(Item::entries);
        Ok(Some(Self { tensors, modules: metadata.map(|(path, _)| path.into()).collect() }))
    }
}

impl<'a> StoredTensor<'a> {
    /// Reads a call of `_rebuild_tensor_v2(storage, offset, shape, strides, …)`.
    pub fn of(tensor: Item<'a>) -> Option<Self> {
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
        let per_axis =
            |index| tensor.argument(index).filter(|list| list.item(MAX_AXES).is_none())?.counts();
        let shape = per_axis(2)?;
        let strides = per_axis(3).filter(|strides| strides.len() == shape.len())?;
        let offset = tensor.argument(1)?.count()?;
        Some(Self { key: reference.item(2)?.text()?, element, offset, shape, strides })
    }
}
