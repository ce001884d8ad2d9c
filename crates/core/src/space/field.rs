use super::{Range, Scenario, Via};
use crate::Rng;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub domain: Domain,
    pub via: Via,
    pub slots: std::ops::Range<usize>,
}

impl Field {
    /// This field's slots in a scenario.
    pub fn of<'a>(&self, scenario: &'a Scenario) -> &'a [f64] {
        &scenario.0[self.slots.clone()]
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
