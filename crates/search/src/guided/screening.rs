//! Where a scenario is only a seed, its first observation stands in for its encoding.

use super::archive::Archive;
use super::candidates::Candidate;
use falter_core::{Purpose, Result, Rng, Runner, Space, Trial};

pub fn code(start: &[f32]) -> Vec<f32> {
    start.iter().map(|&x| if x.is_finite() { x.clamp(-1e9, 1e9) } else { 0.0 }).collect()
}

/// Resets the environment with `count` new seeds, and takes no step.
pub fn screen(
    space: &Space,
    count: usize,
    runner: &mut dyn Runner,
    rng: &mut Rng,
) -> Result<Vec<Candidate>> {
    let draw = |_| {
        space.sample(rng).map(|scenario| {
            Trial::new(scenario.clone(), space.seed_or(&scenario, 0), Purpose::Search)
        })
    };
    let trials: Vec<Trial> = (0..count).map(draw).collect::<Result<_>>()?;
    let starts = runner.screen(&trials)?;
    let candidate = |(trial, start): (Trial, Option<Vec<f32>>)| {
        Some(Candidate { scenario: trial.scenario, code: code(&start?), parent: None })
    };
    Ok(trials.into_iter().zip(starts).filter_map(candidate).collect())
}

/// Weights that give each number of the observation a range of 1.
pub fn weights(archive: &Archive) -> (Vec<f32>, usize) {
    let codes = || archive.passes.iter().chain(&archive.failures).map(|known| &known.code);
    let weight = |j: usize| {
        let (low, high) = codes()
            .filter_map(|code| code.get(j))
            .fold((f32::MAX, f32::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        if high - low > 1e-9 { (high - low).powi(-2) } else { 0.0 }
    };
    let width = codes().map(Vec::len).max().unwrap_or(0);
    ((0..width).map(weight).collect(), width)
}
