//! What each ONNX operator computes, as the operator specification defines it.

use super::graph::{Graph, attribute, float, integer, operand, operator, word};
use super::weights::Weights;
use crate::network::{Function, Operation};
use crate::tracing::{Cell, Signal, Stop, Traced, Tracer};
use falter_nn::Activation;
use rten_onnx::onnx::{DataType, NodeProto, TensorProto};
use std::collections::HashMap;

#[derive(Clone)]
pub struct Value {
    pub signal: Signal,
    /// Whether its type is an integer, whose arithmetic differs.
    pub is_whole: bool,
}

/// The values of a graph so far.
pub struct Evaluation<'a, 'w, 'f> {
    pub tracer: Tracer,
    pub(super) opset: i64,
    weights: &'w mut Weights<'f>,
    unread: HashMap<&'a str, &'a TensorProto>,
    values: HashMap<&'a str, Value>,
}

pub fn beyond(node: &NodeProto) -> Stop {
    Stop::beyond(format!("a `{}` node", node.op_type.as_deref().unwrap_or_default()))
}

impl<'a, 'w, 'f> Evaluation<'a, 'w, 'f> {
    pub fn new(graph: &Graph<'a>, weights: &'w mut Weights<'f>) -> Self {
        let named = |tensor: &'a TensorProto| Some((tensor.name.as_deref()?, tensor));
        let unread = graph.proto.initializer.iter().filter_map(named).collect();
        Self { tracer: Tracer::new(), opset: graph.opset, weights, unread, values: HashMap::new() }
    }

    pub fn set(&mut self, name: &'a str, value: Value) {
        self.values.insert(name, value);
    }

    pub fn get(&mut self, name: &str) -> Traced<Value> {
        if let Some((name, proto)) = self.unread.remove_entry(name) {
            let value = self.constant(proto).map_err(|stop| match stop {
                Stop::Damaged(cause) => Stop::Damaged(cause.at(format!("`{name}`"))),
                other => other,
            })?;
            self.set(name, value);
        }
        let missing = || Stop::misfit(format!("`{name}` used before it is computed"));
        self.values.get(name).cloned().ok_or_else(missing)
    }

    fn constant(&mut self, proto: &TensorProto) -> Traced<Value> {
        let unusual = || Stop::beyond("constants that are neither 32 nor 64 bits wide");
        let tensor = self.weights.read(proto)?.ok_or_else(unusual)?;
        self.tracer.allow_for(tensor.values.len());
        let is_whole = matches!(proto.data_type, Some(DataType::INT32 | DataType::INT64));
        Ok(Value { signal: Signal::of_tensor(&tensor), is_whole })
    }

    pub(super) fn input(&mut self, node: &NodeProto, index: usize) -> Traced<Signal> {
        let signal = self.get(operand(node, index))?.signal;
        self.tracer.spend(signal.len())?;
        Ok(signal)
    }

    pub(super) fn optional(&mut self, node: &NodeProto, index: usize) -> Traced<Option<Signal>> {
        (!operand(node, index).is_empty()).then(|| self.input(node, index)).transpose()
    }

    /// Integers that newer versions of an operator take as an input, and older as an attribute.
    pub(super) fn integers(
        &mut self,
        node: &NodeProto,
        index: usize,
        name: &str,
    ) -> Traced<Option<Vec<i64>>> {
        let Some(signal) = self.optional(node, index)? else {
            return Ok(attribute(node, name).map(|list| list.ints.clone()));
        };
        let values = signal.known().ok_or_else(|| beyond(node))?;
        Ok(Some(values.into_iter().map(|value| value as i64).collect()))
    }

    pub fn run(&mut self, node: &'a NodeProto) -> Traced<()> {
        let (signals, is_whole) = match operator(node) {
            "Constant" | "ConstantOfShape" | "Shape" | "Cast" => {
                let value = self.typed(node)?;
                (vec![value.signal], value.is_whole)
            }
            "LSTM" | "GRU" => (self.recurrent(node)?, false),
            _ => match self.rearrange(node)? {
                Some(signals) => (signals, self.get(operand(node, 0))?.is_whole),
                None => {
                    let value = self.calculate_in_its_type(node)?;
                    (vec![value.signal], value.is_whole)
                }
            },
        };
        for (name, signal) in node.output.iter().zip(signals) {
            self.tracer.spend(signal.len())?;
            // With a name given twice, a value could come to depend on itself.
            if self.values.insert(name, Value { signal, is_whole }).is_some() && !name.is_empty() {
                return Err(Stop::misfit(format!("two values named `{name}`")));
            }
        }
        Ok(())
    }

