//! A slanted edge, along which the fields of a cause trade against each other.

use super::axes::Axes;
use super::fitting::{Evidence, Witness};
use super::zone::{Extent, Limit, Zone};
use crate::Quantity;
use falter_core::text;
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

/// By how much a plane's score must exceed the box's.
const WORTH_A_PLANE: f64 = 2.5;
/// The share of a slanted cause that its box may leave out along each axis.
const TIP_SHARE: f64 = 0.04;

/// One axis of a plane.
#[derive(Clone, Serialize, Deserialize)]
struct Leg {
    axis: usize,
    /// The end of the axis at which the cause lies: 0 or 1.
    end: f64,
    /// How far from that end the cause reaches, with its other axes at their ends.
    length: f64,
}

/// Cuts a corner off the space.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plane {
    legs: Vec<Leg>,
    /// The cause's limits on its other axes.
    rest: Zone,
}

impl Plane {
    /// The plane that parts the failures around a box from the passes, if the box has two or more
    /// one-sided limits and the plane does so clearly better.
    pub fn fit(zone: &Zone, evidence: &Evidence) -> Option<Self> {
        let mut plane = Self { legs: Vec::new(), rest: Zone::default() };
        for limit in &zone.0 {
            match (limit.span(), limit.open_ends(evidence.axes)) {
                (Some([low, high]), [at_low, at_high]) if at_low != at_high => {
                    let length = (high - low).max(0.01);
                    plane.legs.push(Leg { axis: limit.axis, end: f64::from(at_high), length });
                }
                _ => plane.rest.add(limit.clone()),
            }
        }
        if plane.legs.len() < 2 {
            return None;
        }
        let reach = 2.0 * plane.legs.len() as f64;
        let near: Vec<&Witness> =
            evidence.within(&plane.rest).filter(|own| plane.depth(own.point) < reach).collect();
        let slopes = plane.logistic_slopes(&near)?;
        for (leg, slope) in plane.legs.iter_mut().zip(slopes) {
            leg.length /= slope;
        }
        // A leg far longer than its axis hardly tilts the plane.
        if plane.legs.iter().any(|leg| leg.length > 3.0) {
            return None;
        }
        let inside = near.iter().filter(|witness| plane.depth(witness.point) < 1.0);
        let score: f64 = inside.map(|witness| witness.weight).sum();
        (score > evidence.score(zone) + WORTH_A_PLANE).then_some(plane)
    }

    /// Fits P(failure) = σ(b − Σ wᵢ xᵢ) by Newton's method, where xᵢ is the distance along a leg as
    /// a share of its length, and gives each wᵢ / b. A weak prior keeps separable data finite.
    fn logistic_slopes(&self, witnesses: &[&Witness]) -> Option<Vec<f64>> {
        const PRIOR_PRECISION: f64 = 0.01;
        let size = self.legs.len() + 1;
        let row = |witness: &&Witness| {
            let along = self.legs.iter().map(|leg| -leg.share(witness.point));
            DVector::from_iterator(size, along.chain([1.0]))
        };
        let rows: Vec<DVector<f64>> = witnesses.iter().map(row).collect();
        let mut weights = DVector::zeros(size);
        for _ in 0..12 {
            let mut gradient = -PRIOR_PRECISION * &weights;
            let mut curvature = DMatrix::identity(size, size) * PRIOR_PRECISION;
            for (row, witness) in rows.iter().zip(witnesses) {
                let chance = 1.0 / (1.0 + libm::exp(-row.dot(&weights)));
                let trust = witness.weight.abs().min(1.0);
                gradient.axpy(trust * (f64::from(witness.failed()) - chance), row, 1.0);
                curvature.ger(trust * chance * (1.0 - chance), row, row, 1.0);
            }
            weights += curvature.cholesky()?.solve(&gradient);
        }
        let slopes = weights.iter().take(size - 1).map(|weight| weight / weights[size - 1]);
        weights.iter().all(|&weight| weight > 1e-3).then(|| slopes.collect())
    }

    /// 0 at the corner, and 1 on the plane.
    pub fn depth(&self, point: &[f64]) -> f64 {
        self.legs.iter().map(|leg| leg.share(point)).sum()
    }

    pub fn is_within(&self, depth: f64, point: &[f64], axes: &Axes) -> bool {
        self.depth(point) < depth && self.rest.contains(point, axes)
    }

    /// The box that reaches this share of the way along each leg.
    pub fn zone(&self, share: f64) -> Zone {
        let mut zone = self.rest.clone();
        for &Leg { axis, end, length } in &self.legs {
            let reach = (share * length).min(0.95);
            let span = if end == 0.0 { [0.0, reach] } else { [1.0 - reach, 1.0] };
            zone.add(Limit { axis, extent: Extent::Span(span) });
        }
        zone
    }

    /// The box around most of the corner. With k legs, a share (1 − t)ᵏ of the corner lies more than
    /// t of the way along one of them.
    pub fn usual_zone(&self) -> Zone {
        self.zone(1.0 - libm::pow(TIP_SHARE, 1.0 / self.legs.len() as f64))
    }

    /// The weights and the threshold of a [`crate::Slant`], with a first weight of ±1. `None` if
    /// an axis is logarithmic, as the edge is then no plane in the fields' own units.
    pub fn in_units(&self, axes: &Axes) -> Option<(Vec<(Quantity, f64)>, f64)> {
        let mut terms = Vec::new();
        for leg in &self.legs {
            let axis = &axes.list[leg.axis];
            let range = axis.range().filter(|range| !range.is_logarithmic())?;
            let reach = leg.length * (range.high - range.low);
            let (end, towards) = if leg.end == 0.0 { (range.low, -1.0) } else { (range.high, 1.0) };
            terms.push((axis.quantity, towards / reach, end));
        }
        let scale = terms[0].1.abs().recip();
        let to_two_digits =
            |value: f64, size: f64| text::rounded(value, 1 - size.log10().floor() as i32);
        let mut weights = Vec::new();
        let mut at_corner = 0.0;
        for (quantity, slope, end) in terms {
            let weight = to_two_digits(slope * scale, (slope * scale).abs());
            weights.push((quantity, weight));
            at_corner += weight * end;
        }
        Some((weights, to_two_digits(at_corner - scale, scale)))
    }
}

impl Leg {
    fn share(&self, point: &[f64]) -> f64 {
        (point[self.axis] - self.end).abs() / self.length
    }
}
