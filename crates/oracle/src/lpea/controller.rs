//! Tests a trained controller on its plant.

use super::plant::{EPISODE_STEPS, Plant, Vector};
use crate::agent::{Answer, CheckedAgent, Method};
use serde::{Deserialize, Serialize};

/// Episodes for the cost, and how many of them are kept to be drawn.
const EPISODES: usize = 32;
const DRAWN: usize = 5;
/// A state this many times beyond the escape distance is given up.
const RUNAWAY: f64 = 100.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Controller {
    /// The percentage of tested steps on which V falls.
    pub falls: f64,
    /// The mean sum of ‖x‖² + ‖u‖² over an episode. There is none if any episode ran away.
    pub cost: Option<f64>,
    /// The same for the LQR controller, from the same starts.
    pub optimal_cost: Option<f64>,
    /// V at each step of a few episodes, and of the first of them under LQR.
    pub levels: Vec<Vec<f64>>,
    pub optimal_levels: Vec<f64>,
    /// Where NaN showed, if it did.
    pub diverged: Option<String>,
}

type Control<'a> = dyn FnMut(&[Vector]) -> Answer<Vec<Vector>> + 'a;

impl Controller {
    pub(crate) fn test(plant: &Plant, agent: &mut CheckedAgent) -> Answer<Self> {
        let mut control = |states: &[Vector]| {
            let observations: Vec<_> =
                states.iter().map(|state| state.as_slice().to_vec()).collect();
            Ok(agent.ask(Method::Act, &observations)?.into_iter().map(Vector::from_vec).collect())
        };
        let states = plant.test_states();
        let inputs: Vec<Vector> = control(&states)?;
        let falling = states.iter().zip(&inputs).filter(|(state, input)| plant.falls(state, input));
        let (cost, levels) = follow(plant, &mut control)?;
        let (optimal_cost, mut optimal_levels) = follow(plant, &mut |states| {
            Ok(states.iter().map(|state| plant.optimal(state)).collect())
        })?;
        Ok(Self {
            falls: 100.0 * falling.count() as f64 / states.len() as f64,
            cost,
            optimal_cost,
            levels,
            optimal_levels: optimal_levels.swap_remove(0),
            diverged: None,
        })
    }
}

/// The mean cost, and V along the first episodes.
fn follow(plant: &Plant, control: &mut Control) -> Answer<(Option<f64>, Vec<Vec<f64>>)> {
    let mut states = plant.sample(EPISODES, -1.0);
    let mut levels: Vec<_> = states.iter().map(|state| vec![plant.level(state)]).collect();
    let is_lost = |state: &Vector| state.norm() > RUNAWAY * plant.escape();
    let mut cost = 0.0;
    for _ in 0..EPISODE_STEPS {
        let inputs = control(&states)?;
        for ((state, input), levels) in states.iter_mut().zip(inputs).zip(&mut levels) {
            if !is_lost(state) {
                cost +=
                    plant.period * (state.norm_squared() + plant.clipped(&input).norm_squared());
                *state = plant.next(state, &input);
                levels.push(plant.level(state));
            }
        }
    }
    levels.truncate(DRAWN);
    Ok(((!states.iter().any(is_lost)).then_some(cost / EPISODES as f64), levels))
}
