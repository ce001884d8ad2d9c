//! Follows the action back to the inputs, and collects the stages on the way.

use super::graph::{Graph, attribute};
use crate::input::{Coding, Input};
use crate::network::{Operation, Stage};
use crate::tensor::Tensor;
use falter_core::{Entry, Error};
use falter_nn::Activation;
use rten_onnx::onnx::{DataType, NodeProto};

/// Also ends the walk round a cyclic graph.
const MAX_NODES: usize = 1000;

#[derive(Default)]
pub struct Chain {
    pub inputs: Vec<Input>,
    pub stages: Vec<Stage>,
    pub argmax: bool,
    /// Each row width that a `Reshape` asks for, with the number of stages after it.
    reshapes: Vec<(usize, usize)>,
}

pub enum Stop {
    /// The graph is more than a chain of dense layers.
    Beyond(String),
    Damaged(Error),
}

impl From<Error> for Stop {
    fn from(cause: Error) -> Self {
        Self::Damaged(cause)
    }
}

type Step<T> = Result<T, Stop>;

fn operator(node: &NodeProto) -> &str {
    match node.domain.as_deref() {
        None | Some("" | "ai.onnx") => node.op_type.as_deref().unwrap_or_default(),
        Some(_) => "custom",
    }
}

fn beyond(node: &NodeProto) -> Stop {
    Stop::Beyond(format!("a `{}` node", node.op_type.as_deref().unwrap_or_default()))
}

fn operand(node: &NodeProto, index: usize) -> &str {
    node.input.get(index).map_or("", String::as_str)
}

fn integer(node: &NodeProto, name: &str, default: i64) -> i64 {
    attribute(node, name).and_then(|value| value.i).unwrap_or(default)
}

fn float(node: &NodeProto, name: &str, default: f32) -> f32 {
    attribute(node, name).and_then(|value| value.f).unwrap_or(default)
}

fn on_last_axis(node: &NodeProto, default: i64) -> bool {
    matches!(integer(node, "axis", default), 1 | -1)
}

pub fn trace(graph: &Graph, output: &str) -> Step<Chain> {
    let (mut chain, mut value) = (Chain::default(), output);
    for _ in 0..MAX_NODES {
        let node = graph.producer(value);
        let sources = match node {
            None => vec![value],
            Some(node) if operator(node) == "Concat" && on_last_axis(node, 0) => {
                node.input.iter().map(String::as_str).collect()
            }
            Some(node) => {
                value = chain.take(graph, node)?;
                continue;
            }
        };
        chain.stages.reverse();
        let first = chain.stages.iter().find_map(|stage| match stage {
            Stage::Dense(layer) => Some(layer.inputs()),
            _ => None,
        });
        let Some(width) = first else { return Err(Stop::Beyond("no dense layer".into())) };
        let width_before = |stages_after: usize| {
            let earlier = chain.stages.iter().rev().skip(stages_after);
            earlier
                .filter_map(|stage| {
                    if let Stage::Dense(layer) = stage { Some(layer.outputs()) } else { None }
                })
                .next()
                .unwrap_or(width)
        };
        if chain.reshapes.iter().any(|&(asked, stages_after)| asked != width_before(stages_after)) {
            return Err(Stop::Beyond("a `Reshape` that regroups its rows".into()));
        }
        chain.inputs = match sources[..] {
            [only] if input(graph, only)?.entry.size == width => {
                vec![Input::new(Entry::plain(width), Coding::Plain)]
            }
            [_] => {
                return Err(Stop::Beyond("a layer that reads part of its input at a time".into()));
            }
            _ => sources.iter().map(|source| input(graph, source)).collect::<Step<_>>()?,
        };
        return Ok(chain);
    }
    Err(Stop::Beyond(format!("more than {MAX_NODES} nodes in a row")))
}

/// Whether a value comes from a tanh, perhaps reshaped or cast on the way.
pub fn comes_from_tanh<'a>(graph: &Graph<'a>, mut value: &'a str) -> bool {
    for _ in 0..MAX_NODES {
        match graph.producer(value).map(|node| (operator(node), node)) {
            Some(("Identity" | "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" | "Cast", node)) => {
                value = operand(node, 0)
            }
            other => return other.is_some_and(|(name, _)| name == "Tanh"),
        }
    }
    false
}

/// Whether a node leaves a batch of flat rows as it is.
fn changes_nothing(graph: &Graph, node: &NodeProto) -> Step<bool> {
    Ok(match operator(node) {
        "Identity" => true,
        "Dropout" => node.input.len() < 3,
        "Flatten" => integer(node, "axis", 1) == 1,
        "Cast" => {
            [DataType::FLOAT.0, DataType::DOUBLE.0].contains(&(integer(node, "to", 0) as i32))
        }
        "Reshape" => graph
            .constant(operand(node, 1))?
            .is_some_and(|shape| matches!(shape.values[..], [-1.0 | 0.0 | 1.0, _])),
        _ => false,
    })
}

