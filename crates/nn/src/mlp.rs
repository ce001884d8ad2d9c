use crate::{Activation, Dense, Matrix, vectorised};

/// A trainable network: dense layers with ReLU between them, and a linear output.
#[derive(Clone, Debug, PartialEq)]
pub struct Mlp {
    pub layers: Vec<Dense>,
}

/// What a forward pass leaves for the backward pass. Reuse one to avoid allocation.
#[derive(Default)]
pub struct Tape {
    outputs: Vec<Matrix>,
    upstream: Matrix,
    downstream: Matrix,
    scratch: Matrix,
}

impl Tape {
    /// Each layer's activations in the last forward pass.
    pub fn outputs(&self) -> &[Matrix] {
        &self.outputs
    }
}

impl Mlp {
    /// `widths` runs from the input to the output.
    pub fn zeros(widths: &[usize]) -> Self {
        Self { layers: widths.windows(2).map(|pair| Dense::zeros(pair[0], pair[1])).collect() }
    }

    /// Starts each parameter within ±1/√inputs, as PyTorch does. `unit` draws from [0, 1).
    pub fn random(widths: &[usize], mut unit: impl FnMut() -> f32) -> Self {
        let layer = |pair: &[usize]| {
            let reach = (pair[0] as f32).sqrt().recip();
            let mut draw = |_, _| reach * (2.0 * unit() - 1.0);
            let weights = Matrix::from_fn(pair[0], pair[1], &mut draw);
            Dense { weights, bias: Matrix::from_fn(1, pair[1], draw) }
        };
        Self { layers: widths.windows(2).map(layer).collect() }
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Matrix> {
        self.layers.iter().flat_map(|layer| [&layer.weights, &layer.bias])
    }

    pub fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Matrix> {
        self.layers.iter_mut().flat_map(|layer| [&mut layer.weights, &mut layer.bias])
    }

    pub fn forward<'t>(&self, input: &Matrix, tape: &'t mut Tape) -> &'t Matrix {
        let last = self.layers.len() - 1;
        tape.outputs.resize_with(last + 1, Matrix::default);
        for (index, layer) in self.layers.iter().enumerate() {
            let (earlier, later) = tape.outputs.split_at_mut(index);
            layer.forward(earlier.last().unwrap_or(input), &mut later[0]);
            if index < last {
                Activation::Relu.apply(later[0].padded_mut());
            }
        }
        &tape.outputs[last]
    }

    /// Writes the loss's gradient for the forward pass on `tape`, from its gradient at the output.
    pub fn backward(
        &self,
        input: &Matrix,
        at_output: &Matrix,
        tape: &mut Tape,
        gradient: &mut Mlp,
    ) {
        self.carry_back(at_output, tape, |index, activations, upstream| {
            gradient.layers[index].set_to_gradient(activations, upstream);
        });
        gradient.layers[0].set_to_gradient(input, &tape.upstream);
    }

    /// The gradient at the input of the forward pass on `tape`, from that at the output.
    pub fn input_gradient<'t>(&self, at_output: &Matrix, tape: &'t mut Tape) -> &'t Matrix {
        self.carry_back(at_output, tape, |_, _, _| {});
        self.layers[0].backward(&tape.upstream, &mut tape.scratch, &mut tape.downstream);
        &tape.downstream
    }

    /// Leaves the gradient at the first layer's output on the tape. `visit` sees each later layer's
    /// index, its input and the gradient at its output.
    fn carry_back(
        &self,
        at_output: &Matrix,
        tape: &mut Tape,
        mut visit: impl FnMut(usize, &Matrix, &Matrix),
    ) {
        let Tape { outputs, upstream, downstream, scratch } = tape;
        upstream.clone_from(at_output);
        for index in (1..self.layers.len()).rev() {
            let activations = &outputs[index - 1];
            visit(index, activations, upstream);
            self.layers[index].backward(upstream, scratch, downstream);
            vectorised(
                #[inline(always)]
                || {
                    for (slope, &on) in downstream.padded_mut().iter_mut().zip(activations.padded())
                    {
                        *slope *= f32::from(on > 0.0);
                    }
                },
            );
            std::mem::swap(upstream, downstream);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wavy;

    #[test]
    fn gradients_match_finite_differences() {
        let widths = [5, 20, 7, 2];
        let mut count = 0.0f32;
        let network = Mlp::random(&widths, || {
            count += 1.0;
            (count * 0.618_034).fract()
        });
        let (input, loss_weights) = (wavy(6, 5, 0.3), wavy(6, 2, 0.9));
        let loss = |network: &Mlp| -> f32 {
            let out = network.forward(&input, &mut Tape::default()).clone();
            (0..6)
                .flat_map(|r| out.row(r).iter().zip(loss_weights.row(r)))
                .map(|(a, b)| a * b)
                .sum()
        };
        let (mut tape, mut gradient) = (Tape::default(), Mlp::zeros(&widths));
        network.forward(&input, &mut tape);
        network.backward(&input, &loss_weights, &mut tape, &mut gradient);
        for (which, matrix) in gradient.parameters().enumerate() {
            for (r, c) in
                (0..matrix.rows()).flat_map(|r| (0..matrix.columns()).map(move |c| (r, c)))
            {
                let nudged = |by: f32| {
                    let mut copy = network.clone();
                    copy.parameters_mut().nth(which).unwrap().row_mut(r)[c] += by;
                    loss(&copy)
                };
                let numeric = (nudged(2e-4) - nudged(-2e-4)) / 4e-4;
                assert!((numeric - matrix.row(r)[c]).abs() < 2e-3, "{which} at {r}, {c}");
            }
        }
    }
}
