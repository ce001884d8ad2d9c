//! Finds the likeliest failure of each region, where fields have tails.
//!
//! A search goes far out into a tail, where failures are easy to find and hardly ever happen. The
//! risk lies around the failure whose normal scores are nearest to 0. This is Hasofer, Lind,
//! Rackwitz and Fiessler's iteration for it: go to the nearest point of the plane on which the
//! margin's slope says that failures begin, and measure the slope again.

use crate::bell::scores;
use crate::level::level_of_score;
use crate::point::{Axis, Point};
use falter_core::{Episode, Purpose, Result, Space, Trial};
use nalgebra::DVector;

/// The step, in scores, that measures a slope.
const STEP: f64 = 0.1;
/// It has arrived once a move is shorter than this, in scores.
const ARRIVED: f64 = 0.3;
const MOST_MOVES: usize = 4;
const MOST_STARTS: usize = 12;
/// Scores beyond this are too near to the level 1 for a step to be measured.
const FARTHEST: f64 = 6.0;
/// A failure at this share of the way to a known plane, or beyond, is of that plane's region.
const ACCOUNTED_FOR: f64 = 0.93;
/// How many of the search's failures it may start from.
const KEPT: usize = 1500;

struct Walk {
    point: Point,
    seed: u64,
    scores: DVector<f64>,
    /// The axis that each trial in flight steps along, after the first, and the length of the step.
    steps: Vec<(usize, f64)>,
    moves: usize,
}

pub struct Likeliest {
    pub axes: Vec<Axis>,
    /// The scores of each region's likeliest failure.
    pub found: Vec<DVector<f64>>,
    failures: Vec<Walk>,
    starts: usize,
    walk: Option<Walk>,
}

impl Likeliest {
    pub fn new(space: &Space) -> Self {
        let axes = Axis::all(space).collect();
        Self { axes, found: Vec::new(), failures: Vec::new(), starts: 0, walk: None }
    }

    pub fn is_walking(&self) -> bool {
        self.walk.is_some()
    }

    /// Takes in episodes that are not its own.
    pub fn watch(&mut self, episodes: &[Episode], space: &Space) {
        let room =
            if self.axes.iter().any(Axis::has_tails) { KEPT - self.failures.len() } else { 0 };
        for Episode { trial, .. } in episodes.iter().filter(|own| own.rollout.failed()).take(room) {
            let point = Point::at_middle_levels(trial.scenario.clone(), space);
            let scores = scores(&self.axes, &point);
            self.failures.push(Walk {
                point,
                seed: trial.seed,
                scores,
                steps: Vec::new(),
                moves: 0,
            });
        }
    }

    /// How far these scores reach towards the nearest known plane, where 1 is on it.
    fn reach(&self, scores: &DVector<f64>) -> f64 {
        self.found.iter().map(|own| scores.dot(own) / own.norm_squared()).fold(0.0, f64::max)
    }

    /// Begins from the least remote of the failures that no known plane accounts for.
    fn begin(&mut self) -> Option<Walk> {
        let open = self.failures.iter().enumerate();
        let open = open.filter(|(_, own)| self.reach(&own.scores) < ACCOUNTED_FOR);
        let (place, _) = open.min_by(|a, b| a.1.scores.norm().total_cmp(&b.1.scores.norm()))?;
        let walk = self.failures.swap_remove(place);
        // Its close variations would lead to the same place.
        self.failures
            .retain(|other| (&other.scores - &walk.scores).norm() > 0.4 * walk.scores.norm());
        self.starts += 1;
        (self.starts <= MOST_STARTS).then_some(walk)
    }

    /// A point, and a step from it along each axis. No trials once it has finished.
    pub fn ask(&mut self, space: &Space) -> Result<Vec<Trial>> {
        while let Some(mut walk) = self.walk.take().or_else(|| self.begin()) {
            walk.scores.apply(|score| *score = score.clamp(-FARTHEST, FARTHEST));
            for (axis, &score) in self.axes.iter().zip(&walk.scores) {
                axis.set(&mut walk.point, level_of_score(score));
            }
            if !space.allows(&walk.point.scenario)? {
                continue;
            }
            let mut scenarios = vec![walk.point.scenario.clone()];
            walk.steps.clear();
            for (place, axis) in self.axes.iter().enumerate() {
                let step = -STEP * walk.scores[place].signum();
                let mut point = walk.point.clone();
                axis.set(&mut point, level_of_score(walk.scores[place] + step));
                if space.allows(&point.scenario)? {
                    scenarios.push(point.scenario);
                    walk.steps.push((place, step));
                }
            }
            let seed = walk.seed;
            self.walk = Some(walk);
            return Ok(scenarios
                .into_iter()
                .map(|own| Trial::new(own, seed, Purpose::Search))
                .collect());
        }
        Ok(Vec::new())
    }

    /// Takes in the episodes that it asked for. They fail at the margin `threshold`.
    pub fn tell(&mut self, episodes: &[Episode], threshold: Option<f64>) {
        let Some(mut walk) = self.walk.take() else { return };
        let margin = episodes.first().and_then(|episode| episode.rollout.margin);
        let (Some(margin), Some(threshold)) = (margin, threshold) else { return };
        let mut slope = DVector::zeros(self.axes.len());
        for (episode, &(axis, step)) in episodes[1..].iter().zip(&walk.steps) {
            slope[axis] = episode.rollout.margin.map_or(0.0, |own| (own - margin) / step);
        }
        let nearest =
            &slope * ((slope.dot(&walk.scores) - margin + threshold) / slope.norm_squared());
        let is_known = self.found.iter().any(|own| (own - &nearest).norm() < 3.0 * ARRIVED);
        if is_known || !(ARRIVED..2.0 * FARTHEST).contains(&nearest.norm()) {
            return;
        }
        if (&nearest - &walk.scores).norm() < ARRIVED {
            self.found.push(nearest);
        } else if walk.moves < MOST_MOVES {
            walk.scores = nearest;
            walk.moves += 1;
            self.walk = Some(walk);
        }
    }
}
