//! A trained agent, and the checks on the shape of what it returns.

use falter_core::{ActionSpace, Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Act,
    Value,
    QValues,
    Probabilities,
    /// Each critic's value of the agent's own action.
    Critics,
    /// Clears the agent's memory. It takes no observations, and its answer is not read.
    Reset,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Act => "act",
            Self::Value => "value",
            Self::QValues => "q_values",
            Self::Probabilities => "probabilities",
            Self::Critics => "critics",
            Self::Reset => "reset",
        }
    }
}

pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

pub trait Agent {
    /// `None` if the agent has no such method.
    fn call(&mut self, method: Method, observations: &[Vec<f64>]) -> Result<Option<Array>>;
}

/// Why an agent gave no usable answer.
pub(crate) enum Unanswered {
    Lacks(Method),
    NotFinite(Method),
    Error(Error),
}

pub(crate) type Answer<T> = std::result::Result<T, Unanswered>;

/// An agent whose answers are checked against the task's action space.
pub(crate) struct CheckedAgent<'a> {
    pub agent: &'a mut dyn Agent,
    pub actions: &'a ActionSpace,
}

impl CheckedAgent<'_> {
    /// Clears the agent's memory, and says whether it has a method for that.
    pub fn forget(&mut self) -> Answer<bool> {
        Ok(self.agent.call(Method::Reset, &[]).map_err(Unanswered::Error)?.is_some())
    }

    /// One row for each observation, each as the first of an episode.
    pub fn ask(&mut self, method: Method, observations: &[Vec<f64>]) -> Answer<Vec<Vec<f64>>> {
        self.forget()?;
        self.ask_next(method, observations)
    }

    /// One row for each observation, each following the one that was last asked about in its row.
    pub fn ask_next(&mut self, method: Method, observations: &[Vec<f64>]) -> Answer<Vec<Vec<f64>>> {
        let broken = |message| Err(Unanswered::Error(Error::Broken(message)));
        let rows = observations.len();
        let name = method.name();
        let Some(Array { shape, values }) =
            self.agent.call(method, observations).map_err(Unanswered::Error)?
        else {
            return match method {
                Method::Act => {
                    broken("the trainer must return an agent whose `act` gives actions".into())
                }
                _ => Err(Unanswered::Lacks(method)),
            };
        };
        if !values.iter().all(|value| value.is_finite()) {
            return Err(Unanswered::NotFinite(method));
        }
        let width = match (method, self.actions) {
            (Method::Act, ActionSpace::Box { low, .. }) => low.len(),
            (Method::QValues | Method::Probabilities, &ActionSpace::Discrete(count)) => count,
            (Method::Critics, _) => shape.get(1).copied().unwrap_or(2).max(1),
            _ => 1,
        };
        if shape != [rows, width] && (shape != [rows] || width > 1) {
            let wanted = if width == 1 { vec![rows] } else { vec![rows, width] };
            return broken(format!(
                "agent.{name} returned shape {} for {rows} observations, and must return {}",
                tuple(&shape),
                tuple(&wanted)
            ));
        }
        if let (Method::Act, &ActionSpace::Discrete(count)) = (method, self.actions)
            && let Some(stray) = values.iter().find(|&&action| !is_choice(action, count))
        {
            return broken(format!(
                "agent.act returned {stray}, which is not in Discrete({count})"
            ));
        }
        Ok(values.chunks(width).map(<[f64]>::to_vec).collect())
    }
}

pub(crate) fn is_choice(action: f64, count: usize) -> bool {
    action.fract() == 0.0 && (0.0..count as f64).contains(&action)
}

/// A shape as Python prints it.
fn tuple(shape: &[usize]) -> String {
    let sizes: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", sizes.join(", "), if shape.len() == 1 { "," } else { "" })
}
