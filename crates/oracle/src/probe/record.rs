//! What a trainer was seen to do while it trained.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// Steps past this many are not recorded, so that a very long training cannot fill the memory.
const MAX_VISITS: usize = 2_000_000;

/// One action that an environment received, clipped to its bounds.
#[derive(Clone)]
pub struct Visit {
    pub state: usize,
    pub previous_start: usize,
    pub action: Vec<f64>,
}

/// How often an optimiser stepped, and how often its last step's gradient was still in the sum.
#[derive(Clone, Copy)]
pub struct OptimiserSteps {
    pub seen: u64,
    pub stale: u64,
}

/// Steps in another process are not seen, so a record may be empty.
#[derive(Default)]
pub struct Record {
    visits: Mutex<Vec<Visit>>,
    optimisers: Mutex<Vec<OptimiserSteps>>,
}

impl Record {
    pub fn add(&self, visit: Visit) {
        let mut visits = self.visits.lock().unwrap_or_else(PoisonError::into_inner);
        if visits.len() < MAX_VISITS {
            visits.push(visit);
        }
    }

    pub fn add_optimiser(&self, steps: OptimiserSteps) {
        self.optimisers.lock().unwrap_or_else(PoisonError::into_inner).push(steps);
    }

    pub fn optimisers(&self) -> Vec<OptimiserSteps> {
        self.optimisers.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.visits.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// The visits in a part of the training, which runs from 0 to 1.
pub fn during(visits: &[Visit], part: Range<f64>) -> &[Visit] {
    let index = |share: f64| (share * visits.len() as f64) as usize;
    &visits[index(part.start)..index(part.end)]
}

/// One number of each action that was taken in a state.
pub fn taken_in(visits: &[Visit], state: usize, part: usize) -> Vec<f64> {
    visits.iter().filter(|visit| visit.state == state).map(|visit| visit.action[part]).collect()
}

/// The mean, and 0 where there is nothing to average.
pub fn average(numbers: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = numbers.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / f64::max(count, 1.0)
}

/// The share of `numbers` for which `holds` is true.
pub fn share(numbers: &[f64], holds: impl Fn(f64) -> bool) -> f64 {
    average(numbers.iter().map(|&number| f64::from(holds(number))))
}

/// The median, and the deviation of a normal distribution with the same quartiles. Unlike the mean
/// and the plain deviation, they stay the same when the tails are clipped to the bounds.
pub fn centre_and_spread(numbers: &[f64]) -> (f64, f64) {
    const QUARTILES_APART: f64 = 1.349;
    let mut sorted = numbers.to_vec();
    sorted.sort_by(f64::total_cmp);
    let quartile = |which: usize| sorted.get(which * sorted.len() / 4).copied().unwrap_or(0.0);
    (quartile(2), (quartile(3) - quartile(1)) / QUARTILES_APART)
}
