//! Mutation and crossover. Both give valid scenarios only.

use super::{Domain, Field, Scenario, Space};
use crate::{Result, Rng};

const TRIES: usize = 20;
/// The share of changes that go to an end of a range, where failures gather.
const TO_AN_END: f64 = 0.15;

impl Space {
    /// Changes one or more fields. `reach` is a typical step, as a share of a field's range.
    /// `None` if no valid change was found.
    pub fn mutate(&self, parent: &Scenario, reach: f64, rng: &mut Rng) -> Result<Option<Scenario>> {
        // With many fields, one at a time would hardly move.
        let another = 1.0 - 1.0 / (self.fields.len() as f64).sqrt();
        for _ in 0..TRIES {
            let mut child = parent.clone();
            loop {
                let field = rng.pick(&self.fields);
                field.domain.mutate(&mut child.0[field.slots.clone()], reach, rng);
                if !rng.chance(another) {
                    break;
                }
            }
            if self.repair(&mut child, rng)? && child != *parent {
                return Ok(Some(child));
            }
        }
        Ok(None)
    }

    /// Takes each field from either parent. `None` if no valid, new child was found.
    pub fn cross(&self, a: &Scenario, b: &Scenario, rng: &mut Rng) -> Result<Option<Scenario>> {
        for _ in 0..TRIES {
            let inherit = |field: &Field| field.of(if rng.chance(0.5) { a } else { b });
            let mut child = Scenario(self.fields.iter().flat_map(inherit).copied().collect());
            if self.repair(&mut child, rng)? && child != *a && child != *b {
                return Ok(Some(child));
            }
        }
        Ok(None)
    }

    /// Whether the scenario is valid, if need be after dropping one member of a subset. Without
    /// this, a field that must avoid a crowded subset could never move.
    fn repair(&self, scenario: &mut Scenario, rng: &mut Rng) -> Result<bool> {
        if self.allows(scenario)? {
            return Ok(true);
        }
        let mut droppable = Vec::new();
        for field in &self.fields {
            if let Domain::Subset { sizes, .. } = &field.domain
                && field.of(scenario).iter().sum::<f64>() > sizes.low
            {
                droppable.extend(field.slots.clone().filter(|&slot| scenario.0[slot] == 1.0));
            }
        }
        for &mut slot in rng.choose(&mut droppable, 32) {
            scenario.0[slot] = 0.0;
            if self.allows(scenario)? {
                return Ok(true);
            }
            scenario.0[slot] = 1.0;
        }
        Ok(false)
    }
}

impl Domain {
    fn mutate(&self, slots: &mut [f64], reach: f64, rng: &mut Rng) {
        match self {
            Self::Number(_) | Self::Vector(_) => {
                let certain = rng.below(slots.len());
                for (i, (slot, range)) in slots.iter_mut().zip(self.ranges()).enumerate() {
                    if i == certain || rng.chance(0.5) {
                        *slot = match rng.chance(TO_AN_END) && !range.wraps {
                            true => {
                                if rng.chance(0.5) {
                                    range.low
                                } else {
                                    range.high
                                }
                            }
                            false => range.shift(*slot, reach * rng.normal()),
                        };
                    }
                }
            }
            Self::Choice { .. } | Self::Seed => self.sample(slots, rng),
            Self::Subset { sizes, .. } => {
                let (mut present, mut absent): (Vec<usize>, Vec<usize>) =
                    (0..slots.len()).partition(|&i| slots[i] == 1.0);
                let share = if rng.chance(2.0 * TO_AN_END) {
                    1.0
                } else {
                    2.0 * reach * rng.normal().abs()
                };
                let changes = 1 + (share * slots.len() as f64) as usize;
                let (added, removed) = match rng.below(3) {
                    0 => (changes.min(sizes.high as usize - present.len()), 0),
                    1 => (0, changes.min(present.len() - sizes.low as usize)),
                    _ => {
                        let moved = changes.min(present.len()).min(absent.len());
                        (moved, moved)
                    }
                };
                rng.choose(&mut absent, added).iter().for_each(|&i| slots[i] = 1.0);
                rng.choose(&mut present, removed).iter().for_each(|&i| slots[i] = 0.0);
            }
        }
    }
}
