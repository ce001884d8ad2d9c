//! Coverage-guided search, as in TensorFuzz (Odena et al., 2019). It mutates the scenarios that took
//! a neuron's output into a half-octave where it had never been. It does not know what fails.

use crate::Random;
use falter_core::{
    Episode, Error, Purpose, Request, Result, Rng, Runner, Scenario, Space, Strategy, Stream, Trial,
};
use falter_coverage::{Plan, Reading, Thresholds, pack, unpack};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::VecDeque;

/// The latest this many finds are parents.
const CORPUS: usize = 128;
const RANDOM_SHARE: f64 = 0.2;
/// A batch adds one trial for this many already run.
const GROWTH: u64 = 25;
const BATCH: (usize, usize) = (16, 2048);
/// A mutation's size, as a share of a field's range.
const REACH: (f64, f64) = (0.02, 0.3);

pub struct Fuzzer {
    space: Space,
    seed: u64,
    is_watching: bool,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// For each neuron, the bands that it has been in.
    covered: Vec<u64>,
    /// Each find's index and slots.
    corpus: VecDeque<(u64, Vec<f64>)>,
}

impl Fuzzer {
    pub fn new(space: Space, seed: u64) -> Self {
        Self { space, seed, is_watching: false, state: State::default() }
    }

    fn trial(&self, number: u64) -> Result<Trial> {
        let (corpus, mut rng) = (&self.state.corpus, Rng::new(self.seed, Stream::Search, number));
        if !corpus.is_empty() && !rng.chance(RANDOM_SHARE) {
            // Later finds were harder to come by, so they are picked more often.
            let (index, slots) = &corpus[rng.below(corpus.len()).max(rng.below(corpus.len()))];
            let reach = rng.between(REACH.0, REACH.1);
            if let Some(child) = self.space.mutate(&Scenario(slots.clone()), reach, &mut rng)? {
                let trial = self.space.trial(child, self.seed, number, Purpose::Search);
                return Ok(Trial { parent: Some(*index), ..trial });
            }
        }
        Random::trial(&self.space, self.seed, number)
    }
}

impl Strategy for Fuzzer {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        if !std::mem::replace(&mut self.is_watching, true) {
            let mut plan = Plan::new(&runner.layers()?, Thresholds::default(), &[])?;
            plan.bands = true;
            runner.watch(&pack(&plan))?;
        }
        let size = ((request.first_index / GROWTH) as usize).clamp(BATCH.0, BATCH.1);
        (request.first_index..)
            .take(size.min(request.limit))
            .map(|number| self.trial(number))
            .collect()
    }

    fn tell(&mut self, episodes: &[Episode]) -> Result<()> {
        let State { covered, corpus } = &mut self.state;
        for Episode { index, trial, rollout } in episodes {
            let Ok(Reading { tracker, .. }) = unpack(&rollout.coverage) else { continue };
            covered.resize(tracker.bands().len(), 0);
            if covered.iter().zip(tracker.bands()).any(|(before, own)| own & !before != 0) {
                covered.iter_mut().zip(tracker.bands()).for_each(|(all, own)| *all |= own);
                corpus.push_back((*index, trial.scenario.0.clone()));
                corpus.drain(..corpus.len().saturating_sub(CORPUS));
            }
        }
        Ok(())
    }

    fn checkpoint(&self) -> Value {
        json!(self.state)
    }

    fn restore(&mut self, checkpoint: &Value) -> Result<()> {
        let state = State::deserialize(checkpoint).ok();
        let fits =
            |state: &State| state.corpus.iter().all(|find| find.1.len() == self.space.slots());
        self.state = state.filter(fits).ok_or_else(|| Error::input("the checkpoint is damaged"))?;
        Ok(())
    }
}
