//! The two DQNs of Trujillo et al. (2020).

use super::Training;
use falter_core::Rng;
use falter_nn::{Adam, Dense, Matrix, Mlp, Tape};
use serde::{Deserialize, Serialize};

const BATCH: usize = 32;
const DISCOUNT: f32 = 0.99;
const RATE: f32 = 0.001;
const MEMORY: usize = 20_000;
/// The width of Model A's layer that reads each of its two states.
const SHARED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Model {
    /// It sees the previous and the current state. One layer is applied to each, and the results
    /// are flattened. That is a block-diagonal layer whose two blocks are tied.
    A,
    B,
}

impl Model {
    /// How many states it sees at once.
    pub fn states(self) -> usize {
        if self == Self::A { 2 } else { 1 }
    }

    /// The dense layer that each counted layer shows. The study counts the flattening as a layer.
    pub fn counted(self) -> &'static [usize] {
        if self == Self::A { &[0, 0, 1, 2, 3] } else { &[0, 1, 2] }
    }

    fn widths(self, observed: usize, actions: usize) -> Vec<usize> {
        match self {
            Self::A => vec![2 * observed, 2 * SHARED, 18, 10, actions],
            Self::B => vec![observed, 24, 48, actions],
        }
    }
}

pub struct Transition {
    pub before: Vec<f32>,
    pub action: usize,
    pub reward: f32,
    /// `None` where the episode ended.
    pub after: Option<Vec<f32>>,
}

pub struct Dqn {
    model: Model,
    pub network: Mlp,
    target: Option<Mlp>,
    gradient: Mlp,
    adam: Adam,
    memory: Vec<Transition>,
    remembered: usize,
    tapes: [Tape; 2],
    /// A batch's states before and after, and the loss's gradient at the output.
    batch: [Matrix; 3],
}

/// Makes both diagonal blocks their sum, and clears the other two.
fn tie(layer: &mut Dense) {
    let half = layer.inputs() / 2;
    for unit in 0..SHARED {
        for input in 0..half {
            let sum =
                layer.weights.row(input)[unit] + layer.weights.row(half + input)[SHARED + unit];
            for (row, own) in [(input, 0), (half + input, SHARED)] {
                let row = layer.weights.row_mut(row);
                (row[own + unit], row[SHARED - own + unit]) = (sum, 0.0);
            }
        }
        let bias = layer.bias.row_mut(0);
        bias[unit] += bias[SHARED + unit];
        bias[SHARED + unit] = bias[unit];
    }
}

impl Dqn {
    /// Starts as Keras does: Glorot-uniform weights, and no bias.
    pub fn new(
        model: Model,
        observed: usize,
        actions: usize,
        training: &Training,
        rng: &mut Rng,
    ) -> Self {
        let widths = model.widths(observed, actions);
        let mut network = Mlp::zeros(&widths);
        for (index, layer) in network.layers.iter_mut().enumerate() {
            let copies = if index == 0 { model.states() } else { 1 };
            let (inputs, outputs) = (layer.inputs() / copies, layer.outputs() / copies);
            let reach = training.initial_reach.unwrap_or((6.0 / (inputs + outputs) as f64).sqrt());
            for row in 0..inputs {
                layer.weights.row_mut(row)[..outputs]
                    .fill_with(|| rng.between(-reach, reach) as f32);
            }
        }
        if model == Model::A {
            tie(&mut network.layers[0]);
        }
        Self {
            model,
            target: training.has_target_network.then(|| network.clone()),
            gradient: Mlp::zeros(&widths),
            adam: Adam::new(&network, RATE),
            memory: Vec::new(),
            remembered: 0,
            tapes: Default::default(),
            batch: [widths[0], widths[0], actions].map(|columns| Matrix::zeros(BATCH, columns)),
            network,
        }
    }

    pub fn copy_to_target(&mut self) {
        if let Some(target) = &mut self.target {
            target.clone_from(&self.network);
        }
    }

    /// Remembers a step, and takes one step of Adam on the squared error of a batch.
    pub fn learn(&mut self, transition: Transition, rng: &mut Rng) {
        match self.memory.get_mut(self.remembered % MEMORY) {
            Some(oldest) => *oldest = transition,
            None => self.memory.push(transition),
        }
        self.remembered += 1;
        if self.memory.len() < BATCH {
            return;
        }
        let ([before, after, slopes], [tape, target_tape]) = (&mut self.batch, &mut self.tapes);
        let drawn: [&Transition; BATCH] = std::array::from_fn(|_| rng.pick(&self.memory));
        for (row, step) in drawn.iter().enumerate() {
            before.row_mut(row).copy_from_slice(&step.before);
            after.row_mut(row).copy_from_slice(step.after.as_ref().unwrap_or(&step.before));
        }
        let values = self.network.forward(before, tape);
        let later = self.target.as_ref().unwrap_or(&self.network).forward(after, target_tape);
        // The error is a mean over the batch and over every output, though only one output errs.
        let share = 2.0 / (BATCH * values.columns()) as f32;
        slopes.padded_mut().fill(0.0);
        for (row, step) in drawn.iter().enumerate() {
            let best = later.row(row).iter().copied().fold(f32::MIN, f32::max);
            let target = step.reward + if step.after.is_some() { DISCOUNT * best } else { 0.0 };
            slopes.row_mut(row)[step.action] = share * (values.row(row)[step.action] - target);
        }
        self.network.backward(before, slopes, tape, &mut self.gradient);
        if self.model == Model::A {
            tie(&mut self.gradient.layers[0]);
        }
        self.adam.step(&mut self.network, &self.gradient);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_models_learn_a_chain_s_values_and_model_a_stays_tied() {
        for model in [Model::A, Model::B] {
            let mut rng = Rng::new(0, falter_core::Stream::Trainings, 0);
            let mut dqn = Dqn::new(model, 1, 1, &Training::default(), &mut rng);
            let state = |x| vec![x; model.states()];
            for step in 0..6000 {
                let (before, reward, after) =
                    if step % 2 == 0 { (-1.0, -1.0, Some(state(1.0))) } else { (1.0, 10.0, None) };
                dqn.learn(Transition { before: state(before), action: 0, reward, after }, &mut rng);
                dqn.copy_to_target();
            }
            let (states, mut tape) =
                (Matrix::from_fn(2, model.states(), |row, _| [-1.0, 1.0][row]), Tape::default());
            let values = dqn.network.forward(&states, &mut tape);
            assert!(
                (values.row(0)[0] - 8.9).abs() < 0.05 && (values.row(1)[0] - 10.0).abs() < 0.05
            );
            if model == Model::A {
                let weights = &dqn.network.layers[0].weights;
                assert_eq!(weights.row(0)[..SHARED], weights.row(1)[SHARED..]);
                assert_eq!(weights.row(0)[SHARED..], [0.0; SHARED]);
            }
        }
    }
}
