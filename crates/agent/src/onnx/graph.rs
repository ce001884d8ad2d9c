//! Look-ups in an ONNX graph: who produces a value, and what a constant holds.

use crate::tensor::{Element, MAX_ELEMENTS, Tensor};
use falter_core::{Error, Result, refuse, text};
use rten_onnx::onnx::{AttributeProto, DataType, GraphProto, NodeProto, TensorProto};
use std::cell::Cell;
use std::collections::HashMap;
use std::path::Path;

pub struct Graph<'a> {
    proto: &'a GraphProto,
    path: &'a Path,
    producers: HashMap<&'a str, &'a NodeProto>,
    constants: HashMap<&'a str, &'a TensorProto>,
    /// Numbers read so far. Many nodes may share one large constant.
    read: Cell<usize>,
}

pub fn attribute<'a>(node: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    node.attribute.iter().find(|attribute| attribute.name.as_deref() == Some(name))
}

impl<'a> Graph<'a> {
    pub fn new(proto: &'a GraphProto, path: &'a Path) -> Self {
        let named = |tensor: &'a TensorProto| Some((tensor.name.as_deref()?, tensor));
        let mut constants: HashMap<_, _> = proto.initializer.iter().filter_map(named).collect();
        let mut producers = HashMap::new();
        for node in &proto.node {
            let Some(output) = node.output.first() else { continue };
            let constant = match node.op_type.as_deref() {
                Some("Constant") => attribute(node, "value").and_then(|value| value.t.as_ref()),
                // Exporters share equal weights this way.
                Some("Identity") => {
                    node.input.first().and_then(|name| constants.get(name.as_str()).copied())
                }
                _ => None,
            };
            constants.extend(constant.map(|tensor| (output.as_str(), tensor)));
            producers.insert(output.as_str(), node);
        }
        Self { proto, path, producers, constants, read: Cell::new(0) }
    }

    /// The output named `action` or `actions`, or else the first.
    pub fn action_output(&self) -> Option<&'a str> {
        let mut names = self.proto.output.iter().filter_map(|output| output.name.as_deref());
        names.clone().find(|name| ["action", "actions"].contains(name)).or(names.next())
    }

    pub fn producer(&self, value: &str) -> Option<&'a NodeProto> {
        self.producers.get(value).copied()
    }

    /// The shape of a graph's input, with `None` for a side that may vary.
    pub fn input_shape(&self, name: &str) -> Option<Vec<Option<usize>>> {
        let input = self.proto.input.iter().find(|input| input.name.as_deref() == Some(name))?;
        let shape = input.r#type.as_ref()?.tensor_type.as_ref()?.shape.as_ref()?;
        Some(shape.dim.iter().map(|side| side.dim_value.and_then(|n| n.try_into().ok())).collect())
    }

    pub fn is_constant(&self, name: &str) -> bool {
        self.constants.contains_key(name)
    }

    pub fn constant(&self, name: &str) -> Result<Option<Tensor>> {
        let read = |proto| self.tensor(proto).map_err(|cause| cause.at(format!("`{name}`")));
        self.constants.get(name).copied().map(read).transpose()
    }

    fn tensor(&self, proto: &TensorProto) -> Result<Tensor> {
        let element = match proto.data_type {
            Some(DataType::FLOAT) => Element::Float(4),
            Some(DataType::DOUBLE) => Element::Float(8),
            Some(DataType::INT64) => Element::Signed(8),
            Some(DataType::INT32) => Element::Signed(4),
            _ => return Tensor::new(vec![0], Vec::new()),
        };
        let shape: Vec<usize> = proto.dims.iter().map(|&side| side as usize).collect();
        self.read.set(self.read.get() + Tensor::count(&shape)?);
        if self.read.get() > MAX_ELEMENTS {
            refuse!("the network is over the limit of {MAX_ELEMENTS} weights");
        }
        let values = match &proto.raw_data {
            _ if !proto.external_data.is_empty() => element.read_all(&self.external(proto)?),
            Some(raw) => element.read_all(&raw.borrow()),
            None => (proto.float_data.iter().map(|&x| f64::from(x)))
                .chain(proto.double_data.iter().copied())
                .chain(proto.int64_data.iter().map(|&x| x as f64))
                .chain(proto.int32_data.iter().map(|&x| f64::from(x)))
                .collect(),
        };
        Tensor::new(shape, values)
    }

    /// Weights kept in a second file. It must lie beside the graph, so no other file is read.
    fn external(&self, proto: &TensorProto) -> Result<Vec<u8>> {
        let setting = |key: &str| {
            proto
                .external_data
                .iter()
                .find(|entry| entry.key.as_deref() == Some(key))?
                .value
                .as_deref()
        };
        let location = setting("location").unwrap_or_default();
        if Path::new(location).file_name().is_none_or(|name| name != location) {
            refuse!("its data is said to be in `{location}`, which is not beside the ONNX file");
        }
        let bytes = text::read_bytes(&self.path.with_file_name(location))?;
        let count = |key| setting(key).and_then(|digits| digits.parse::<usize>().ok());
        let rest = bytes.get(count("offset").unwrap_or(0)..);
        let data = rest.and_then(|rest| rest.get(..count("length").unwrap_or(rest.len())));
        data.map(<[u8]>::to_vec).ok_or_else(|| Error::input(format!("`{location}` is truncated")))
    }
}
