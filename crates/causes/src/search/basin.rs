//! Hollows of the margin that are already known, so that others can show through them.
//!
//! An episode's margin is roughly the least of several, one for each way to fail. A known basin
//! therefore puts a ceiling on the margin, which rises with the distance from its centre. An
//! episode at that ceiling tells nothing new. One well below it is on the slope of another basin.
//! The ceiling is the highest margin seen at that distance or nearer, so it assumes nothing about
//! the margin's unit or shape.

use super::axes::Axes;
use super::memory::Memory;
use falter_core::Rng;
use serde::{Deserialize, Serialize};

/// A fit reads this many of the nearest samples, and as many of the others.
const FITTED: usize = 120;
/// The ceiling's blur is judged from this many of the nearest samples.
const NEAREST: usize = 30;
/// How many random changes a fit tries for each axis.
const STEPS_PER_AXIS: usize = 25;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Norm {
    Sum,
    Euclidean,
    Greatest,
}

#[derive(Clone, Serialize, Deserialize)]
struct Term {
    axis: usize,
    centre: f64,
    weight: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Basin {
    pub channel: usize,
    terms: Vec<Term>,
    norm: Norm,
    /// The id of the candidate cause at its bottom. `None` where no failure was found there.
    pub cause: Option<u32>,
    /// The id of its lowest sample.
    pub bottom: u64,
    /// How many descents have ended in it.
    pub descents: u32,
    /// How many episodes had been told at its last fit.
    fitted_at: u64,
}

impl Basin {
    pub fn new(channel: usize, active: &[usize], centre: &[f64], bottom: u64) -> Self {
        let term = |&axis: &usize| Term { axis, centre: centre[axis], weight: 1.0 };
        let terms = active.iter().map(term).collect();
        Self {
            channel,
            terms,
            norm: Norm::Euclidean,
            cause: None,
            bottom,
            descents: 1,
            fitted_at: 0,
        }
    }

    pub fn axes(&self) -> Vec<usize> {
        self.terms.iter().map(|term| term.axis).collect()
    }

    pub fn distance(&self, point: &[f64], axes: &Axes) -> f64 {
        let parts = self.terms.iter().map(|term| {
            term.weight * axes.list[term.axis].offset(term.centre, point[term.axis]).abs()
        });
        match self.norm {
            Norm::Sum => parts.sum(),
            Norm::Euclidean => parts.map(|part| part * part).sum::<f64>().sqrt(),
            Norm::Greatest => parts.fold(0.0, f64::max),
        }
    }

    /// The samples' distances and margins, the nearest first.
    fn profile(&self, data: &[(&[f64], f64)], axes: &Axes) -> Vec<(f64, f64)> {
        let mut profile: Vec<(f64, f64)> =
            data.iter().map(|&(point, margin)| (self.distance(point, axes), margin)).collect();
        profile.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)));
        profile
    }

    /// Moves the centre, the weights and the norm so that as many samples as possible lie right
    /// at the ceiling. It does so only when the memory has grown enough since the last time.
    pub fn refit(&mut self, memory: &Memory, axes: &Axes, rng: &mut Rng) {
        if self.terms.is_empty() || memory.told < self.fitted_at + 12 + self.fitted_at / 12 {
            return;
        }
        self.fitted_at = memory.told;
        let mut data = margins(memory, self.channel);
        data.sort_by_cached_key(|(point, _)| self.distance(point, axes).to_bits());
        if data.len() > 2 * FITTED {
            rng.choose(&mut data[FITTED..], FITTED);
            data.truncate(2 * FITTED);
        }
        // The square root lets samples of other basins lie far below at little cost.
        let looseness =
            |basin: &Self| -> f64 { depths(&basin.profile(&data, axes)).map(f64::sqrt).sum() };
        let mut least = looseness(self);
        for _ in 0..STEPS_PER_AXIS * self.terms.len().min(4) {
            let other = self.varied(axes, rng);
            let loose = looseness(&other);
            if loose < least {
                least = loose;
                *self = other;
            }
        }
    }

    fn varied(&self, axes: &Axes, rng: &mut Rng) -> Self {
        let mut other = self.clone();
        let term = &mut other.terms[rng.below(self.terms.len())];
        let axis = &axes.list[term.axis];
        let step = rng.normal() * libm::pow(10.0, rng.between(-2.3, -0.8));
        if rng.chance(0.1) {
            other.norm = *rng.pick(&[Norm::Sum, Norm::Euclidean, Norm::Greatest]);
        } else if axis.range().is_none() || rng.chance(0.3) {
            term.weight = (term.weight * libm::exp(4.0 * step)).clamp(0.05, 20.0);
        } else if axis.wraps() {
            term.centre += step;
        } else {
            term.centre = (term.centre + step).clamp(0.0, 1.0);
        }
        other
    }
}

fn margins(memory: &Memory, channel: usize) -> Vec<(&[f64], f64)> {
    let samples = memory.samples.iter();
    samples.filter_map(|sample| Some((&sample.point[..], sample.margin(channel)?))).collect()
}

/// How far each margin of a profile lies below the highest one so far.
fn depths(profile: &[(f64, f64)]) -> impl Iterator<Item = f64> {
    profile.iter().scan(f64::NEG_INFINITY, |highest, &(_, margin)| {
        *highest = highest.max(margin);
        Some(*highest - margin)
    })
}

struct Ceiling {
    basin: Basin,
    /// The distances at which the highest margin rises, each with that margin.
    steps: Vec<(f64, f64)>,
    /// How far below the ceiling the basin's own samples commonly lie.
    blur: f64,
}

impl Ceiling {
    fn new(basin: &Basin, data: &[(&[f64], f64)], axes: &Axes) -> Option<Self> {
        let profile = basin.profile(data, axes);
        let mut steps = vec![*profile.first()?];
        for &step in &profile {
            if step.1 > steps[steps.len() - 1].1 {
                steps.push(step);
            }
        }
        let mut nearest: Vec<f64> = depths(&profile).take(NEAREST).collect();
        nearest.sort_by(f64::total_cmp);
        let rise = steps[steps.len() - 1].1 - steps[0].1;
        let usual = nearest[7 * nearest.len() / 10];
        let blur = (1.5 * usual + 0.02 * rise).min(0.3 * rise);
        Some(Self { basin: basin.clone(), steps, blur })
    }

    /// Below this, a margin at the point is not this basin's.
    fn at(&self, point: &[f64], axes: &Axes) -> f64 {
        let distance = self.basin.distance(point, axes);
        let next = self.steps.partition_point(|step| step.0 <= distance);
        let before = self.steps[next.saturating_sub(1)];
        let height = match self.steps.get(next) {
            Some(after) if next > 0 => {
                before.1 + (after.1 - before.1) * (distance - before.0) / (after.0 - before.0)
            }
            _ => before.1,
        };
        height - self.blur
    }
}

/// The ceilings that the known basins put on one channel's margin.
pub struct Ceilings(Vec<Ceiling>);

impl Ceilings {
    pub fn new<'a>(
        basins: impl Iterator<Item = &'a Basin>,
        channel: usize,
        memory: &Memory,
        axes: &Axes,
    ) -> Self {
        let data = margins(memory, channel);
        let own = basins.filter(|basin| basin.channel == channel && !basin.terms.is_empty());
        Self(own.filter_map(|basin| Ceiling::new(basin, &data, axes)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A margin below this at the point belongs to no known basin.
    pub fn at(&self, point: &[f64], axes: &Axes) -> f64 {
        self.0.iter().map(|ceiling| ceiling.at(point, axes)).fold(f64::INFINITY, f64::min)
    }
}
