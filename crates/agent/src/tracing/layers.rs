//! The layers that networks are made of, in terms of the tracer's few operations.

use super::{Signal, Stop, Traced, Tracer};
use crate::network::Function;
use crate::network::Operation::{Add, Divide, Maximum, Minimum, Multiply, Subtract};
use falter_nn::Activation::{self, Sigmoid, Tanh};

#[derive(Clone, Copy, PartialEq)]
pub enum Recurrence {
    Lstm,
    /// PyTorch resets the hidden state after multiplying it by its weights. ONNX may do so before.
    Gru {
        resets_first: bool,
    },
}

/// One layer's weights as PyTorch stores them, with a block of rows for each gate. An LSTM's gates
/// are input, forget, cell and output. A GRU's are reset, update and new.
pub struct RecurrentWeights {
    pub input: Signal,
    pub hidden: Signal,
    pub input_bias: Option<Signal>,
    pub hidden_bias: Option<Signal>,
}

impl Tracer {
    /// NumPy's `matmul`, where one side is a constant matrix or vector.
    pub fn matmul(&mut self, left: &Signal, right: &Signal) -> Traced<Signal> {
        match (left.rank(), right.rank()) {
            (2, 1) if !right.is_known() => self.dense(right, left, true, None),
            (2, 2..) if !right.is_known() => {
                self.dense(&right.swap_axes(-1, -2)?, left, true, None)?.swap_axes(-1, -2)
            }
            (_, 1) => self.dense(left, &right.unsqueeze(1)?, false, None)?.select(-1, 0),
            _ => self.dense(left, right, false, None),
        }
    }

    pub fn clip(
        &mut self,
        x: &Signal,
        low: Option<&Signal>,
        high: Option<&Signal>,
    ) -> Traced<Signal> {
        let single = |bound: Option<&Signal>, absent: f32| match bound {
            None => Some(absent),
            Some(bound) if bound.len() == 1 && bound.rank() <= x.rank() => {
                bound.known().map(|values| values[0] as f32)
            }
            Some(_) => None,
        };
        if let (Some(low), Some(high)) = (single(low, f32::MIN), single(high, f32::MAX)) {
            return self.activate(Activation::Clip(low, high), x);
        }
        let raised = low.map_or(Ok(x.clone()), |low| self.combine(Maximum, x, low))?;
        high.map_or(Ok(raised.clone()), |high| self.combine(Minimum, &raised, high))
    }

    /// x · factor + shift, with either left out.
    pub fn affine(
        &mut self,
        x: &Signal,
        factor: Option<&Signal>,
        shift: Option<&Signal>,
    ) -> Traced<Signal> {
        let scaled = factor.map_or(Ok(x.clone()), |factor| self.combine(Multiply, x, factor))?;
        shift.map_or(Ok(scaled.clone()), |shift| self.combine(Add, &scaled, shift))
    }

    pub fn mean(&mut self, x: &Signal, axes: &[usize]) -> Traced<Signal> {
        let sum = self.reduce(Add, x, axes)?;
        self.with_number(Divide, &sum, (x.len() / sum.len()) as f64)
    }

    /// The Euclidean length along these axes.
    pub fn length(&mut self, x: &Signal, axes: &[usize]) -> Traced<Signal> {
        let squares = self.combine(Multiply, x, x)?;
        let sum = self.reduce(Add, &squares, axes)?;
        self.function(Function::Sqrt, &sum)
    }

    pub fn log_sum_exp(&mut self, x: &Signal, axes: &[usize]) -> Traced<Signal> {
        let largest = self.reduce(Maximum, x, axes)?;
        let lowered = self.combine(Subtract, x, &largest)?;
        let powers = self.function(Function::Exp, &lowered)?;
        let sum = self.reduce(Add, &powers, axes)?;
        let logarithm = self.function(Function::Log, &sum)?;
        self.combine(Add, &logarithm, &largest)
    }

    pub fn log_softmax(&mut self, x: &Signal, axes: &[usize]) -> Traced<Signal> {
        let total = self.log_sum_exp(x, axes)?;
        self.combine(Subtract, x, &total)
    }

