//! Orders scenarios from the likeliest to fail. Trees find corners, and networks follow slopes
//! beyond what has been seen, so both have a say.

use falter_core::Verdict;
use falter_nn::Matrix;
use falter_search::code_matrix;
use falter_search::surrogate::{Examples, Model, Surrogate};
use falter_stats::ranks;
use std::collections::VecDeque;

/// How many of the latest failures, and of the latest passes, are learned from.
const KEPT: [usize; 2] = [4000, 12_000];
/// With fewer failures than this, margins carry most of the lesson.
const FEW_FAILURES: usize = 60;

struct Known {
    code: Vec<f32>,
    margin: Option<f64>,
    weight: f32,
}

/// The failures, and the passes.
#[derive(Default)]
pub struct Experience {
    known: [VecDeque<Known>; 2],
    pub added: usize,
}

impl Experience {
    pub fn add(&mut self, code: Vec<f32>, verdict: Verdict, margin: Option<f64>, weight: f32) {
        let Some(side) = [Verdict::Fail, Verdict::Pass].iter().position(|&own| own == verdict)
        else {
            return;
        };
        self.added += 1;
        self.known[side].push_back(Known { code, margin, weight });
        if self.known[side].len() > KEPT[side] {
            self.known[side].pop_front();
        }
    }

    pub fn failures(&self) -> usize {
        self.known[0].len()
    }

    /// A failure's target is 1. A pass's rises as its margin ranks lower, if low margins go with failures.
    fn examples(&self) -> Option<Examples> {
        let [failing, mut passing]: [Vec<f64>; 2] = self
            .known
            .each_ref()
            .map(|side| side.iter().filter_map(|known| known.margin).collect());
        passing.sort_by(f64::total_cmp);
        let safer = |margin: f64| {
            1.0 - passing.partition_point(|&other| other <= margin) as f64 / passing.len() as f64
        };
        let margins_help = failing.iter().map(|&margin| safer(margin) - 0.5).sum::<f64>() >= 0.0;
        // The nearest miss's target, and how steeply that falls with the rank.
        let (most, power) = if self.failures() < FEW_FAILURES { (0.8, 2.0) } else { (0.3, 6.0) };
        let nearness = |known: &Known| {
            known
                .margin
                .filter(|_| margins_help)
                .map_or(0.0, |margin| most * libm::pow(safer(margin), power))
        };
        let all = || self.known.iter().flatten();
        let targets: Vec<f32> = self.known[0]
            .iter()
            .map(|_| 1.0)
            .chain(self.known[1].iter().map(|known| nearness(known) as f32))
            .collect();
        let width = all().map(|known| known.code.len()).max().filter(|&width| width > 0)?;
        targets.iter().any(|&target| target != targets[0]).then(|| Examples {
            inputs: code_matrix(&all().map(|known| &known.code[..]).collect::<Vec<_>>(), width),
            weights: all().map(|known| known.weight).collect(),
            targets,
        })
    }
}

pub struct Ranker {
    models: [Box<dyn Surrogate>; 2],
    width: usize,
}

impl Ranker {
    /// `None` while there is nothing to learn from.
    pub fn fit(experience: &Experience, seed: u64) -> Option<Self> {
        let examples = experience.examples()?;
        let (trees, networks) =
            rayon::join(|| Model::Trees.fit(&examples, seed), || Model::Mlp.fit(&examples, seed));
        Some(Self { models: [trees, networks], width: examples.inputs.columns() })
    }

    pub fn scores(&self, codes: &[Vec<f32>]) -> Vec<[f32; 2]> {
        let inputs: Matrix =
            code_matrix(&codes.iter().map(Vec::as_slice).collect::<Vec<_>>(), self.width);
        let [trees, networks] = self.models.each_ref().map(|model| model.predict(&inputs));
        trees.iter().zip(networks).map(|(a, b)| [a.probability, b.probability]).collect()
    }

    /// The candidates' numbers, by the product of their two ranks. Ties keep their random order.
    pub fn order(scores: &[[f32; 2]]) -> Vec<u32> {
        let by = |model: usize| {
            ranks(&scores.iter().map(|both| -f64::from(both[model])).collect::<Vec<_>>())
        };
        let (trees, networks) = rayon::join(|| by(0), || by(1));
        let mut order: Vec<(u64, u32)> =
            trees.iter().zip(networks).map(|(a, b)| (a * b).to_bits()).zip(0..).collect();
        rayon::slice::ParallelSliceMut::par_sort_unstable(&mut order[..]);
        order.into_iter().map(|(_, number)| number).collect()
    }
}
