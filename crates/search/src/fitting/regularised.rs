//! Indago's MLP: each hidden layer is linear, batch norm, ReLU and then dropout of a half.

use super::{Native, Recipe};
use crate::surrogate::Examples;
use crate::surrogate::network::Committee;
use crate::surrogate::training::{Minibatches, Scaler};
use falter_core::Rng;
use falter_nn::{Adam, Dense, Matrix, Mlp};

/// PyTorch's values.
const EPSILON: f32 = 1e-5;
const MOMENTUM: f32 = 0.1;

#[derive(Clone)]
pub struct Student {
    linear: Mlp,
    /// For each hidden layer, the norm's gain as one row of weights, and its shift as the bias.
    norms: Mlp,
    /// For each hidden unit, the running mean and variance.
    running: Vec<Vec<(f32, f32)>>,
    optimisers: [Adam; 2],
    batch_size: usize,
}

/// What a hidden layer's forward pass leaves for the backward pass.
struct Pass {
    normed: Matrix,
    inverse_deviations: Vec<f32>,
    output: Matrix,
}

fn column_means(matrix: &Matrix, term: impl Fn(usize, usize) -> f32) -> Vec<f32> {
    let mut sums = vec![0.0; matrix.columns()];
    for row in 0..matrix.rows() {
        sums.iter_mut().enumerate().for_each(|(column, sum)| *sum += term(row, column));
    }
    sums.into_iter().map(|sum| sum / matrix.rows() as f32).collect()
}

impl Student {
    pub fn new(widths: &[usize], recipe: &Recipe, rng: &mut Rng) -> Self {
        let (linear, hidden) =
            (Mlp::random(widths, || rng.unit() as f32), &widths[1..widths.len() - 1]);
        let norm = |&width: &usize| Dense {
            weights: Matrix::from_fn(1, width, |_, _| 1.0),
            bias: Matrix::zeros(1, width),
        };
        let norms = Mlp { layers: hidden.iter().map(norm).collect() };
        Self {
            optimisers: [&linear, &norms].map(|network| Adam::new(network, recipe.rate as f32)),
            running: hidden.iter().map(|&width| vec![(0.0, 1.0); width]).collect(),
            linear,
            norms,
            batch_size: recipe.batch_size,
        }
    }

    /// The logits in training, where the batch gives the norm its moments.
    fn forward(&mut self, inputs: &Matrix, rng: &mut Rng) -> (Vec<Pass>, Matrix) {
        let (mut passes, mut sums, rows) = (Vec::<Pass>::new(), Matrix::default(), inputs.rows());
        for (index, layer) in self.linear.layers.iter().enumerate() {
            layer.forward(passes.last().map_or(inputs, |pass| &pass.output), &mut sums);
            let Some(norm) = self.norms.layers.get(index) else { break };
            let means = column_means(&sums, |row, unit| sums.row(row)[unit]);
            let variances =
                column_means(&sums, |row, unit| (sums.row(row)[unit] - means[unit]).powi(2));
            for (unit, (mean, variance)) in self.running[index].iter_mut().enumerate() {
                *mean += MOMENTUM * (means[unit] - *mean);
                *variance += MOMENTUM
                    * (variances[unit] * rows as f32 / (rows - 1).max(1) as f32 - *variance);
            }
            let inverse_deviations: Vec<f32> =
                variances.iter().map(|variance| (variance + EPSILON).sqrt().recip()).collect();
            let normed = Matrix::from_fn(rows, means.len(), |row, unit| {
                (sums.row(row)[unit] - means[unit]) * inverse_deviations[unit]
            });
            let (gains, shifts, mut coins) = (norm.weights.row(0), norm.bias.row(0), 0);
            let output = Matrix::from_fn(rows, means.len(), |row, unit| {
                coins = if unit % 64 == 0 { rng.bits() } else { coins >> 1 };
                2.0 * (coins & 1) as f32
                    * (gains[unit] * normed.row(row)[unit] + shifts[unit]).max(0.0)
            });
            passes.push(Pass { normed, inverse_deviations, output });
        }
        (passes, sums)
    }

    /// The gradients of the linear layers and of the norms, from that at the logits.
    fn backward(&self, inputs: &Matrix, passes: &[Pass], mut slopes: Matrix) -> [Mlp; 2] {
        let (mut of_linear, mut of_norms) = (self.linear.clone(), self.norms.clone());
        let (mut scratch, mut at_output, rows) =
            (Matrix::default(), Matrix::default(), inputs.rows());
        for (index, Pass { normed, inverse_deviations, output }) in passes.iter().enumerate().rev()
        {
            of_linear.layers[index + 1].set_to_gradient(output, &slopes);
            self.linear.layers[index + 1].backward(&slopes, &mut scratch, &mut at_output);
            let at_norm = Matrix::from_fn(rows, output.columns(), |row, unit| {
                2.0 * f32::from(output.row(row)[unit] > 0.0) * at_output.row(row)[unit]
            });
            let of_shift = column_means(&at_norm, |row, unit| at_norm.row(row)[unit]);
            let of_gain =
                column_means(&at_norm, |row, unit| at_norm.row(row)[unit] * normed.row(row)[unit]);
            let total = |means: &[f32]| {
                Matrix::from_fn(1, means.len(), |_, unit| means[unit] * rows as f32)
            };
            of_norms.layers[index] = Dense { weights: total(&of_gain), bias: total(&of_shift) };
            let gains = self.norms.layers[index].weights.row(0);
            slopes = Matrix::from_fn(rows, gains.len(), |row, unit| {
                let centred =
                    at_norm.row(row)[unit] - of_shift[unit] - normed.row(row)[unit] * of_gain[unit];
                gains[unit] * inverse_deviations[unit] * centred
            });
        }
        of_linear.layers[0].set_to_gradient(inputs, &slopes);
        [of_linear, of_norms]
    }