    pub fn softmax(&mut self, x: &Signal, axes: &[usize]) -> Traced<Signal> {
        let largest = self.reduce(Maximum, x, axes)?;
        let lowered = self.combine(Subtract, x, &largest)?;
        let powers = self.function(Function::Exp, &lowered)?;
        let sum = self.reduce(Add, &powers, axes)?;
        self.combine(Divide, &powers, &sum)
    }

    /// x / √(variance + ε)
    fn over_deviation(&mut self, x: &Signal, variance: &Signal, epsilon: f64) -> Traced<Signal> {
        let padded = self.with_number(Add, variance, epsilon)?;
        let deviation = self.function(Function::Sqrt, &padded)?;
        self.combine(Divide, x, &deviation)
    }

    /// Divides x by its root mean square over the axes from `first` on.
    pub fn rms_norm(&mut self, x: &Signal, first: usize, epsilon: f64) -> Traced<Signal> {
        let squares = self.combine(Multiply, x, x)?;
        let mean_square = self.mean(&squares, &(first..x.rank()).collect::<Vec<_>>())?;
        self.over_deviation(x, &mean_square, epsilon)
    }

    /// Gives x a mean of 0 and a variance of 1 over the axes from `first` on.
    pub fn layer_norm(&mut self, x: &Signal, first: usize, epsilon: f64) -> Traced<Signal> {
        let mean = self.mean(x, &(first..x.rank()).collect::<Vec<_>>())?;
        let centred = self.combine(Subtract, x, &mean)?;
        self.rms_norm(&centred, first, epsilon)
    }

    /// Normalises each channel, which is axis 1, by the mean and the variance from training.
    pub fn batch_norm(
        &mut self,
        x: &Signal,
        [mean, variance]: [&Signal; 2],
        [factor, shift]: [Option<&Signal>; 2],
        epsilon: f64,
    ) -> Traced<Signal> {
        let channels_last = x.swap_axes(1, -1)?;
        let centred = self.combine(Subtract, &channels_last, mean)?;
        let normalised = self.over_deviation(&centred, variance, epsilon)?;
        self.affine(&normalised, factor, shift)?.swap_axes(1, -1)
    }

    /// max(x, 0) + slope · min(x, 0)
    pub fn prelu(&mut self, x: &Signal, slope: &Signal) -> Traced<Signal> {
        let above = self.activate(Activation::Relu, x)?;
        let below = self.with_number(Minimum, x, 0.0)?;
        self.affine(&below, Some(slope), Some(&above))
    }

    /// α · ELU(x / α)
    pub fn celu(&mut self, x: &Signal, alpha: f64) -> Traced<Signal> {
        if alpha == 1.0 {
            return self.activate(Activation::Elu(1.0), x);
        }
        let scaled = self.with_number(Divide, x, alpha)?;
        let bent = self.activate(Activation::Elu(1.0), &scaled)?;
        self.with_number(Multiply, &bent, alpha)
    }

    /// The GELU, or its approximation x · sigmoid(2 √(2/π) (x + 0.044715 x³)).
    pub fn gelu(&mut self, x: &Signal, approximately: bool) -> Traced<Signal> {
        if !approximately {
            return self.activate(Activation::Gelu, x);
        }
        let slope = 2.0 * (2.0 / std::f64::consts::PI).sqrt();
        let [cubic, linear] = [0.044715 * slope, slope].map(Signal::number);
        let square = self.combine(Multiply, x, x)?;
        let factor = self.affine(&square, Some(&cubic), Some(&linear))?;
        let argument = self.combine(Multiply, &factor, x)?;
        let gate = self.activate(Sigmoid, &argument)?;
        self.combine(Multiply, &gate, x)
    }

