//! A restriction of one number or field, whose probability is known exactly.

use crate::level::span;
use crate::point::{Axis, Point};
use falter_causes::{Bound, Quantity, Region, Test};
use falter_core::space::{Domain, Field};
use falter_core::{Rng, Space};
use statrs::function::factorial::ln_binomial;

/// No range of levels is shorter, so that its density stays finite.
const SHORTEST: f64 = 1e-12;

#[derive(Clone)]
pub enum Condition {
    Levels {
        axis: Axis,
        low: f64,
        high: f64,
    },
    /// `chances` has the probability of each option that is allowed, and 0 for the others.
    Options {
        slot: usize,
        chances: Vec<f64>,
    },
    Members(Members),
}

#[derive(Clone)]
pub struct Members {
    /// The slots that must be in, those that must be out, and the rest.
    has: Vec<usize>,
    lacks: Vec<usize>,
    free: Vec<usize>,
    /// For each size, the probability that a subset has that size and meets the condition.
    chances: Vec<f64>,
}

impl Condition {
    /// Those of a region's bounds that restrict fields. Features and observations cannot be set.
    pub fn all_of(region: &Region, space: &Space) -> Vec<Self> {
        let mut conditions = Vec::new();
        for field in space.fields() {
            let is_own = |bound: &&Bound| bound.quantity.field(space) == Some(field);
            let bounds: Vec<&Bound> = region.bounds.iter().filter(is_own).collect();
            match &field.domain {
                _ if bounds.is_empty() => {}
                Domain::Choice { weights, .. } => {
                    let is_allowed =
                        |option| bounds.iter().all(|own| own.test.accepts(option as f64));
                    conditions.push(Self::options(field.slots.start, weights, is_allowed));
                }
                Domain::Subset { .. } => {
                    conditions.push(Self::Members(Members::new(field, &bounds)))
                }
                _ => conditions.extend(bounds.iter().filter_map(|own| Self::levels_of(own, space))),
            }
        }
        conditions.retain(|condition| condition.probability() > 0.0);
        conditions
    }

    pub fn options(slot: usize, weights: &[f64], is_allowed: impl Fn(usize) -> bool) -> Self {
        let total: f64 = weights.iter().sum();
        let chance =
            |(option, weight): (usize, &f64)| f64::from(is_allowed(option)) * weight / total;
        Self::Options { slot, chances: weights.iter().enumerate().map(chance).collect() }
    }

    pub fn levels(axis: Axis, low: f64, high: f64) -> Self {
        let low = low.clamp(0.0, 1.0 - SHORTEST);
        Self::Levels { axis, low, high: high.clamp(low + 0.5 * SHORTEST, 1.0) }
    }

    fn levels_of(bound: &Bound, space: &Space) -> Option<Self> {
        let (Quantity::Number(slot), &Test::Within { low, high, .. }) =
            (bound.quantity, &bound.test)
        else {
            return None;
        };
        let axis = Axis::all(space).find(|axis| axis.slot == slot)?;
        let from = span(&axis.range, low).0;
        let to = span(&axis.range, high).1 + f64::from(low > high);
        if !axis.range.wraps {
            return Some(Self::levels(axis, from, to));
        }
        let reach = 0.5 * (to - from);
        Some(Self::levels(axis.centred_on(from + reach), 0.5 - reach, 0.5 + reach))
    }

    pub fn axis(&self) -> Option<&Axis> {
        match self {
            Self::Levels { axis, .. } => Some(axis),
            _ => None,
        }
    }

    pub fn probability(&self) -> f64 {
        match self {
            Self::Levels { low, high, .. } => high - low,
            Self::Options { chances, .. } | Self::Members(Members { chances, .. }) => {
                chances.iter().sum()
            }
        }
    }

    pub fn holds(&self, point: &Point) -> bool {
        match self {
            Self::Levels { axis, low, high } => (*low..=*high).contains(&axis.level(point)),
            Self::Options { slot, chances } => chances[point.scenario.0[*slot] as usize] > 0.0,
            Self::Members(members) => members.hold(&point.scenario.0),
        }
    }

