//! Picks the candidates most likely to fail in a new way, and unlike each other.

use super::candidates::Candidate;
use super::knob;
use super::lessons::matrix;
use super::novelty::Novelty;
use crate::surrogate::Surrogate;

pub struct Scored {
    pub candidate: Candidate,
    place: Vec<f32>,
    /// The chance of a failure of a rare kind.
    promise: f32,
    /// The squared distance to the nearest known failure.
    distance: f32,
}

pub struct Selector<'a> {
    pub surrogate: &'a dyn Surrogate,
    pub novelty: Novelty,
    pub forecast: super::combinations::Forecast<'a>,
    /// How many leading numbers of a code the surrogate reads.
    pub inputs: usize,
    pub cap: f32,
}

impl Selector<'_> {
    pub fn score(&self, candidates: Vec<Candidate>) -> Vec<Scored> {
        let codes: Vec<&[f32]> = candidates.iter().map(|candidate| &candidate.code[..]).collect();
        let (predictions, places) =
            (self.surrogate.predict(&matrix(&codes, self.inputs)), self.novelty.places(&codes));
        let unseen = self.forecast.unseen(&matrix(&codes, self.inputs));
        let distances = self.novelty.distances(&places);
        let scored = |(row, candidate): (usize, Candidate)| {
            // Doubt is a reason to look.
            let hope = predictions[row].probability
                + knob("UCB", 1.0) as f32 * predictions[row].uncertainty.unwrap_or(0.0)
                + knob("EPS", 1e-4) as f32;
            let distance = distances[row];
            Scored {
                candidate,
                place: places.row(row).to_vec(),
                promise: libm::powf(hope, knob("HOPE", 2.5) as f32)
                    * (knob("BASE", 0.1) as f32 + unseen[row]),
                distance,
            }
        };
        candidates.into_iter().enumerate().map(scored).collect()
    }

    fn worth(&self, scored: &Scored) -> f32 {
        scored.promise * (scored.distance + 1e-6).min(self.cap)
    }

    /// Keeps the `count` best, the best first.
    pub fn keep_best(&self, pool: &mut Vec<Scored>, count: usize) {
        pool.sort_by(|a, b| self.worth(b).total_cmp(&self.worth(a)));
        pool.truncate(count);
    }

    pub fn pick(&self, mut pool: Vec<Scored>, count: usize) -> Vec<Candidate> {
        let mut picked = Vec::new();
        while picked.len() < count {
            let worths = pool.iter().map(|scored| self.worth(scored)).enumerate();
            let Some((position, _)) = worths.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let best = pool.swap_remove(position);
            // From here on the pick counts as a known failure.
            pool.retain(|other| other.candidate.scenario != best.candidate.scenario);
            for other in &mut pool {
                other.distance = other.distance.min(squared_distance(&other.place, &best.place));
            }
            picked.push(best.candidate);
        }
        picked
    }
}

fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    // Eight running sums let the compiler use vector instructions.
    let mut sums = [0.0; 8];
    for (a, b) in a.chunks(8).zip(b.chunks(8)) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += (a - b) * (a - b));
    }
    sums.iter().sum()
}
