//! Look-ups in an ONNX graph: who produces a value, and what the graph declares of its ends.

use rten_onnx::onnx::{AttributeProto, DataType, GraphProto, NodeProto, ValueInfoProto};
use std::collections::{HashMap, HashSet};

pub struct Graph<'a> {
    pub proto: &'a GraphProto,
    /// The version of the standard operators.
    pub opset: i64,
    pub inputs: Vec<End<'a>>,
    pub outputs: Vec<End<'a>>,
    producers: HashMap<&'a str, usize>,
}

/// An input or an output of the graph.
pub struct End<'a> {
    pub name: &'a str,
    /// `None` for a side that may vary, and in all if the graph states no shape.
    pub shape: Option<Vec<Option<usize>>>,
    pub is_real: bool,
}

impl<'a> End<'a> {
    fn of(info: &'a ValueInfoProto) -> Option<Self> {
        let tensor = info.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref());
        let shape = tensor.and_then(|tensor| tensor.shape.as_ref()).map(|shape| {
            let sides = shape.dim.iter().map(|side| side.dim_value.filter(|&length| length > 0));
            sides.map(|side| side.map(|length| length as usize)).collect()
        });
        let is_real = tensor.and_then(|tensor| tensor.elem_type).is_none_or(|kind| {
            [DataType::FLOAT, DataType::DOUBLE, DataType::FLOAT16].contains(&kind)
        });
        Some(Self { name: info.name.as_deref()?, shape, is_real })
    }

    /// Its shape for one episode, with 1 for each side that may vary.
    pub fn single_shape(&self) -> Option<Vec<usize>> {
        Some(self.shape.as_ref()?.iter().map(|side| side.unwrap_or(1)).collect())
    }
}

pub fn operator(node: &NodeProto) -> &str {
    match node.domain.as_deref() {
        None | Some("" | "ai.onnx") => node.op_type.as_deref().unwrap_or_default(),
        Some(_) => "custom",
    }
}

/// The name of a node's input. It is empty for an optional one that is left out.
pub fn operand(node: &NodeProto, index: usize) -> &str {
    node.input.get(index).map_or("", String::as_str)
}

pub fn attribute<'a>(node: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    node.attribute.iter().find(|attribute| attribute.name.as_deref() == Some(name))
}

pub fn integer(node: &NodeProto, name: &str, default: i64) -> i64 {
    attribute(node, name).and_then(|value| value.i).unwrap_or(default)
}

pub fn float(node: &NodeProto, name: &str, default: f32) -> f32 {
    attribute(node, name).and_then(|value| value.f).unwrap_or(default)
}

pub fn word<'a>(node: &'a NodeProto, name: &str) -> Option<&'a str> {
    attribute(node, name)?.s.as_deref()
}

/// Whether a node passes on its first input's numbers in their order.
pub fn only_reshapes(node: &NodeProto) -> bool {
    matches!(operator(node), "Identity" | "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" | "Cast")
}

impl<'a> Graph<'a> {
    pub fn new(proto: &'a GraphProto, opset: i64) -> Self {
        let weights: HashSet<_> =
            proto.initializer.iter().filter_map(|t| t.name.as_deref()).collect();
        // Older exporters list the weights among the inputs.
        let inputs = proto.input.iter().filter_map(End::of);
        let inputs = inputs.filter(|input| !weights.contains(input.name)).collect();
        let outputs = proto.output.iter().filter_map(End::of).collect();
        let mut producers = HashMap::new();
        for (index, node) in proto.node.iter().enumerate() {
            let named = node.output.iter().filter(|name| !name.is_empty());
            producers.extend(named.map(|name| (name.as_str(), index)));
        }
        Self { proto, opset, inputs, outputs, producers }
    }

    pub fn producer(&self, value: &str) -> Option<&'a NodeProto> {
        self.producers.get(value).map(|&index| &self.proto.node[index])
    }

    /// The last node before `value` that is not skipped. A skipped one leads to its first input.
    pub fn last_but(
        &self,
        mut value: &'a str,
        skip: fn(&NodeProto) -> bool,
    ) -> Option<&'a NodeProto> {
        // The bound ends the walk round a cycle.
        for _ in 0..self.proto.node.len() {
            match self.producer(value)? {
                node if skip(node) => value = operand(node, 0),
                node => return Some(node),
            }
        }
        None
    }

    /// These values and all that they depend on, depth first and from each node's first input. The
    /// walk goes on only through the nodes that it may `enter`.
    pub fn ancestry(&self, values: &[&'a str], enter: fn(&NodeProto) -> bool) -> Vec<&'a str> {
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        let mut entered = HashSet::new();
        let mut pending: Vec<&str> = values.iter().rev().copied().collect();
        while let Some(value) = pending.pop() {
            if value.is_empty() || !seen.insert(value) {
                continue;
            }
            found.push(value);
            if let Some(&index) = self.producers.get(value)
                && enter(&self.proto.node[index])
                && entered.insert(index)
            {
                pending.extend(self.proto.node[index].input.iter().rev().map(String::as_str));
            }
        }
        found
    }

    /// The nodes that compute these values, in the graph's order.
    pub fn nodes_of(&self, values: &[&'a str]) -> Vec<&'a NodeProto> {
        let producer = |value: &&str| self.producers.get(value).copied();
        let mut indices: Vec<usize> = values.iter().filter_map(producer).collect();
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| &self.proto.node[index]).collect()
    }
}
