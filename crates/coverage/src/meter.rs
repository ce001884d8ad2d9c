//! Coverage by episode, for many episodes side by side.

use crate::Criterion::{Deficit, Dsa, Lsa};
use crate::firing::Firing;
use crate::tracker::{Scratch, surprises};
use crate::{Plan, Tracker, bits, pack, usage};
use falter_core::ActionSpace;
use falter_nn::{Matrix, vectorised};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// An episode is also scored after each of these steps, so that two can be compared at one length.
pub const MARKS: [u64; 17] = [1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135, 200, 300, 450, 675, 1000];
/// The mark that ends an episode's first few steps.
pub const EARLY: usize = 3;

/// The class that LSA and DSA give an action. Of real actions, each of the first three numbers
/// counts as above or below the middle of its range.
pub fn action_class(space: &ActionSpace, action: &[f32]) -> u32 {
    match space {
        ActionSpace::Box { low, high } => (0..low.len().min(3))
            .map(|i| u32::from(action[i] > 0.5 * low[i] + 0.5 * high[i]) << i)
            .sum(),
        _ => action
            .iter()
            .fold(0, |class: u32, &part| class.wrapping_mul(257).wrapping_add(part as u32)),
    }
}

/// What one episode exercised.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub tracker: Tracker,
    /// Rows of [`Plan::episode_names`]: for the whole episode, and then for each mark reached.
    #[serde(with = "crate::raw")]
    pub values: Vec<f32>,
    /// While a reference is gathered, each neuron's share of active steps, for the same windows.
    pub(crate) shares: Vec<Vec<f32>>,
}

/// An episode in progress.
pub struct Trail {
    reading: Reading,
    /// The steps in which each neuron was active, for the deficit.
    counts: Vec<u32>,
    marks_reached: usize,
}

pub struct Meter {
    plan: Arc<Plan>,
    /// How many values an episode has.
    width: usize,
    /// Usage that no reading has carried off yet. One sum for all lanes stays in the cache.
    usage: usage::Pool,
    scratch: Scratch,
    firing: Firing,
}

impl Trail {
    #[inline(always)]
    fn score_any_mark(&mut self, plan: &Plan, width: usize) {
        if MARKS.get(self.marks_reached) == Some(&self.reading.tracker.steps) {
            self.marks_reached += 1;
            self.score(plan, self.marks_reached, width);
        }
    }

    /// Scores the steps so far: as the whole episode for window 0, and else as a mark.
    #[inline(always)]
    fn score(&mut self, plan: &Plan, window: usize, width: usize) {
        let Reading { tracker, values, shares } = &mut self.reading;
        values.resize(values.len().max((window + 1) * width), 0.0);
        let (basics, cells) =
            values[window * width..][..width].split_at_mut(2 + 2 * plan.layers.len());
        tracker.for_each_basic(plan, |place, value| basics[place] = value as f32);
        if cells.is_empty() {
            return;
        }
        let steps = tracker.steps.max(1) as f32;
        let own: Vec<f32> = self.counts.iter().map(|&count| count as f32 / steps).collect();
        for (cell, criterion) in cells.iter_mut().zip(plan.measured()) {
            *cell = match (criterion, &plan.reference) {
                (Deficit, Some(reference)) => reference.deficits[window].deficit(&own),
                _ => tracker.value(plan, criterion) as f32,
            };
        }
        if !own.is_empty() && plan.reference.is_none() {
            shares.resize(shares.len().max(window + 1), Vec::new());
            shares[window] = own;
        }
    }
}

impl Meter {
    pub fn new(plan: Arc<Plan>) -> Self {
        let (width, usage) = (plan.episode_width(), usage::Pool::default());
        Self { plan, width, usage, scratch: Scratch::default(), firing: Firing::default() }
    }

    pub fn begin(&self) -> Trail {
        let plan = &*self.plan;
        let tracker =
            if plan.pools_usage() { Tracker::without_usage(plan) } else { Tracker::new(plan) };
        Trail {
            reading: Reading {
                tracker,
                values: Vec::with_capacity(9 * self.width),
                shares: Vec::new(),
            },
            counts: vec![0; if plan.wants(&[Deficit]) { plan.neurons() } else { 0 }],
            marks_reached: 0,
        }
    }

    /// Takes in one step of each trail. A layer has a row for each, and `class` is given its number.
    pub fn observe(
        &mut self,
        layers: &[&Matrix],
        trails: &mut [Trail],
        class: impl Fn(usize) -> u32,
    ) {
        if self.plan.is_basic() && self.observe_by_layer(layers, trails) {
            return;
        }
        let plan = &*self.plan;
        let classes: Vec<u32> = match plan.wants(&[Lsa, Dsa]) {
            true => (0..trails.len()).map(class).collect(),
            false => vec![0; trails.len()],
        };
        let surprises = surprises(plan, &classes, |layer, row| layers[layer].row(row));
        let (pools_usage, has_counts) = (plan.pools_usage(), plan.wants(&[Deficit]));
        let mut row = vec![&[][..]; layers.len()];
        vectorised(
            #[inline(always)]
            || {
                for (lane, trail) in trails.iter_mut().enumerate() {
                    for (outputs, layer) in row.iter_mut().zip(layers) {
                        *outputs = layer.row(lane);
                    }
                    let (tracker, about) =
                        (&mut trail.reading.tracker, (classes[lane], surprises[lane]));
                    if !tracker.observe(plan, &row, about, &mut self.scratch) {
                        continue;
                    }
                    if pools_usage {
                        self.usage.add(plan, &row, self.scratch.largest);
                    }
                    for layer in plan.layers.iter().filter(|_| has_counts) {
                        let (counts, active) = (
                            &mut trail.counts[layer.neurons.clone()],
                            &self.scratch.active[layer.words.clone()],
                        );
                        bits::members(active).for_each(|neuron| counts[neuron] += 1);
                    }
                    trail.score_any_mark(plan, self.width);
                }
            },
        );
    }

    /// The same for a basic plan, a layer at a time. It declines a step with a non-finite output.
    fn observe_by_layer(&mut self, layers: &[&Matrix], trails: &mut [Trail]) -> bool {
        let Self { plan, width, usage, firing, .. } = self;
        let largest = firing.find(plan, layers);
        if !largest.is_finite() {
            return false;
        }
        vectorised(
            #[inline(always)]
            || {
                if plan.pools_usage() {
                    usage.add_all(plan, layers, largest, &firing.units);
                }
                for (trail, active) in trails.iter_mut().zip(firing.active.chunks(plan.words())) {
                    trail.reading.tracker.add_step(plan, active);
                    trail.score_any_mark(plan, *width);
                }
            },
        );
        true
    }

    /// The last trail that a meter has in progress must say so, since it carries the pooled usage.
    pub fn finish(&mut self, mut trail: Trail, is_last: bool) -> Reading {
        self.complete(&mut trail, is_last);
        trail.reading
    }

    /// The same, packed. The trail is then ready for another episode.
    pub fn finish_packed(&mut self, trail: &mut Trail, is_last: bool) -> Vec<u8> {
        self.complete(trail, is_last);
        let packed = pack(&trail.reading);
        if self.plan.is_basic() {
            trail.reading.tracker.clear_basics();
            trail.reading.values.clear();
            trail.marks_reached = 0;
        } else {
            *trail = self.begin();
        }
        packed
    }

    fn complete(&mut self, trail: &mut Trail, is_last: bool) {
        vectorised(
            #[inline(always)]
            || trail.score(&self.plan, 0, self.width),
        );
        if is_last && self.plan.pools_usage() {
            trail.reading.tracker.usage = self.usage.take();
        }
    }
}
