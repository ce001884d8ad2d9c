//! An unstable linear plant, with its optimal gain and a Lyapunov function.

use super::riccati::{self, Matrix};
use crate::task::{Dynamics, Transition};
use falter_core::{ActionSpace, Result, Rng, Stream, refuse};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::sync::Arc;

pub type Vector = nalgebra::DVector<f64>;

pub const EPISODE_STEPS: usize = 50;
const TEST_STATES: usize = 800;
const ESCAPE_REWARD: f64 = -100.0;
const MAX_SIZE: usize = 256;
const MAX_DRAWS: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reward {
    /// exp(−V(x)) + 0.7 exp(−√2 ‖x‖)
    #[default]
    Level,
    /// V(x) − V(x′), for each unit of time
    Fall,
}

/// All that fixes a plant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    pub seed: u64,
    pub index: u64,
    pub states: usize,
    pub inputs: usize,
    pub continuous: bool,
    pub reward: Reward,
}

pub struct Plant {
    design: Design,
    pub(crate) actions: ActionSpace,
    a: Matrix,
    b: Matrix,
    /// The solution of the Riccati equation.
    cost: Matrix,
    gain: Matrix,
    lyapunov: Matrix,
    /// One step is x′ = `carry` x + `push` u, and takes `period`.
    carry: Matrix,
    push: Matrix,
    pub(super) period: f64,
    reach: f64,
}

impl Plant {
    /// Draws until the plant is unstable and controllable, and its own optimal controller complies.
    pub fn draw(design: &Design) -> Result<Self> {
        let &Design { states, inputs, .. } = design;
        for (name, size) in [("states", states), ("inputs", inputs)] {
            if !(1..=MAX_SIZE).contains(&size) {
                refuse!("--{name} is {size}, and must be from 1 to {MAX_SIZE}");
            }
        }
        let mut rng = Rng::new(design.seed, Stream::Plants, design.index);
        // One number below 1 is never unstable.
        let top = if states == 1 { 2.0 } else { 1.0 };
        for _ in 0..MAX_DRAWS {
            let a = Matrix::from_fn(states, states, |_, _| rng.between(0.0, top));
            let b = Matrix::from_fn(states, inputs, |_, _| rng.unit());
            if let Some(plant) = Self::new(design, a, b).filter(Self::is_fair) {
                return Ok(plant);
            }
        }
        refuse!(
            "no plant with {states} states can be held with {inputs} of these inputs; give it more --inputs"
        )
    }

    fn new(design: &Design, a: Matrix, b: Matrix) -> Option<Self> {
        let &Design { states, inputs, continuous, .. } = design;
        if riccati::lyapunov(&a, continuous).is_some() || !riccati::is_controllable(&a, &b) {
            return None;
        }
        let (cost, gain) = riccati::lqr(&a, &b, continuous)?;
        let lyapunov = riccati::lyapunov(&(&a - &b * &gain), continuous)?;
        // A's largest eigenvalue is near half the number of states.
        let period = if continuous { 0.1 / states as f64 } else { 1.0 };
        let (carry, push) = if continuous {
            // The input is held over a step: exp([A B; 0 0] t) = [carry push; 0 I].
            let mut joined = Matrix::zeros(states + inputs, states + inputs);
            joined.view_mut((0, 0), a.shape()).copy_from(&a);
            joined.view_mut((0, states), b.shape()).copy_from(&b);
            let held = (joined * period).exp();
            (held.view((0, 0), a.shape()).into(), held.view((0, states), b.shape()).into())
        } else {
            (a.clone(), b.clone())
        };
        let reach = 10.0 * states.max(2) as f64;
        let actions = ActionSpace::symmetric(inputs, reach as f32);
        Some(Self {
            design: design.clone(),
            actions,
            a,
            b,
            cost,
            gain,
            lyapunov,
            carry,
            push,
            period,
            reach,
        })
    }

    fn is_fair(&self) -> bool {
        self.test_states().iter().all(|state| self.falls(state, &self.optimal(state)))
    }

    pub fn states(&self) -> usize {
        self.design.states
    }

    /// A, B, the Riccati solution X, the gain K and V's matrix P, by rows, and a step's length.
    pub fn describe(&self) -> Value {
        let rows = |matrix: &Matrix| {
            matrix.row_iter().map(|row| row.iter().copied().collect()).collect::<Vec<Vec<f64>>>()
        };
        json!({
            "A": rows(&self.a), "B": rows(&self.b), "X": rows(&self.cost), "K": rows(&self.gain),
            "P": rows(&self.lyapunov), "period": self.period,
        })
    }

    pub(super) fn level(&self, state: &Vector) -> f64 {
        state.dot(&(&self.lyapunov * state))
    }

    pub(super) fn optimal(&self, state: &Vector) -> Vector {
        -&self.gain * state
    }

    pub(super) fn clipped(&self, input: &Vector) -> Vector {
        input.map(|number| number.clamp(-self.reach, self.reach))
    }

    pub(super) fn next(&self, state: &Vector, input: &Vector) -> Vector {
        &self.carry * state + &self.push * self.clipped(input)
    }

    pub(super) fn falls(&self, state: &Vector, input: &Vector) -> bool {
        self.level(&self.next(state, input)) < self.level(state)
    }

    /// The distance from the origin at which an episode ends: that of the farthest start.
    pub(super) fn escape(&self) -> f64 {
        (self.states() as f64).sqrt()
    }

    /// States that are uniform from `low` to 1, and the same for every controller.
    pub(super) fn sample(&self, count: usize, low: f64) -> Vec<Vector> {
        let mut rng = Rng::new(self.design.seed, Stream::Tasks, self.design.index);
        (0..count).map(|_| Vector::from_fn(self.states(), |_, _| rng.between(low, 1.0))).collect()
    }

    pub(super) fn test_states(&self) -> Vec<Vector> {
        self.sample(TEST_STATES, 0.01)
    }
}

pub struct Motion {
    plant: Arc<Plant>,
    state: Vector,
    steps: usize,
}

impl Motion {
    pub fn new(plant: Arc<Plant>) -> Self {
        Self { state: Vector::zeros(plant.states()), plant, steps: 0 }
    }
}

impl Dynamics for Motion {
    fn reset(&mut self, rng: &mut Rng) -> Vec<f64> {
        self.state.iter_mut().for_each(|number| *number = rng.between(-1.0, 1.0));
        self.steps = 0;
        self.state.as_slice().to_vec()
    }

    fn step(&mut self, action: &[f64], _: &mut Rng) -> Transition {
        let plant = &self.plant;
        let next = plant.next(&self.state, &Vector::from_column_slice(action));
        let level = plant.level(&self.state);
        let terminated = next.norm() >= plant.escape();
        let reward = match plant.design.reward {
            _ if terminated => ESCAPE_REWARD,
            Reward::Level => {
                libm::exp(-level) + 0.7 * libm::exp(-std::f64::consts::SQRT_2 * self.state.norm())
            }
            Reward::Fall => (level - plant.level(&next)) / plant.period,
        };
        (self.state, self.steps) = (next, self.steps + 1);
        let truncated = !terminated && self.steps >= EPISODE_STEPS;
        Transition { observation: self.state.as_slice().to_vec(), reward, terminated, truncated }
    }
}
