//! PyTorch's operators that compute new tensors, as its documentation defines them.

use super::builtins::{DOUBLE, FLOAT};
use super::interpreter::Interpreter;
use super::value::{Call, Value};
use super::views::{axes_of, view};
use crate::network::{Function, Operation};
use crate::tracing::{Cell, Recurrence, RecurrentWeights, Signal, Stop, Traced, position};
use falter_nn::Activation;

impl<'a> Interpreter<'a> {
    pub(super) fn tensor_operator(&mut self, name: &str, call: &Call<'a>) -> Traced<Value<'a>> {
        let first = call.positional.first().and_then(Value::tensor);
        if let Some(view) = first.as_ref().map_or(Ok(None), |x| view(name, x, call))? {
            return Ok(view);
        }
        match (name, first) {
            ("lstm" | "gru" | "lstm_cell" | "gru_cell", _) => self.recurrent(name, call),
            // An operator whose name ends in one underscore writes over its first argument.
            (_, Some(target)) if name.ends_with('_') && !name.ends_with("__") => {
                let result = self.compute(&name[..name.len() - 1], call)?;
                // A copy may have more axes than its target, if they are of length 1.
                let extra = result.rank().saturating_sub(target.rank());
                let result = result.squeeze(|axis| axis < extra).broadcast_to(&target.shape)?;
                self.heap.write(&target.items, &result.items);
                Ok(Value::Tensor(target))
            }
            _ => self.compute(name, call).map(|result| self.made(&result)),
        }
    }

    /// A tensor's numbers, or a plain number as a tensor with no axes.
    fn optional(&self, call: &Call, index: usize, keyword: &str) -> Traced<Option<Signal>> {
        call.optional(index, keyword, |value| match value {
            Value::Tensor(tensor) => Some(self.heap.read(tensor)),
            other => other.number().map(Signal::number),
        })
    }

    fn signal(&self, call: &Call, index: usize, keyword: &str) -> Traced<Signal> {
        self.optional(call, index, keyword)?.ok_or_else(|| call.beyond())
    }

    fn signals(&self, call: &Call, index: usize, keyword: &str) -> Traced<Vec<Signal>> {
        Ok(call.tensors(index, keyword)?.iter().map(|tensor| self.heap.read(tensor)).collect())
    }

    fn compute(&mut self, name: &str, call: &Call) -> Traced<Signal> {
        // Rounding to another type, or writing elsewhere, would change what the operator does.
        let is_plain = |(keyword, value): &(&str, Value)| match (*keyword, value) {
            (_, Value::None) => true,
            ("dtype", Value::Int(dtype)) => name == "tensor" || [FLOAT, DOUBLE].contains(dtype),
            (keyword, _) => !["rounding_mode", "out"].contains(&keyword),
        };
        if !call.keywords.iter().all(is_plain) {
            return Err(call.beyond());
        }
        if let Some(made) = self.make(name, call)? {
            return Ok(made);
        }
        let x = &self.signal(call, 0, "input")?;
        if let Some(activation) = activation(name, call)? {
            return self.tracer.activate(activation, x);
        }
        if let Some(function) = function(name) {
            return self.tracer.function(function, x);
        }
        if let Some(operation) = operation(name, call) {
            let mut other = self.signal(call, 1, "other")?;
            let factor = call.number_or(2, "alpha", 1.0)?;
            if factor != 1.0 {
                other = self.tracer.with_number(Operation::Multiply, &other, factor)?;
            }
            return self.tracer.combine(operation, x, &other);
        }
        if let Some(result) = self.copy(name, x, call)? {
            return Ok(result);
        }
        self.layer(name, x, call)
    }

    /// The operators that make a tensor from nothing, or from a list.
    fn make(&mut self, name: &str, call: &Call) -> Traced<Option<Signal>> {
        let shape = |index| -> Traced<Vec<usize>> {
            let sides = call.required(index, "size", Value::as_integers)?;
            Ok(sides.into_iter().map(|side| side as usize).collect())
        };
        let like = || call.required(0, "input", Value::tensor).map(|x| x.shape);
        let filled = |shape, number| Signal::filled(shape, Cell::Known(number));
        Ok(Some(match name {
            "zeros" => filled(shape(0)?, 0.0)?,
            "ones" => filled(shape(0)?, 1.0)?,
            "full" => filled(shape(0)?, call.required(1, "fill_value", Value::number)?)?,
            "new_zeros" => filled(shape(1)?, 0.0)?,
            "zeros_like" | "zero" => filled(like()?, 0.0)?,
            "ones_like" => filled(like()?, 1.0)?,
            "tensor" => match call.required(0, "data", |data| Some(data.clone()))?.items() {
                Some(items) => {
                    let numbers = items.iter().map(|item| item.number().map(Cell::Known));
                    let numbers: Vec<Cell> =
                        numbers.collect::<Option<_>>().ok_or_else(|| call.beyond())?;
                    Signal::new(vec![numbers.len()], numbers)
                }
                None => self.signal(call, 0, "data")?,
            },
            "cat" | "concat" | "concatenate" => {
                Signal::concat(&self.signals(call, 0, "tensors")?, call.integer_or(1, "dim", 0)?)?
            }
            "stack" => {
                Signal::stack(&self.signals(call, 0, "tensors")?, call.integer_or(1, "dim", 0)?)?
            }
            _ => return Ok(None),
        }))
    }

    /// The operators that copy numbers, perhaps into another order.
    fn copy(&mut self, name: &str, x: &Signal, call: &Call) -> Traced<Option<Signal>> {
        let pick = |axis: usize, indices: &Signal| {
            let indices =
                indices.known().filter(|_| indices.rank() == 1).ok_or_else(|| call.beyond())?;
            let places = indices.into_iter().map(|index| position(index as i64, x.shape[axis]));
            x.take(axis, &places.collect::<Traced<Vec<_>>>()?)
        };
        Ok(Some(match name {
            "clone" => x.clone(),
            "copy" | "fill" => self.signal(call, 1, "src")?,
            "index_select" => pick(
                x.axis(call.required(1, "dim", Value::integer)?)?,
                &self.signal(call, 2, "index")?,
            )?,
            // x[:, order], with a `None` for each axis that is taken whole.
            "index" => match call.required(1, "indices", Value::items)?.split_last() {
                Some((Value::Tensor(order), whole))
                    if whole.iter().all(|one| matches!(one, Value::None)) =>
                {
                    pick(x.axis(whole.len() as i64)?, &self.heap.read(order))?
                }
                _ => return Err(call.beyond()),
            },
            "roll" => {
                let shifts = call.required(1, "shifts", Value::as_integers)?;
                let axes = axes_of(x.rank(), &call.required(2, "dims", Value::as_integers)?)?;
                let (&[shift], &[axis]) = (&shifts[..], &axes[..]) else {
                    return Err(call.beyond());
                };
                let mut places: Vec<usize> = (0..x.shape[axis]).collect();
                let shift = shift.checked_rem_euclid(places.len() as i64).unwrap_or(0);
                places.rotate_right(shift as usize);
                x.take(axis, &places)?
            }
            "flip" => {
                let axes = call.required(1, "dims", Value::as_integers)?;
                let mut axes = axes.into_iter().take(x.rank());
                axes.try_fold(x.clone(), |x, axis| x.slice(axis, -1, i64::MIN, -1))?
            }
            "repeat" => {
                let counts = call.required(1, "repeats", Value::as_integers)?;
                let mut tiled = x.clone();
                while tiled.rank() < counts.len() {
                    tiled = tiled.unsqueeze(0)?;
                }
                for (axis, count) in counts.into_iter().enumerate() {
                    let side = tiled.shape[axis];
                    let length = crate::tracing::room_for(&[side, count as usize], 0)?;
                    tiled =
                        tiled.take(axis, &(0..side).cycle().take(length).collect::<Vec<_>>())?;
                }
                tiled
            }
            _ => return Ok(None),
        }))
    }

    fn layer(&mut self, name: &str, x: &Signal, call: &Call) -> Traced<Signal> {
        let first_normalised = || {
            let shape = call.required(1, "normalized_shape", Value::as_integers)?;
            let first = x.rank().checked_sub(shape.len());
            let fits =
                |first: &usize| x.shape[*first..].iter().map(|&side| side as i64).eq(shape.clone());
            first
                .filter(fits)
                .ok_or_else(|| Stop::misfit(format!("a norm over {shape:?} of {:?}", x.shape)))
        };
        match name {
            "linear" => {
                let weights = self.signal(call, 1, "weight")?;
                let bias = self.optional(call, 2, "bias")?;
                self.tracer.dense(x, &weights, true, bias.as_ref())
            }
            "matmul" | "mm" => self.tracer.matmul(x, &self.signal(call, 1, "other")?),
            "addmm"
                if call.number_or(3, "beta", 1.0)? == 1.0
                    && call.number_or(4, "alpha", 1.0)? == 1.0 =>
            {
                let input = self.signal(call, 1, "mat1")?;
                let weights = self.signal(call, 2, "mat2")?;
                self.tracer.dense(&input, &weights, false, Some(x))
            }
            "clamp" | "clip" | "clamp_min" => {
                let low = self.optional(call, 1, "min")?;
                let high = self.optional(call, 2, "max")?;
                self.tracer.clip(x, low.as_ref(), high.as_ref())
            }
            "clamp_max" => self.tracer.clip(x, None, Some(&self.signal(call, 1, "max")?)),
            "neg" => self.tracer.with_number(Operation::Multiply, x, -1.0),
            "square" => self.tracer.combine(Operation::Multiply, x, x),
            "rsqrt" => self.tracer.with_number(Operation::Power, x, -0.5),
            "reciprocal" => self.tracer.combine(Operation::Divide, &Signal::number(1.0), x),
            "rsub" if call.number_or(2, "alpha", 1.0)? == 1.0 => {
                self.tracer.combine(Operation::Subtract, &self.signal(call, 1, "other")?, x)
            }
            "celu" => self.tracer.celu(x, call.number_or(1, "alpha", 1.0)?),
            "gelu" => {
                let how = call.given(1, "approximate");
                self.tracer.gelu(x, matches!(how, Some(Value::Text("tanh"))))
            }
            "prelu" if x.rank() <= 2 => self.tracer.prelu(x, &self.signal(call, 1, "weight")?),
            "softmax" | "log_softmax" => {
                let axes = [x.axis(call.required(1, "dim", Value::integer)?)?];
                if name == "softmax" {
                    self.tracer.softmax(x, &axes)
                } else {
                    self.tracer.log_softmax(x, &axes)
                }
            }
            "layer_norm" => {
                let factor = self.optional(call, 2, "weight")?;
                let shift = self.optional(call, 3, "bias")?;
                let epsilon = call.number_or(4, "eps", 1e-5)?;
                let normalised = self.tracer.layer_norm(x, first_normalised()?, epsilon)?;
                self.tracer.affine(&normalised, factor.as_ref(), shift.as_ref())
            }
            "rms_norm" => {
                let factor = self.optional(call, 2, "weight")?;
                let epsilon = call.number_or(3, "eps", f32::EPSILON.into())?;
                let normalised = self.tracer.rms_norm(x, first_normalised()?, epsilon)?;
                self.tracer.affine(&normalised, factor.as_ref(), None)
            }
            "batch_norm" if call.integer_or(5, "training", 1)? == 0 => {
                let factor = self.optional(call, 1, "weight")?;
                let shift = self.optional(call, 2, "bias")?;
                let mean = self.signal(call, 3, "running_mean")?;
                let variance = self.signal(call, 4, "running_var")?;
                let epsilon = call.number_or(7, "eps", 1e-5)?;
                self.tracer.batch_norm(
                    x,
                    [&mean, &variance],
                    [factor.as_ref(), shift.as_ref()],
                    epsilon,
                )
            }
            "sum" | "mean" => self.reduce(name, x, call, 1),
            "norm" | "linalg_vector_norm" if call.number_or(1, "p", 2.0)? == 2.0 => {
                self.reduce("norm", x, call, 2)
            }
            _ => Err(call.beyond()),
        }
    }

    /// The axes are argument number `first`, and the next says whether to keep them.
    fn reduce(&mut self, name: &str, x: &Signal, call: &Call, first: usize) -> Traced<Signal> {
        let axes = match call.optional(first, "dim", Value::as_integers)? {
            Some(axes) if !axes.is_empty() => axes_of(x.rank(), &axes)?,
            _ => (0..x.rank()).collect(),
        };
        let result = match name {
            "sum" => self.tracer.reduce(Operation::Add, x, &axes),
            "mean" => self.tracer.mean(x, &axes),
            _ => self.tracer.length(x, &axes),
        }?;
        let drops_axes = call.integer_or(first + 1, "keepdim", 0)? == 0;
        Ok(result.squeeze(|axis| drops_axes && axes.contains(&axis)))
    }

    /// `lstm(input, [h, c], weights, has_biases, layers, dropout, train, bidirectional, batch_first)`
    /// and `lstm_cell(input, [h, c], w_ih, w_hh, b_ih, b_hh)`. A GRU's state is one tensor.
    fn recurrent(&mut self, name: &str, call: &Call) -> Traced<Value<'a>> {
        let (kind, state) = match name.starts_with("lstm") {
            true => (Recurrence::Lstm, self.signals(call, 1, "hx")?),
            false => (Recurrence::Gru { resets_first: false }, vec![self.signal(call, 1, "hx")?]),
        };
        self.recurrent_state.extend(state.iter().flat_map(|part| part.items.iter()));
        let input = self.signal(call, 0, "input")?;
        let results = if name.ends_with("_cell") {
            let weights = RecurrentWeights {
                input: self.signal(call, 2, "w_ih")?,
                hidden: self.signal(call, 3, "w_hh")?,
                input_bias: self.optional(call, 4, "b_ih")?,
                hidden_bias: self.optional(call, 5, "b_hh")?,
            };
            let mut state = state;
            self.tracer.recur(kind, &weights, &input.unsqueeze(0)?, &mut state)?;
            state
        } else {
            self.recurrent_layers(kind, input, &state, call)?
        };
        match &results[..] {
            [only] => Ok(self.made(only)),
            _ => Value::list(results.iter().map(|result| self.made(result)).collect()),
        }
    }

