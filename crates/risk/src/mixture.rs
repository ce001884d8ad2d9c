//! Several shapes as one distribution, within the space's constraints.

use crate::point::Point;
use crate::shape::Shape;
use falter_core::{Result, Rng, Space};

/// Measuring an acceptance stops after this many draws for each one that it wanted to accept.
const PATIENCE: usize = 50;

#[derive(Default)]
pub struct Mixture {
    shapes: Vec<Shape>,
    /// They add up to 1.
    shares: Vec<f64>,
}

/// Points that meet the constraints, and the share of all draws that did.
pub struct Accepted {
    pub points: Vec<Point>,
    pub share: f64,
}

impl Mixture {
    pub fn new(shapes: Vec<Shape>, shares: &[f64]) -> Self {
        let total: f64 = shares.iter().sum();
        Self { shapes, shares: shares.iter().map(|share| share / total).collect() }
    }

    /// The space's own distribution.
    pub fn plain() -> Self {
        Self::new(vec![Shape::default()], &[1.0])
    }

    /// Its density over that of the space's own distribution, both without the constraints.
    pub fn density(&self, point: &Point) -> f64 {
        self.shapes
            .iter()
            .zip(&self.shares)
            .map(|(shape, share)| share * shape.density(point))
            .sum()
    }

    /// Up to `kept` points. Under constraints it goes on until `measured` have been accepted.
    pub fn draw(
        &self,
        kept: usize,
        measured: usize,
        space: &Space,
        rng: &mut Rng,
    ) -> Result<Accepted> {
        let wanted = if space.has_constraints() { measured.max(kept) } else { kept };
        let totals = Rng::totals(self.shares.iter().copied());
        let mut points = Vec::new();
        let mut accepted = 0;
        let mut draws = 0;
        while accepted < wanted && draws < PATIENCE * wanted {
            let point = self.shapes[rng.weighted(&totals)].draw(space, rng);
            draws += 1;
            if space.allows(&point.scenario)? {
                accepted += 1;
                points.extend((accepted <= kept).then_some(point));
            }
        }
        Ok(Accepted {
            points,
            share: if draws == 0 { 1.0 } else { accepted as f64 / draws as f64 },
        })
    }
}

/// The shares of some distributions under which these failures would have had the least variance.
///
/// Each failure has its weight, and its density under each distribution. The shares add up to what
/// `usual` does, and the rest of the episodes are plain draws.
pub fn best_shares(usual: &[f64], failures: &[(f64, Vec<f64>)]) -> Vec<f64> {
    const STEPS: usize = 25;
    let total: f64 = usual.iter().sum();
    let mut shares = usual.to_vec();
    for _ in 0..STEPS {
        // The second moment is Σ weight / density. At its least, its slopes by all shares are equal.
        let mut slopes = vec![0.0; shares.len()];
        for (weight, densities) in failures {
            let parts = shares.iter().zip(densities).map(|(share, density)| share * density);
            let density = 1.0 - total + parts.sum::<f64>();
            for (slope, own) in slopes.iter_mut().zip(densities) {
                *slope += weight * own / (density * density);
            }
        }
        let moved: Vec<f64> =
            shares.iter().zip(slopes).map(|(own, slope)| own * slope.sqrt()).collect();
        let sum: f64 = moved.iter().sum();
        if !sum.is_normal() {
            break;
        }
        shares = moved.iter().map(|share| share * total / sum).collect();
    }
    shares
}
