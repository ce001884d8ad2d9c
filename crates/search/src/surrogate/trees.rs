//! A forest of extremely randomised trees.

use super::{Examples, Prediction, Surrogate};
use crate::tree::{Growth, Member, Tree};
use falter_core::{Rng, Stream};
use falter_nn::Matrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const TREES: u64 = 40;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Forest(Vec<Tree>);

impl Forest {
    pub fn fit(examples: &Examples, seed: u64) -> Self {
        let mut forest = Self::default();
        forest.grow(examples, TREES, seed);
        forest
    }

    /// Whether it is whole, and reads no more than this many numbers.
    pub fn reads(&self, inputs: usize) -> bool {
        !self.0.is_empty() && self.0.iter().all(|tree| tree.reads(inputs))
    }

    /// Adds trees.
    pub fn grow(&mut self, examples: &Examples, count: u64, seed: u64) {
        let mut columns = Matrix::default();
        examples.inputs.transpose_into(&mut columns);
        let tries = columns.rows().div_ceil(5).clamp(3, 24);
        // A least weight, and not a least count, averages doubtful examples in greater numbers.
        let growth = Growth { columns: &columns, min_weight: 4.0, tries, labels: false };
        let member = |row: usize| Member {
            row: row as u32,
            weight: examples.weights[row],
            target: examples.targets[row],
        };
        let grow = |tree| {
            growth.grow(
                (0..examples.targets.len()).map(member).collect(),
                Rng::new(seed, Stream::Surrogate, tree),
            )
        };
        self.0.par_extend((0..count).into_par_iter().map(grow));
    }
}

impl Surrogate for Forest {
    fn predict(&self, inputs: &Matrix) -> Vec<Prediction> {
        let mut sums = vec![0.0; inputs.rows()];
        self.0.iter().for_each(|tree| tree.predict(inputs, |row, value| sums[row] += value));
        sums.into_iter()
            .map(|sum| Prediction { probability: sum / self.0.len() as f32, uncertainty: None })
            .collect()
    }
}