    /// The last layer's output at each step, and then each part of every layer's last state.
    fn recurrent_layers(
        &mut self,
        kind: Recurrence,
        input: Signal,
        state: &[Signal],
        call: &Call,
    ) -> Traced<Vec<Signal>> {
        let flag =
            |index, keyword| call.required(index, keyword, Value::integer).map(|flag| flag != 0);
        let all_weights = self.signals(call, 2, "params")?;
        let per_layer = if flag(3, "has_biases")? { 4 } else { 2 };
        let layers = call.required(4, "num_layers", Value::integer)? as usize;
        if flag(7, "bidirectional")? || Some(all_weights.len()) != layers.checked_mul(per_layer) {
            return Err(Stop::beyond("a bidirectional or projecting recurrent layer"));
        }
        if flag(6, "train")? && layers > 1 && call.number_or(5, "dropout", 0.0)? != 0.0 {
            return Err(Stop::beyond("dropout that was traced in training mode"));
        }
        let is_batch_first = flag(8, "batch_first")?;
        let time_first = |x: Signal| if is_batch_first { x.swap_axes(0, 1) } else { Ok(x) };

        let mut sequence = time_first(input)?;
        let mut last_states = vec![Vec::new(); state.len()];
        for (layer, weights) in (0..).zip(all_weights.chunks(per_layer)) {
            let weights = RecurrentWeights {
                input: weights[0].clone(),
                hidden: weights[1].clone(),
                input_bias: weights.get(2).cloned(),
                hidden_bias: weights.get(3).cloned(),
            };
            let mut own: Vec<Signal> =
                state.iter().map(|part| part.select(0, layer)).collect::<Traced<_>>()?;
            sequence = self.tracer.recur(kind, &weights, &sequence, &mut own)?;
            last_states.iter_mut().zip(own).for_each(|(all, part)| all.push(part));
        }
        let last_states = last_states.iter().map(|layers| Signal::stack(layers, 0));
        [time_first(sequence)].into_iter().chain(last_states).collect()
    }
}

