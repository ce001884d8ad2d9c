//! Starts dives where the margin is lower than the known regions account for.

use crate::dive::{Dive, positions};
use crate::point::Axis;
use falter_causes::{Quantity, Region, Test};
use falter_core::{Episode, Result, Rng, Scenario, Space, Trial, Verdict};

/// It remembers the search's first passes, up to this many.
const MOST_PASSES: usize = 4000;
/// A start's margin is at most this share of the highest that any known hollow allows there.
const UNEXPLAINED: f64 = 0.7;
/// A start differs from every earlier one by this share of some number's range.
const APART: f64 = 0.15;
/// A point is a hollow's own within the length of its longest range, and within these limits.
const SURROUNDINGS: (f64, f64) = (0.03, 0.12);
/// A number shapes a dead end if its distance from it has this correlation with the margin.
const SHAPING: f64 = 0.15;

struct Pass {
    scenario: Scenario,
    positions: Vec<f64>,
    seed: u64,
    margin: f64,
}

/// A place towards which the margin is known to fall: the axis, the centre and the half-width of
/// each of its ranges, as positions.
struct Hollow(Vec<(usize, f64, f64)>);

impl Hollow {
    fn of_region(region: &Region, axes: &[Axis]) -> Self {
        let mut ranges = Vec::new();
        for bound in &region.bounds {
            let axis = axes.iter().position(|axis| bound.quantity == Quantity::Number(axis.slot));
            if let (Some(axis), &Test::Within { low, high, .. }) = (axis, &bound.test) {
                let from = axes[axis].range.position(low);
                let to = axes[axis].range.position(high) + f64::from(low > high);
                ranges.push((axis, 0.5 * (from + to), 0.5 * (to - from)));
            }
        }
        Self(ranges)
    }

    fn distance(&self, positions: &[f64], axes: &[Axis]) -> f64 {
        let outside = |&(axis, centre, reach): &(usize, f64, f64)| {
            (apart(&axes[axis], positions[axis], centre) - reach).max(0.0).powi(2)
        };
        self.0.iter().map(outside).sum::<f64>().sqrt()
    }

    fn surrounds(&self, positions: &[f64], axes: &[Axis]) -> bool {
        let longest = self.0.iter().map(|(_, _, reach)| 2.0 * reach).fold(0.0, f64::max);
        self.distance(positions, axes) < longest.clamp(SURROUNDINGS.0, SURROUNDINGS.1)
    }
}

fn apart(axis: &Axis, a: f64, b: f64) -> f64 {
    let apart = (a - b).abs();
    if axis.range.wraps { (apart - apart.round()).abs() } else { apart }
}

pub enum Outcome<'a> {
    GoesOn,
    Failure(&'a Episode),
    Nothing,
}

pub struct Diver {
    axes: Vec<Axis>,
    passes: Vec<Pass>,
    has_failure: bool,
    starts: Vec<Vec<f64>>,
    /// The dead ends, and then the causes as they were when the latest dive began.
    hollows: Vec<Hollow>,
    dead_ends: usize,
    stalls: usize,
    dive: Option<Dive>,
}

impl Diver {
    pub fn new(space: &Space) -> Self {
        let (passes, starts, hollows) = Default::default();
        let axes = Axis::all(space).collect();
        Self {
            axes,
            passes,
            has_failure: false,
            starts,
            hollows,
            dead_ends: 0,
            stalls: 0,
            dive: None,
        }
    }

    pub fn is_diving(&self) -> bool {
        self.dive.is_some()
    }

    /// Takes in episodes that are not a dive's.
    pub fn watch(&mut self, episodes: &[Episode]) {
        for Episode { trial, rollout, .. } in episodes {
            self.has_failure |= rollout.failed();
            let is_kept = rollout.verdict == Verdict::Pass && self.passes.len() < MOST_PASSES;
            if let Some(margin) = rollout.margin.filter(|own| is_kept && own.is_finite()) {
                let positions = positions(&self.axes, &trial.scenario);
                self.passes.push(Pass {
                    scenario: trial.scenario.clone(),
                    positions,
                    seed: trial.seed,
                    margin,
                });
            }
        }
    }

    /// The margin at which episodes fail. The search has tried the edges of any failure that it
    /// met, so its lowest pass is near that. Before then, most margins fail at 0.
    pub fn threshold(&self) -> Option<f64> {
        let lowest = self.passes.iter().map(|pass| pass.margin).min_by(f64::total_cmp)?;
        if self.has_failure { Some(lowest) } else { (lowest >= 0.0).then_some(0.0) }
    }