    /// Draws its part of the point again, from the space's distribution given the condition.
    pub fn impose(&self, point: &mut Point, rng: &mut Rng) {
        match self {
            Self::Levels { axis, low, high } => axis.set(point, rng.between(*low, *high)),
            Self::Options { slot, chances } => {
                point.scenario.0[*slot] =
                    rng.weighted(&Rng::totals(chances.iter().copied())) as f64;
            }
            Self::Members(members) => members.impose(&mut point.scenario.0, rng),
        }
    }

    /// A range grows at each end by this share of its length, but by no more than `most` levels.
    pub fn widened(&self, share: f64, most: f64) -> Self {
        let Self::Levels { axis, low, high } = self else { return self.clone() };
        let growth = (share * (high - low)).min(most);
        Self::levels(axis.clone(), low - growth, high + growth)
    }

    /// A range shrinks to this share of its length, around the point.
    pub fn narrowed(&self, share: f64, point: &Point) -> Self {
        let Self::Levels { axis, low, high } = self else { return self.clone() };
        let reach = 0.5 * share * (high - low);
        Self::levels(axis.clone(), axis.level(point) - reach, axis.level(point) + reach)
    }

    /// The condition on the same field that just holds these points, if there is one.
    pub fn around(&self, points: &[&Point], space: &Space) -> Option<Self> {
        match self {
            Self::Levels { axis, .. } => {
                let levels = || points.iter().map(|point| axis.level(point));
                let tight = Self::levels(
                    axis.clone(),
                    levels().fold(1.0, f64::min),
                    levels().fold(0.0, f64::max),
                );
                // The ends of n uniform draws fall short by about 1/n of their range.
                Some(tight.widened(3.0 / points.len() as f64, 1.0))
            }
            Self::Options { slot, .. } => {
                let Domain::Choice { weights, .. } = &Quantity::Choice(*slot).field(space)?.domain
                else {
                    return None;
                };
                let is_seen =
                    |option| points.iter().any(|own| own.scenario.0[*slot] == option as f64);
                Some(Self::options(*slot, weights, is_seen)).filter(|own| own.probability() > 0.0)
            }
            Self::Members(_) => points.iter().all(|point| self.holds(point)).then(|| self.clone()),
        }
    }
}

impl Members {
    fn new(field: &Field, bounds: &[&Bound]) -> Self {
        let allows = |quantity: Quantity, value: f64| {
            bounds.iter().all(|bound| bound.quantity != quantity || bound.test.accepts(value))
        };
        let slots_where = |can_be_in: bool, can_be_out: bool| -> Vec<usize> {
            let fits = |&slot: &usize| {
                allows(Quantity::Member(slot), 1.0) == can_be_in
                    && allows(Quantity::Member(slot), 0.0) == can_be_out
            };
            field.slots.clone().filter(fits).collect()
        };
        let has = slots_where(true, false);
        let lacks = slots_where(false, true);
        let free = slots_where(true, true);
        let count = field.slots.len();
        let chance = |size: usize| match &field.domain {
            Domain::Subset { sizes, .. }
                if sizes.contains(size as f64)
                    && allows(Quantity::Size(field.slots.start), size as f64)
                    && (has.len()..=has.len() + free.len()).contains(&size) =>
            {
                let (least, greatest) = span(sizes, size as f64);
                let fitting = ln_binomial(free.len() as u64, (size - has.len()) as u64);
                (greatest - least) * libm::exp(fitting - ln_binomial(count as u64, size as u64))
            }
            _ => 0.0,
        };
        let chances = (0..=count).map(chance).collect();
        Self { has, lacks, free, chances }
    }

    fn hold(&self, slots: &[f64]) -> bool {
        let count = |own: &[usize]| own.iter().filter(|&&slot| slots[slot] == 1.0).count();
        count(&self.has) == self.has.len()
            && count(&self.lacks) == 0
            && self.chances[self.has.len() + count(&self.free)] > 0.0
    }

    fn impose(&self, slots: &mut [f64], rng: &mut Rng) {
        let size = rng.weighted(&Rng::totals(self.chances.iter().copied()));
        for &slot in self.lacks.iter().chain(&self.free) {
            slots[slot] = 0.0;
        }
        let mut free = self.free.clone();
        for &slot in rng.choose(&mut free, size - self.has.len()).iter().chain(&self.has) {
            slots[slot] = 1.0;
        }
    }
}
