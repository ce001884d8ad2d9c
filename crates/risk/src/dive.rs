//! Follows a margin down to a region of any smallness, by an evolution strategy.
//!
//! The search for causes gives up on a slope after a few dozen episodes, which suits a hunt. A risk
//! of one in a million lies in regions that take a hundred or two to reach.

use crate::point::Axis;
use falter_core::space::{Domain, Field};
use falter_core::{Episode, Purpose, Result, Rng, Scenario, Space, Trial};

/// The weights of the best steps of a generation, which has twice as many, in mirrored pairs.
const RECOMBINATION: [f64; 3] = [0.64, 0.28, 0.08];
const STEPS: usize = 2 * RECOMBINATION.len();
/// Steps are shares of a number's range.
const FIRST_STEP: f64 = 0.06;
const LARGEST_STEP: f64 = 0.2;
const SMALLEST_STEP: f64 = 2e-6;
/// The step grows if the mean margin fell by this many deviations, and otherwise shrinks. A count
/// of successes would not do: along a ridge, most steps of any size are worse.
const CLEAR_GAIN: f64 = 0.45;
const GROWTH: f64 = 1.2;
const SHRINKAGE: f64 = 0.62;
/// It has reached a bottom once its margins vary by less than this share of the way left to go.
const SETTLED: f64 = 0.01;
const MOST_GENERATIONS: usize = 45;
/// How many steps may break the constraints before one is left out.
const ATTEMPTS: usize = 8;

pub struct Dive {
    /// Where it stands. The numbers are also kept as positions, which are not rounded.
    pub scenario: Scenario,
    pub positions: Vec<f64>,
    /// Its episodes share a seed, so that their margins differ only by their scenarios.
    seed: u64,
    step: f64,
    /// The positions of the steps in flight. They come first in the batch.
    steps: Vec<Vec<f64>>,
    mean_margin: Option<f64>,
    generations: usize,
}

pub fn positions(axes: &[Axis], scenario: &Scenario) -> Vec<f64> {
    axes.iter().map(|axis| axis.range.position(scenario.0[axis.slot])).collect()
}

impl Dive {
    pub fn new(scenario: Scenario, seed: u64, axes: &[Axis]) -> Self {
        let positions = positions(axes, &scenario);
        let step = FIRST_STEP;
        Self {
            scenario,
            positions,
            seed,
            step,
            steps: Vec::new(),
            mean_margin: None,
            generations: 0,
        }
    }

    fn scenario_at(&self, positions: &[f64], axes: &[Axis]) -> Scenario {
        let mut scenario = self.scenario.clone();
        for (axis, &position) in axes.iter().zip(positions) {
            let position = if axis.range.wraps { position.rem_euclid(1.0) } else { position };
            scenario.0[axis.slot] = axis.range.at(position);
        }
        scenario
    }

    /// The steps, then perhaps a change of a field that takes no small steps, and last the centre
    /// with another seed, since a region may fail with some seeds only.
    pub fn propose(&mut self, axes: &[Axis], space: &Space, rng: &mut Rng) -> Result<Vec<Trial>> {
        let mut scenarios = Vec::new();
        let mut direction: Vec<f64> = Vec::new();
        self.steps.clear();
        for number in 0..STEPS {
            for attempt in 0..ATTEMPTS {
                direction = match (number % 2, attempt) {
                    (1, 0) => direction.iter().map(|part| -part).collect(),
                    _ => axes.iter().map(|_| rng.normal()).collect(),
                };
                let moved = |((axis, position), part): ((&Axis, &f64), &f64)| {
                    let moved = position + self.step * part;
                    if axis.range.wraps { moved } else { moved.clamp(0.0, 1.0) }
                };
                let step: Vec<f64> =
                    axes.iter().zip(&self.positions).zip(&direction).map(moved).collect();
                let scenario = self.scenario_at(&step, axes);
                if space.allows(&scenario)? {
                    scenarios.push(scenario);
                    self.steps.push(step);
                    break;
                }
            }
        }
        let coarse: Vec<&Field> = space.fields().iter().filter(|field| is_coarse(field)).collect();
        if !coarse.is_empty() {
            let field = rng.pick(&coarse);
            let mut changed = self.scenario.clone();
            field.domain.sample(&mut changed.0[field.slots.clone()], rng);
            scenarios.extend(space.allows(&changed)?.then_some(changed));
        }
        let trial = |scenario| Trial::new(scenario, self.seed, Purpose::Search);
        let mut trials: Vec<Trial> = scenarios.into_iter().map(trial).collect();
        let mut centre = self.scenario.clone();
        let seed = rng.bits() >> 33;
        if let Some(slot) = space.seed_slot() {
            centre.0[slot] = seed as f64;
        }
        trials.push(Trial::new(centre, seed, Purpose::Search));
        Ok(trials)
    }

    /// Moves on from the episodes of its trials. False once it has stopped getting anywhere.
    /// `threshold` is the margin at which episodes fail, if that is known.
    pub fn learn(
        &mut self,
        episodes: &[Episode],
        threshold: Option<f64>,
        axes: &[Axis],
        space: &Space,
    ) -> Result<bool> {
        let margin = |episode: &Episode| episode.rollout.margin.filter(|own| own.is_finite());
        let results = episodes.iter().zip(&self.steps);
        let mut ranked: Vec<(f64, &Vec<f64>)> =
            results.filter_map(|(episode, step)| Some((margin(episode)?, step))).collect();
        if ranked.len() <= RECOMBINATION.len() {
            return Ok(false);
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let margins: Vec<f64> = ranked.iter().map(|(margin, _)| *margin).collect();
        let mean = margins.iter().sum::<f64>() / margins.len() as f64;
        let squares: f64 = margins.iter().map(|margin| (margin - mean).powi(2)).sum();
        let deviation = (squares / margins.len() as f64).sqrt();

        let blend =
            |axis: usize| ranked.iter().zip(RECOMBINATION).map(|(own, w)| w * own.1[axis]).sum();
        let mut centre: Vec<f64> = (0..axes.len()).map(blend).collect();
        if !space.allows(&self.scenario_at(&centre, axes))? {
            centre.clone_from(ranked[0].1);
        }
        self.scenario = self.scenario_at(&centre, axes);
        self.positions = centre;
        if let Some(earlier) = self.mean_margin.replace(mean) {
            let factor = if earlier - mean > CLEAR_GAIN * deviation { GROWTH } else { SHRINKAGE };
            self.step = (self.step * factor).min(LARGEST_STEP);
        }
        self.generations += 1;
        if let Some([changed, _]) = episodes.get(self.steps.len()..)
            && margin(changed).is_some_and(|own| own < margins[0] - 2.0 * deviation)
        {
            self.scenario = changed.trial.scenario.clone();
            self.positions = positions(axes, &self.scenario);
            self.mean_margin = None;
            self.step = (4.0 * self.step).min(FIRST_STEP);
            return Ok(true);
        }
        let way_left = threshold.map_or(0.0, |threshold| mean - threshold);
        Ok(deviation > SETTLED * way_left
            && self.step > SMALLEST_STEP
            && self.generations < MOST_GENERATIONS)
    }
}

fn is_coarse(field: &Field) -> bool {
    let has_integer = field.domain.ranges().iter().any(|range| range.integer);
    let is_listed = matches!(field.domain, Domain::Choice { .. } | Domain::Subset { .. });
    (has_integer || is_listed) && !field.is_fixed()
}
