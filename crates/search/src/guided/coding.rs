//! A scenario's code: the space's encoding, and then marks that only distances read.

use falter_core::space::Range;
use falter_core::{Scenario, Space};

/// An integer with at most this many values may be a label, with no likeness between neighbours.
const FEW_VALUES: f64 = 32.0;
const LABEL_WEIGHT: f32 = 2.0;

/// Each small integer's slot and range.
fn labels(space: &Space) -> impl Iterator<Item = (usize, &Range)> {
    let numbers =
        space.fields().iter().flat_map(|field| field.slots.clone().zip(field.domain.ranges()));
    numbers.filter(|(_, range)| range.integer && range.high - range.low < FEW_VALUES)
}

fn values(range: &Range) -> usize {
    (range.high - range.low) as usize + 1
}

pub fn code(space: &Space, scenario: &Scenario) -> Vec<f32> {
    let mut code = space.encode(scenario);
    for (slot, range) in labels(space) {
        code.extend(
            (0..values(range)).map(|value| f32::from(range.low + value as f64 == scenario.0[slot])),
        );
    }
    code
}

/// How much each number of a code counts in a distance, and how many a surrogate reads.
pub fn weights(space: &Space) -> (Vec<f32>, usize) {
    let mut weights = space.code_weights();
    let encoded = weights.len();
    weights.extend(labels(space).flat_map(|(_, range)| vec![LABEL_WEIGHT; values(range)]));
    (weights, encoded)
}