fn operation(name: &str, call: &Call) -> Option<Operation> {
    // With an axis in place of a second tensor, `min` and `max` are reductions.
    let has_two_tensors = matches!(call.positional[..], [_, Value::Tensor(_)]);
    Some(match name {
        "add" => Operation::Add,
        "sub" | "subtract" => Operation::Subtract,
        "mul" | "multiply" => Operation::Multiply,
        "div" | "divide" | "true_divide" => Operation::Divide,
        "pow" => Operation::Power,
        "min" | "minimum" if has_two_tensors => Operation::Minimum,
        "max" | "maximum" if has_two_tensors => Operation::Maximum,
        _ => return None,
    })
}

fn function(name: &str) -> Option<Function> {
    Some(match name {
        "sqrt" => Function::Sqrt,
        "exp" => Function::Exp,
        "log" => Function::Log,
        "abs" => Function::Abs,
        "erf" => Function::Erf,
        "sin" => Function::Sin,
        "cos" => Function::Cos,
        _ => return None,
    })
}

fn activation(name: &str, call: &Call) -> Traced<Option<Activation>> {
    let number =
        |index, keyword, default| call.number_or(index, keyword, default).map(|x| x as f32);
    Ok(Some(match name {
        "relu" => Activation::Relu,
        "relu6" => Activation::Clip(0.0, 6.0),
        "tanh" => Activation::Tanh,
        "sigmoid" => Activation::Sigmoid,
        "selu" => Activation::Selu,
        "silu" => Activation::Silu,
        "mish" => Activation::Mish,
        "hardswish" => Activation::Hardswish,
        "hardtanh" => Activation::Clip(number(1, "min_val", -1.0)?, number(2, "max_val", 1.0)?),
        "leaky_relu" => Activation::LeakyRelu(number(1, "negative_slope", 0.01)?),
        "elu" if [number(2, "scale", 1.0)?, number(3, "input_scale", 1.0)?] == [1.0; 2] => {
            Activation::Elu(number(1, "alpha", 1.0)?)
        }
        "softplus" if [number(1, "beta", 1.0)?, number(2, "threshold", 20.0)?] == [1.0, 20.0] => {
            Activation::Softplus
        }
        _ => return Ok(None),
    }))
}
