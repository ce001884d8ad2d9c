use super::{Range, Scenario, Via};
use crate::Rng;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub domain: Domain,
    pub via: Via,
    pub slots: std::ops::Range<usize>,
    pub role: Role,
    /// Set where the parts of a vector are the points of a curve in time.
    pub curve: Option<Curve>,
}

/// What a field is to the test.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Role {
    /// A field of the environment, or one that the user declared under `[space]`.
    #[default]
    Own,
    /// With `off` in its slots, it leaves an episode as it was. Those are its nominal values too,
    /// unless it is held fixed or its range leaves them out.
    Disturbance { off: Vec<f64> },
    /// When or where the disturbance named `of` acts. It does nothing while that one is off.
    /// The edge of a window is nominal where the window is longest, and has a `shortest` value.
    Detail { of: String, shortest: Option<f64> },
}

/// Where in time the points of a curve lie. Straight lines join them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Curve {
    /// Evenly spread over the field's window, or else over the episode's step limit.
    Even,
    AtSteps(Vec<u64>),
}

impl Field {
    /// This field's slots in a scenario.
    pub fn of<'a>(&self, scenario: &'a Scenario) -> &'a [f64] {
        &scenario.0[self.slots.clone()]
    }

    /// Whether it has one value only.
    pub fn is_fixed(&self) -> bool {
        match &self.domain {
            Domain::Number(_) | Domain::Vector(_) => {
                self.domain.ranges().iter().all(|range| range.low == range.high)
            }
            Domain::Choice { weights, nominal, .. } => weights
                .iter()
                .enumerate()
                .all(|(option, &weight)| option == *nominal || weight == 0.0),
            Domain::Subset { members, sizes, .. } => {
                sizes.high == 0.0 || sizes.low == members.len() as f64
            }
            Domain::Seed => false,
        }
    }
}

/// The values that a field may take.
#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    /// A real, an integer or an angle.
    Number(Range),
    Vector(Vec<Range>),
    Choice {
        options: Vec<Value>,
        weights: Vec<f64>,
        nominal: usize,
    },
    /// A draw picks a count from `sizes`, and then that many members uniformly.
    Subset {
        members: Vec<Value>,
        sizes: Range,
        nominal: Vec<usize>,
    },
    /// The seed given to `reset`. Near seeds are not alike.
    Seed,
}

impl Domain {
    /// Sets of up to `most` of the indices `0..count`.
    pub fn subset_of_indices(count: usize, most: usize) -> Self {
        let members = (0..count).map(Value::from).collect();
        Self::Subset { members, sizes: Range::integer(0.0, most as f64, 0.0), nominal: Vec::new() }
    }

    pub fn slots(&self) -> usize {
        match self {
            Self::Vector(parts) => parts.len(),
            Self::Subset { members, .. } => members.len(),
            _ => 1,
        }
    }

    /// The range of each slot, for numbers and vectors.
    pub fn ranges(&self) -> &[Range] {
        match self {
            Self::Number(range) => std::slice::from_ref(range),
            Self::Vector(parts) => parts,
            _ => &[],
        }
    }

    pub fn sample(&self, slots: &mut [f64], rng: &mut Rng) {
        match self {
            Self::Number(_) | Self::Vector(_) => {
                slots
                    .iter_mut()
                    .zip(self.ranges())
                    .for_each(|(slot, range)| *slot = range.sample(rng));
            }
            Self::Choice { weights, .. } => {
                slots[0] = rng.weighted(&Rng::totals(weights.iter().copied())) as f64;
            }
            Self::Subset { sizes, .. } => {
                // Floyd's algorithm: one draw for each member chosen.
                slots.fill(0.0);
                for last in slots.len() - sizes.sample(rng) as usize..slots.len() {
                    let drawn = rng.below(last + 1);
                    slots[if slots[drawn] == 0.0 { drawn } else { last }] = 1.0;
                }
            }
            Self::Seed => slots[0] = (rng.bits() >> 33) as f64,
        }
    }

    pub fn nominal(&self) -> Vec<f64> {
        match self {
            Self::Number(_) | Self::Vector(_) => self.ranges().iter().map(|r| r.nominal).collect(),
            Self::Choice { nominal, .. } => vec![*nominal as f64],
            Self::Subset { members, nominal, .. } => {
                (0..members.len()).map(|i| f64::from(nominal.contains(&i))).collect()
            }
            Self::Seed => vec![0.0],
        }
    }

    /// From 0 to 1.
    pub fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let apart = |(i, (&a, &b)): (usize, (&f64, &f64))| match self.ranges().get(i) {
            Some(range) => range.distance(a, b),
            None => f64::from(a != b),
        };
        a.iter().zip(b).enumerate().map(apart).sum::<f64>() / a.len() as f64
    }
}