    /// The operators whose result has a type of its own.
    fn typed(&mut self, node: &NodeProto) -> Traced<Value> {
        let list =
            |values: Vec<f64>| Signal::new(vec![values.len()], values.into_iter().map(Cell::Known));
        let stated = attribute(node, "value").and_then(|value| value.t.as_ref());
        let (signal, is_whole) = match (operator(node), stated) {
            ("Constant", Some(proto)) => return self.constant(proto),
            ("Constant", None) => {
                let value = node.attribute.first().ok_or_else(|| beyond(node))?;
                match value.name.as_deref().unwrap_or_default() {
                    "value_int" => (Signal::number(value.i.unwrap_or(0) as f64), true),
                    "value_float" => (Signal::number(value.f.unwrap_or(0.0).into()), false),
                    "value_ints" => (list(value.ints.iter().map(|&x| x as f64).collect()), true),
                    "value_floats" => {
                        (list(value.floats.iter().map(|&x| x.into()).collect()), false)
                    }
                    _ => return Err(beyond(node)),
                }
            }
            ("ConstantOfShape", _) => {
                let sides = self.integers(node, 0, "")?.unwrap_or_default();
                let shape: Vec<usize> = sides.into_iter().map(|side| side as usize).collect();
                let zero = Value { signal: Signal::number(0.0), is_whole: false };
                let filling = stated.map_or(Ok(zero), |proto| self.constant(proto))?;
                (filling.signal.with_shape(Vec::new())?.broadcast_to(&shape)?, filling.is_whole)
            }
            ("Shape", _) => {
                let sides = self.input(node, 0)?.shape.into_iter().map(|side| side as f64);
                let (start, end) = (integer(node, "start", 0), integer(node, "end", i64::MAX));
                (list(sides.collect()).slice(0, start, end, 1)?, true)
            }
            _ => {
                let from = self.get(operand(node, 0))?;
                match DataType(integer(node, "to", 0) as i32) {
                    DataType::FLOAT | DataType::DOUBLE => (from.signal, false),
                    DataType::INT32 | DataType::INT64 => (truncated(&from.signal, node)?, true),
                    _ => return Err(beyond(node)),
                }
            }
        };
        Ok(Value { signal, is_whole })
    }

    /// Integers occur in sums about shapes. Those that depend on the observation are left alone.
    fn calculate_in_its_type(&mut self, node: &NodeProto) -> Traced<Value> {
        if operand(node, 0).is_empty() {
            return Err(beyond(node));
        }
        let signal = self.calculate(node)?;
        let is_whole = self.get(operand(node, 0))?.is_whole;
        Ok(Value { signal: if is_whole { truncated(&signal, node)? } else { signal }, is_whole })
    }

    fn calculate(&mut self, node: &NodeProto) -> Traced<Signal> {
        let x = &self.input(node, 0)?;
        if let Some(activation) = activation(node) {
            return self.tracer.activate(activation, x);
        }
        if let Some(function) = function(node) {
            return self.tracer.function(function, x);
        }
        // Before version 7, these operators broadcast in another way.
        if let Some(operation) = operation(node).filter(|_| attribute(node, "axis").is_none()) {
            let mut result = x.clone();
            for index in 1..node.input.len() {
                let other = self.input(node, index)?;
                result = self.tracer.combine(operation, &result, &other)?;
            }
            return Ok(result);
        }
        if operator(node).starts_with("Reduce") {
            return self.reduce(node, x);
        }
        let second = self.optional(node, 1)?;
        let third = self.optional(node, 2)?;
        let epsilon = f64::from(float(node, "epsilon", 1e-5));
        let tracer = &mut self.tracer;
        match (operator(node), second.as_ref(), third.as_ref()) {
            ("Gemm", Some(weights), bias) => gemm(tracer, node, x, weights, bias),
            ("MatMul", Some(right), _) => tracer.matmul(x, right),
            ("Clip", low, high) => {
                let stated =
                    |name| attribute(node, name)?.f.map(|bound| Signal::number(bound.into()));
                tracer.clip(x, low.or(stated("min").as_ref()), high.or(stated("max").as_ref()))
            }
            ("Neg", ..) => tracer.with_number(Operation::Multiply, x, -1.0),
            ("Reciprocal", ..) => tracer.combine(Operation::Divide, &Signal::number(1.0), x),
            ("Gelu", ..) => tracer.gelu(x, word(node, "approximate") == Some("tanh")),
            ("Celu", ..) => tracer.celu(x, float(node, "alpha", 1.0).into()),
            ("PRelu", Some(slope), _) => tracer.prelu(x, slope),
            ("HardSigmoid", ..) => {
                let slope = Signal::number(float(node, "alpha", 0.2).into());
                let shift = Signal::number(float(node, "beta", 0.5).into());
                let line = tracer.affine(x, Some(&slope), Some(&shift))?;
                tracer.activate(Activation::Clip(0.0, 1.0), &line)
            }
            ("Softmax", ..) => {
                let axes = self.softmax_axes(node, x)?;
                self.tracer.softmax(x, &axes)
            }
            ("LogSoftmax", ..) => {
                let axes = self.softmax_axes(node, x)?;
                self.tracer.log_softmax(x, &axes)
            }
            ("LayerNormalization", factor, shift) => {
                let normalised =
                    tracer.layer_norm(x, x.axis(integer(node, "axis", -1))?, epsilon)?;
                tracer.affine(&normalised, factor, shift)
            }
            ("RMSNormalization", factor, _) => {
                let normalised = tracer.rms_norm(x, x.axis(integer(node, "axis", -1))?, epsilon)?;
                tracer.affine(&normalised, factor, None)
            }
            ("BatchNormalization", factor, shift)
                if integer(node, "training_mode", 0) == 0 && node.output.len() == 1 =>
            {
                let mean = self.input(node, 3)?;
                let variance = self.input(node, 4)?;
                self.tracer.batch_norm(x, [&mean, &variance], [factor, shift], epsilon)
            }
            _ => Err(beyond(node)),
        }
    }

