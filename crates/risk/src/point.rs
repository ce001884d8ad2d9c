//! A scenario together with the level of each of its numbers.

use crate::level::{score_of_level, span, value_at};
use falter_core::space::{Distribution, Range};
use falter_core::{Rng, Scenario, Space};

#[derive(Clone)]
pub struct Point {
    pub scenario: Scenario,
    /// One for each slot. Only those of numbers mean anything.
    levels: Vec<f64>,
}

/// One number of a scenario, as a level.
#[derive(Clone)]
pub struct Axis {
    pub slot: usize,
    pub range: Range,
    /// An angle's levels are turned by this much, so that a region across its ends is in one piece.
    turn: f64,
}

impl Axis {
    /// The numbers of a space that can vary.
    pub fn all(space: &Space) -> impl Iterator<Item = Self> {
        let numbers =
            space.fields().iter().flat_map(|own| own.slots.clone().zip(own.domain.ranges()));
        numbers.filter(|(_, range)| range.low < range.high).map(|(slot, range)| Self {
            slot,
            range: range.clone(),
            turn: 0.0,
        })
    }

    /// If it is an angle, turns it so that this level comes to the middle.
    pub fn centred_on(self, level: f64) -> Self {
        Self { turn: if self.range.wraps { 0.5 - level } else { 0.0 }, ..self }
    }

    /// Whether some of its range is far less likely than the rest.
    pub fn has_tails(&self) -> bool {
        !matches!(self.range.distribution, Distribution::Uniform | Distribution::LogUniform)
    }

    fn turned(&self, level: f64) -> f64 {
        if self.turn == 0.0 { level } else { (level + self.turn).rem_euclid(1.0) }
    }

    pub fn level(&self, point: &Point) -> f64 {
        self.turned(point.levels[self.slot])
    }

    pub fn score(&self, point: &Point) -> f64 {
        score_of_level(self.level(point))
    }

    pub fn set(&self, point: &mut Point, level: f64) {
        let level = if self.turn == 0.0 { level } else { (level - self.turn).rem_euclid(1.0) };
        point.levels[self.slot] = level;
        point.scenario.0[self.slot] = value_at(&self.range, level);
    }
}

impl Point {
    /// Each field from its own distribution, whatever the constraints say.
    pub fn unconstrained(space: &Space, rng: &mut Rng) -> Self {
        let mut scenario = Scenario(vec![0.0; space.slots()]);
        for field in space.fields() {
            field.domain.sample(&mut scenario.0[field.slots.clone()], rng);
        }
        Self::of(scenario, space, rng)
    }

    /// A value that spans many levels gets one of them at random.
    pub fn of(scenario: Scenario, space: &Space, rng: &mut Rng) -> Self {
        Self::placed(scenario, space, |least, greatest| rng.between(least, greatest))
    }

    pub fn at_middle_levels(scenario: Scenario, space: &Space) -> Self {
        Self::placed(scenario, space, |least, greatest| 0.5 * (least + greatest))
    }

    fn placed(scenario: Scenario, space: &Space, mut choose: impl FnMut(f64, f64) -> f64) -> Self {
        let mut levels = vec![0.5; space.slots()];
        for field in space.fields() {
            for (slot, range) in field.slots.clone().zip(field.domain.ranges()) {
                let (least, greatest) = span(range, scenario.0[slot]);
                levels[slot] = choose(least, greatest);
            }
        }
        Self { scenario, levels }
    }
}