    /// Runs one recurrent layer over `sequence`, which has the shape [time, batch, inputs].
    ///
    /// `state` is the hidden state and then an LSTM's cell state, each of shape [batch, hidden].
    /// It is left holding the last step's. The result is the hidden state after each step.
    pub fn recur(
        &mut self,
        kind: Recurrence,
        weights: &RecurrentWeights,
        sequence: &Signal,
        state: &mut [Signal],
    ) -> Traced<Signal> {
        let (name, gates, parts) =
            if kind == Recurrence::Lstm { ("LSTM", 4, 2) } else { ("GRU", 3, 1) };
        let width = weights.hidden.shape.last().copied().unwrap_or(0);
        let fits = weights.hidden.shape == [gates * width, width]
            && weights.input.shape.first() == Some(&(gates * width))
            && sequence.rank() == 3
            && state.len() == parts
            && state.iter().all(|part| part.shape == [sequence.shape[1], width]);
        if !fits {
            return Err(Stop::misfit(format!("an {name} whose weights, input and state differ")));
        }
        self.part_of = Some(format!("{name}({width})"));
        let mut outputs = Vec::new();
        for time in 0..sequence.shape[0] {
            let x = sequence.select(0, time as i64)?;
            let x = self.dense(&x, &weights.input, true, weights.input_bias.as_ref())?;
            match kind {
                Recurrence::Lstm => self.step_lstm(weights, &x, state)?,
                Recurrence::Gru { resets_first } => {
                    state[0] = self.step_gru(weights, &x, &state[0], resets_first)?;
                }
            }
            outputs.push(state[0].clone());
        }
        self.part_of = None;
        // The layer's neurons are its hidden state, and not its gates.
        if let Some(hidden) = self.whole_node(&state[0].items) {
            self.nodes[hidden].is_layer = true;
        }
        Signal::stack(&outputs, 0)
    }

    /// `from_input` is the input's share of every gate.
    fn step_lstm(
        &mut self,
        weights: &RecurrentWeights,
        from_input: &Signal,
        state: &mut [Signal],
    ) -> Traced<()> {
        let from_hidden =
            self.dense(&state[0], &weights.hidden, true, weights.hidden_bias.as_ref())?;
        let gates =
            self.combine(Add, from_input, &from_hidden)?.split_every(1, state[0].shape[1])?;
        let admit = self.activate(Sigmoid, &gates[0])?;
        let keep = self.activate(Sigmoid, &gates[1])?;
        let candidate = self.activate(Tanh, &gates[2])?;
        let reveal = self.activate(Sigmoid, &gates[3])?;
        let admitted = self.combine(Multiply, &admit, &candidate)?;
        state[1] = self.affine(&keep, Some(&state[1]), Some(&admitted))?;
        let bounded = self.activate(Tanh, &state[1])?;
        state[0] = self.combine(Multiply, &reveal, &bounded)?;
        Ok(())
    }

    fn step_gru(
        &mut self,
        weights: &RecurrentWeights,
        from_input: &Signal,
        hidden: &Signal,
        resets_first: bool,
    ) -> Traced<Signal> {
        let width = hidden.shape[1];
        let bias = weights.hidden_bias.as_ref();
        let from_input = from_input.split_every(1, width)?;
        let from_hidden = self.dense(hidden, &weights.hidden, true, bias)?.split_every(1, width)?;
        let mut gate = |index: usize| {
            let sum = self.combine(Add, &from_input[index], &from_hidden[index])?;
            self.activate(Sigmoid, &sum)
        };
        let reset = gate(0)?;
        let keep = gate(1)?;
        let recalled = if resets_first {
            let reset_hidden = self.combine(Multiply, &reset, hidden)?;
            self.dense(&reset_hidden, &weights.hidden, true, bias)?.split_every(1, width)?.remove(2)
        } else {
            self.combine(Multiply, &reset, &from_hidden[2])?
        };
        let sum = self.combine(Add, &from_input[2], &recalled)?;
        let candidate = self.activate(Tanh, &sum)?;
        // (1 − keep) · candidate + keep · hidden
        let change = self.combine(Subtract, hidden, &candidate)?;
        self.affine(&change, Some(&keep), Some(&candidate))
    }
}
