//! A graph's constants, whether they are in its own file or in files beside it.

use crate::tensor::{Element, MAX_ELEMENTS, Tensor};
use falter_core::{Error, Result, refuse, text};
use rten_onnx::onnx::{DataType, GraphProto, TensorProto};
use std::collections::BTreeMap;
use std::path::{Component, Path};

pub struct Weights<'a> {
    /// The contents of each external file, by the name that the graph gives it.
    files: BTreeMap<&'a str, Vec<u8>>,
    /// The numbers read so far.
    read: usize,
}

fn external_setting<'a>(tensor: &'a TensorProto, key: &str) -> Option<&'a str> {
    let entry = tensor.external_data.iter().find(|entry| entry.key.as_deref() == Some(key));
    entry?.value.as_deref()
}

/// Every constant of a graph and of the graphs inside its nodes.
fn all_tensors(graph: &GraphProto) -> Vec<&TensorProto> {
    let mut tensors: Vec<_> = graph.initializer.iter().collect();
    for attribute in graph.node.iter().flat_map(|node| &node.attribute) {
        tensors.extend(&attribute.t);
        tensors.extend(attribute.g.iter().flat_map(all_tensors));
    }
    tensors
}

impl<'a> Weights<'a> {
    /// Reads the external files. They must lie in the graph's folder or below it.
    pub fn open(graph: &'a GraphProto, path: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        let mut size = 0;
        for location in
            all_tensors(graph).into_iter().filter_map(|t| external_setting(t, "location"))
        {
            if files.contains_key(location) {
                continue;
            }
            let mut parts = Path::new(location).components();
            if !parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                refuse!(
                    "its data is said to be in `{location}`, which is not beside the ONNX file"
                );
            }
            let bytes = text::read_bytes(&path.with_file_name(location))?;
            size += bytes.len() as u64;
            if size > text::MAX_FILE {
                refuse!("its external weights are over the limit of 1 GiB");
            }
            files.insert(location, bytes);
        }
        Ok(Self { files, read: 0 })
    }

    pub fn external_files(&self) -> impl Iterator<Item = &[u8]> {
        self.files.values().map(Vec::as_slice)
    }

    /// `None` for a type that no native network holds, such as text or 8-bit numbers.
    pub fn read(&mut self, proto: &TensorProto) -> Result<Option<Tensor>> {
        let element = match proto.data_type {
            Some(DataType::FLOAT) => Element::Float(4),
            Some(DataType::DOUBLE) => Element::Float(8),
            Some(DataType::INT64) => Element::Signed(8),
            Some(DataType::INT32) => Element::Signed(4),
            _ => return Ok(None),
        };
        let shape: Vec<usize> = proto.dims.iter().map(|&side| side as usize).collect();
        let count = Tensor::count(&shape)?;
        self.read += count;
        if self.read > MAX_ELEMENTS {
            refuse!("the network is over the limit of {MAX_ELEMENTS} weights");
        }
        let values = match (external_setting(proto, "location"), &proto.raw_data) {
            (Some(location), _) => {
                let offset =
                    external_setting(proto, "offset").and_then(|digits| digits.parse().ok());
                let data = self.files[location].get(offset.unwrap_or(0)..);
                let data = data.and_then(|rest| rest.get(..count * element.bytes()));
                let truncated = || Error::input(format!("`{location}` is truncated"));
                element.read_all(data.ok_or_else(truncated)?)
            }
            (None, Some(raw)) => element.read_all(&raw.borrow()),
            (None, None) => (proto.float_data.iter().map(|&x| f64::from(x)))
                .chain(proto.double_data.iter().copied())
                .chain(proto.int64_data.iter().map(|&x| x as f64))
                .chain(proto.int32_data.iter().map(|&x| f64::from(x)))
                .collect(),
        };
        Tensor::new(shape, values).map(Some)
    }
}