    /// Begins a dive, if some pass is worth one.
    pub fn begin(&mut self, regions: &[Region]) {
        let axes = &self.axes;
        self.hollows.truncate(self.dead_ends);
        let hollows = regions.iter().map(|region| Hollow::of_region(region, axes));
        self.hollows.extend(hollows.filter(|hollow| !hollow.0.is_empty()));

        let margins = || self.passes.iter().map(|pass| pass.margin);
        let lowest = margins().fold(f64::INFINITY, f64::min);
        let mut ceilings = vec![margins().fold(f64::NEG_INFINITY, f64::max); self.passes.len()];
        for hollow in &self.hollows {
            // The margin is about the least of the hollows' own, so none lies above any one's slope.
            let mut outwards: Vec<usize> = (0..self.passes.len()).collect();
            outwards.sort_by_cached_key(|&own| {
                hollow.distance(&self.passes[own].positions, axes).to_bits()
            });
            let mut highest = f64::NEG_INFINITY;
            for own in outwards {
                highest = highest.max(self.passes[own].margin);
                ceilings[own] = ceilings[own].min(highest);
            }
        }
        let is_open = |positions: &[f64]| {
            let is_far = |start: &Vec<f64>| {
                axes.iter()
                    .zip(start)
                    .zip(positions)
                    .any(|((axis, &a), &b)| apart(axis, a, b) > APART)
            };
            self.starts.iter().all(is_far)
                && !self.hollows.iter().any(|hollow| hollow.surrounds(positions, axes))
        };
        let heights = self.passes.iter().zip(ceilings);
        let best = heights
            .map(|(pass, ceiling)| (pass, (pass.margin - lowest) / (ceiling - lowest)))
            .filter(|(pass, height)| *height < UNEXPLAINED && is_open(&pass.positions))
            .min_by(|a, b| a.1.total_cmp(&b.1));
        if let Some((start, _)) = best.filter(|_| !axes.is_empty()) {
            self.dive = Some(Dive::new(start.scenario.clone(), start.seed, axes));
            self.starts.push(start.positions.clone());
        }
    }

    /// No trials unless it is diving.
    pub fn ask(&mut self, space: &Space, rng: &mut Rng) -> Result<Vec<Trial>> {
        self.dive.as_mut().map_or(Ok(Vec::new()), |dive| dive.propose(&self.axes, space, rng))
    }

    /// Takes in the episodes that it asked for.
    pub fn tell<'a>(&mut self, episodes: &'a [Episode], space: &Space) -> Result<Outcome<'a>> {
        let Some(mut dive) = self.dive.take() else { return Ok(Outcome::Nothing) };
        let axes = &self.axes;
        let is_known =
            |positions: &[f64]| self.hollows.iter().any(|own| own.surrounds(positions, axes));
        let failures = episodes.iter().filter(|episode| episode.rollout.failed());
        let depth = |episode: &Episode| episode.rollout.margin.unwrap_or(f64::INFINITY);
        let new = failures.filter(|own| !is_known(&positions(axes, &own.trial.scenario)));
        if let Some(deepest) = new.min_by(|a, b| depth(a).total_cmp(&depth(b))) {
            return Ok(Outcome::Failure(deepest));
        }
        let goes_on = dive.learn(episodes, self.threshold(), axes, space)?;
        if is_known(&dive.positions) {
            return Ok(Outcome::Nothing);
        }
        if goes_on {
            self.dive = Some(dive);
            return Ok(Outcome::GoesOn);
        }
        let dead_end = self.dead_end(&dive.positions);
        // A dive may stall by bad luck, so only every second one that does closes its hollow.
        self.stalls += 1;
        if !dead_end.0.is_empty() && self.stalls.is_multiple_of(2) {
            self.hollows.insert(0, dead_end);
            self.dead_ends += 1;
        }
        Ok(Outcome::Nothing)
    }

    /// The hollow at a dive's bottom, on the numbers along which the margin rises from there.
    fn dead_end(&self, bottom: &[f64]) -> Hollow {
        let standardised = |values: Vec<f64>| -> Vec<f64> {
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let length = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt();
            values.iter().map(|value| (value - mean) / length).collect()
        };
        let margins = standardised(self.passes.iter().map(|pass| pass.margin).collect());
        let shapes_it = |&axis: &usize| {
            let distance =
                |pass: &Pass| apart(&self.axes[axis], pass.positions[axis], bottom[axis]);
            let distances = standardised(self.passes.iter().map(distance).collect());
            distances.iter().zip(&margins).map(|(a, b)| a * b).sum::<f64>() > SHAPING
        };
        Hollow(
            (0..self.axes.len()).filter(shapes_it).map(|axis| (axis, bottom[axis], 0.0)).collect(),
        )
    }
}