/// The graph's input behind a value, as an entry named after it.
fn input<'a>(graph: &Graph<'a>, mut value: &'a str) -> Step<Input> {
    for _ in 0..MAX_NODES {
        match graph.producer(value) {
            Some(node) if changes_nothing(graph, node)? => value = operand(node, 0),
            Some(node) => return Err(beyond(node)),
            None => break,
        }
    }
    let sides: Option<Vec<usize>> = graph.input_shape(value).and_then(|shape| match shape[..] {
        [only] => Some(vec![only?]),
        _ => shape.into_iter().skip(1).collect(),
    });
    match sides.map(|sides| Tensor::count(&sides)).transpose()? {
        Some(size @ 1..) => Ok(Input::new(Entry::keyed(value, size), Coding::Plain)),
        _ => Err(Stop::Beyond(format!("an input `{value}` of no fixed size"))),
    }
}

impl Chain {
    /// Adds a node's stage, and returns the value that it reads.
    fn take<'a>(&mut self, graph: &Graph, node: &'a NodeProto) -> Step<&'a str> {
        let constant = |index| {
            let tensor = graph.constant(operand(node, index))?;
            tensor.filter(|tensor| !tensor.values.is_empty()).ok_or_else(|| beyond(node))
        };
        let optional =
            |index| (!operand(node, index).is_empty()).then(|| constant(index)).transpose();
        let at_end = self.stages.is_empty();
        let stage = match operator(node) {
            "Reshape" if changes_nothing(graph, node)? => {
                let asked = constant(1)?.values[1];
                self.reshapes.extend((asked > 0.0).then_some((asked as usize, self.stages.len())));
                None
            }
            _ if changes_nothing(graph, node)? => None,
            "Reshape" if at_end && !self.argmax && constant(1)?.values.len() == 1 => None,
            "ArgMax"
                if at_end
                    && !self.argmax
                    && on_last_axis(node, 0)
                    && integer(node, "select_last_index", 0) == 0 =>
            {
                self.argmax = true;
                None
            }
            // These keep the order of the scores.
            "Softmax" | "LogSoftmax" if at_end && self.argmax && on_last_axis(node, -1) => None,
            "Sub" if at_end && self.argmax && subtracts_its_log_sum(graph, node) => None,
            "Gemm"
                if integer(node, "transA", 0) == 0
                    && [float(node, "alpha", 1.0), float(node, "beta", 1.0)] == [1.0; 2] =>
            {
                let (weights, bias) = (constant(1)?, optional(2)?);
                let layer = weights.to_layer(integer(node, "transB", 0) != 0, bias.as_ref());
                Some(Stage::Dense(layer?))
            }
            "MatMul" if constant(1)?.shape.len() == 2 => {
                Some(Stage::Dense(constant(1)?.to_layer(false, None)?))
            }
            name @ ("Add" | "Sub" | "Mul" | "Div") => {
                let (operation, commutes) = match name {
                    "Add" => (Operation::Add, true),
                    "Sub" => (Operation::Subtract, false),
                    "Mul" => (Operation::Multiply, true),
                    _ => (Operation::Divide, false),
                };
                let fixed = usize::from(!(commutes && graph.is_constant(operand(node, 0))));
                let tensor = constant(fixed)?;
                if tensor.shape.last().is_some_and(|&side| side != tensor.values.len()) {
                    return Err(beyond(node));
                }
                self.stages.push(Stage::Constant(operation, tensor.finite()?));
                return Ok(operand(node, 1 - fixed));
            }
            "Clip" => {
                let bound = |index, name, default| -> Step<f32> {
                    Ok(optional(index)?
                        .map_or(float(node, name, default), |bound| bound.values[0] as f32))
                };
                Some(Stage::Activation(Activation::Clip(
                    bound(1, "min", f32::MIN)?,
                    bound(2, "max", f32::MAX)?,
                )))
            }
            _ => Some(Stage::Activation(activation(node).ok_or_else(|| beyond(node))?)),
        };
        self.stages.extend(stage);
        Ok(operand(node, 0))
    }
}

/// x − logsumexp(x), which is how PyTorch's `Categorical` normalises logits.
fn subtracts_its_log_sum(graph: &Graph, node: &NodeProto) -> bool {
    let sum = graph.producer(operand(node, 1));
    sum.is_some_and(|sum| operator(sum) == "ReduceLogSumExp" && operand(sum, 0) == operand(node, 0))
}

fn activation(node: &NodeProto) -> Option<Activation> {
    let approximate = attribute(node, "approximate").and_then(|how| how.s.as_deref());
    Some(match operator(node) {
        "Relu" => Activation::Relu,
        "Tanh" => Activation::Tanh,
        "Sigmoid" => Activation::Sigmoid,
        "LeakyRelu" => Activation::LeakyRelu(float(node, "alpha", 0.01)),
        "Elu" => Activation::Elu(float(node, "alpha", 1.0)),
        "Selu" if node.attribute.is_empty() => Activation::Selu,
        "Gelu" if approximate != Some("tanh") => Activation::Gelu,
        "Mish" => Activation::Mish,
        "Softplus" => Activation::Softplus,
        "Softsign" => Activation::Softsign,
        "HardSwish" => Activation::Hardswish,
        _ => return None,
    })
}
