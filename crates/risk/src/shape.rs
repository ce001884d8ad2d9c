//! A distribution of scenarios that differs from the space's own in a few fields.

use crate::bell::Bell;
use crate::condition::Condition;
use crate::point::Point;
use falter_core::{Rng, Space};

/// No two of its conditions, nor a condition and its bell, share a slot.
#[derive(Clone, Default)]
pub struct Shape {
    pub conditions: Vec<Condition>,
    pub bell: Option<Bell>,
}

impl Shape {
    pub fn of_box(conditions: impl IntoIterator<Item = Condition>) -> Self {
        Self { conditions: conditions.into_iter().collect(), bell: None }
    }

    pub fn holds(&self, point: &Point) -> bool {
        self.conditions.iter().all(|condition| condition.holds(point))
    }

    /// Its density over that of the space's own distribution, both without the constraints.
    pub fn density(&self, point: &Point) -> f64 {
        if !self.holds(point) {
            return 0.0;
        }
        let probability: f64 = self.conditions.iter().map(Condition::probability).product();
        self.bell.as_ref().map_or(1.0, |bell| bell.density(point)) / probability.max(1e-100)
    }

    /// The point may break the space's constraints.
    pub fn draw(&self, space: &Space, rng: &mut Rng) -> Point {
        let mut point = Point::unconstrained(space, rng);
        for condition in &self.conditions {
            condition.impose(&mut point, rng);
        }
        if let Some(bell) = &self.bell {
            bell.impose(&mut point, rng);
        }
        point
    }
}