    /// Before version 13, a softmax spans every axis from the stated one on.
    pub fn softmax_axes(&self, node: &NodeProto, x: &Signal) -> Traced<Vec<usize>> {
        if self.opset < 13 {
            Ok((x.axis(integer(node, "axis", 1))?..x.rank()).collect())
        } else {
            Ok(vec![x.axis(integer(node, "axis", -1))?])
        }
    }

    fn reduce(&mut self, node: &NodeProto, x: &Signal) -> Traced<Signal> {
        let axes: Vec<usize> = match self.integers(node, 1, "axes")?.filter(|axes| !axes.is_empty())
        {
            Some(axes) => axes.into_iter().map(|axis| x.axis(axis)).collect::<Traced<_>>()?,
            None if integer(node, "noop_with_empty_axes", 0) != 0 => return Err(beyond(node)),
            None => (0..x.rank()).collect(),
        };
        let result = match operator(node) {
            "ReduceSum" => self.tracer.reduce(Operation::Add, x, &axes),
            "ReduceProd" => self.tracer.reduce(Operation::Multiply, x, &axes),
            "ReduceMin" => self.tracer.reduce(Operation::Minimum, x, &axes),
            "ReduceMax" => self.tracer.reduce(Operation::Maximum, x, &axes),
            "ReduceMean" => self.tracer.mean(x, &axes),
            "ReduceL2" => self.tracer.length(x, &axes),
            "ReduceLogSumExp" => self.tracer.log_sum_exp(x, &axes),
            _ => Err(beyond(node)),
        }?;
        let drops_axes = integer(node, "keepdims", 1) == 0;
        Ok(result.squeeze(|axis| drops_axes && axes.contains(&axis)))
    }
}

fn truncated(signal: &Signal, node: &NodeProto) -> Traced<Signal> {
    let values = signal.known().ok_or_else(|| beyond(node))?;
    Ok(Signal::new(signal.shape.clone(), values.into_iter().map(|x| Cell::Known(x.trunc()))))
}

/// α · A · B + β · C, where A and B may be transposed first.
fn gemm(
    tracer: &mut Tracer,
    node: &NodeProto,
    x: &Signal,
    weights: &Signal,
    bias: Option<&Signal>,
) -> Traced<Signal> {
    let mut times = |signal: &Signal, name| match float(node, name, 1.0) {
        1.0 => Ok(signal.clone()),
        factor => tracer.with_number(Operation::Multiply, signal, factor.into()),
    };
    let weights = times(weights, "alpha")?;
    let bias = bias.map(|bias| times(bias, "beta")).transpose()?;
    let x = if integer(node, "transA", 0) != 0 { x.swap_axes(0, 1)? } else { x.clone() };
    tracer.dense(&x, &weights, integer(node, "transB", 0) != 0, bias.as_ref())
}

fn operation(node: &NodeProto) -> Option<Operation> {
    Some(match operator(node) {
        "Add" | "Sum" => Operation::Add,
        "Sub" => Operation::Subtract,
        "Mul" => Operation::Multiply,
        "Div" => Operation::Divide,
        "Min" => Operation::Minimum,
        "Max" => Operation::Maximum,
        "Pow" => Operation::Power,
        _ => return None,
    })
}

fn function(node: &NodeProto) -> Option<Function> {
    Some(match operator(node) {
        "Sqrt" => Function::Sqrt,
        "Exp" => Function::Exp,
        "Log" => Function::Log,
        "Abs" => Function::Abs,
        "Erf" => Function::Erf,
        "Sin" => Function::Sin,
        "Cos" => Function::Cos,
        _ => return None,
    })
}

fn activation(node: &NodeProto) -> Option<Activation> {
    Some(match operator(node) {
        "Relu" => Activation::Relu,
        "Tanh" => Activation::Tanh,
        "Sigmoid" => Activation::Sigmoid,
        "LeakyRelu" => Activation::LeakyRelu(float(node, "alpha", 0.01)),
        "Elu" => Activation::Elu(float(node, "alpha", 1.0)),
        "Selu" if has_usual_selu_constants(node) => Activation::Selu,
        "Swish" if float(node, "alpha", 1.0) == 1.0 => Activation::Silu,
        "Mish" => Activation::Mish,
        "Softplus" => Activation::Softplus,
        "Softsign" => Activation::Softsign,
        "HardSwish" => Activation::Hardswish,
        _ => return None,
    })
}

fn has_usual_selu_constants(node: &NodeProto) -> bool {
    let is_usual = |name, usual: f32| (float(node, name, usual) - usual).abs() < 1e-6;
    is_usual("alpha", 1.673_263_2) && is_usual("gamma", 1.050_701)
}