    /// The network for predicting: no dropout, and each norm folded into its layer.
    fn folded(&self) -> Mlp {
        let mut network = self.linear.clone();
        for ((layer, norm), running) in
            network.layers.iter_mut().zip(&self.norms.layers).zip(&self.running)
        {
            for (unit, (mean, variance)) in running.iter().enumerate() {
                let factor = norm.weights.row(0)[unit] / (variance + EPSILON).sqrt();
                (0..layer.inputs()).for_each(|input| layer.weights.row_mut(input)[unit] *= factor);
                let bias = &mut layer.bias.row_mut(0)[unit];
                *bias = (*bias - mean) * factor + norm.bias.row(0)[unit];
            }
        }
        network
    }
}

/// One network, or an ensemble.
impl super::Student for Vec<Student> {
    fn study_an_epoch(&mut self, examples: &Examples, rng: &mut Rng) {
        for student in self {
            let mut batches = Minibatches::new(examples, &examples.inputs, student.batch_size);
            for _ in 0..examples.targets.len().div_ceil(student.batch_size) {
                batches.advance(rng);
                let (passes, logits) = student.forward(batches.inputs(), rng);
                let [of_linear, of_norms] =
                    student.backward(batches.inputs(), &passes, batches.slopes(&logits));
                student.optimisers[0].step(&mut student.linear, &of_linear);
                student.optimisers[1].step(&mut student.norms, &of_norms);
            }
        }
    }

    fn model(&self, _: bool) -> Native {
        let scaler = Scaler::identity(self[0].linear.layers[0].inputs());
        Native::Networks(Committee { scaler, networks: self.iter().map(Student::folded).collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fitting::{Encoding, Learner};
    use crate::surrogate::Model;
    use falter_core::Stream;
    use falter_nn::Tape;

    fn student_and_inputs() -> (Student, Matrix) {
        let mut rng = Rng::new(1, Stream::Surrogate, 0);
        let recipe = Recipe::of(&Learner::Native(Model::Mlp), Encoding::Raw);
        (
            Student::new(&[3, 6, 5, 1], &recipe, &mut rng),
            Matrix::from_fn(9, 3, |_, _| rng.normal() as f32),
        )
    }

    #[test]
    fn gradients_match_finite_differences() {
        let (student, inputs) = student_and_inputs();
        let run = |student: &Student| {
            student.clone().forward(&inputs, &mut Rng::new(2, Stream::Surrogate, 0))
        };
        let loss = |student: &Student| {
            let logits = run(student).1;
            (0..9).map(|row| logits.row(row)[0].powi(2) / 2.0).sum::<f32>()
        };
        let (passes, logits) = run(&student);
        let gradients = student.backward(&inputs, &passes, logits);
        for (part, layer, unit) in [(0, 0, 1), (0, 1, 2), (0, 2, 0), (1, 0, 3), (1, 1, 4)] {
            let moved = |step: f32| {
                let mut moved = student.clone();
                [&mut moved.linear, &mut moved.norms][part].layers[layer].weights.row_mut(0)
                    [unit] += step;
                loss(&moved)
            };
            let (numeric, exact) = (
                (moved(1e-3) - moved(-1e-3)) / 2e-3,
                gradients[part].layers[layer].weights.row(0)[unit],
            );
            assert!(
                (numeric - exact).abs() < 0.01 + 0.01 * exact.abs(),
                "{numeric} against {exact}"
            );
        }
    }

    #[test]
    fn the_folded_network_is_the_mean_over_dropout() {
        let (mut student, mut rng) = (student_and_inputs().0, Rng::new(3, Stream::Surrogate, 0));
        student.linear.layers.remove(1);
        student.linear.layers[1] =
            Dense { weights: Matrix::from_fn(6, 1, |_, _| 0.3), bias: Matrix::zeros(1, 1) };
        student.norms.layers.pop();
        let inputs = Matrix::from_fn(200, 3, |_, _| 2.0 + 3.0 * rng.normal() as f32);
        let mean =
            (0..2000).map(|_| student.forward(&inputs, &mut rng).1.row(0)[0]).sum::<f32>() / 2000.0;
        let folded = student.folded().forward(&inputs, &mut Tape::default()).row(0)[0];
        assert!(folded > 0.2 && (folded - mean).abs() < 0.05, "{folded} against {mean}");
    }
}
