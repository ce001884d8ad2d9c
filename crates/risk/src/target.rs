//! One failing region, and the shapes that cover it.

use crate::bell::{Bell, scores};
use crate::condition::Condition;
use crate::point::{Axis, Point};
use crate::shape::Shape;
use falter_causes::Region;
use falter_core::{Scenario, Space};
use nalgebra::DVector;
use std::collections::VecDeque;

/// How many of its latest failures of each sort a target keeps.
const KEPT: usize = 400;
/// With this many weighted failures, those of the search no longer shape its bells.
const ENOUGH_DRAWN: usize = 12;
/// Fewer failures than this give no bell, and start no target.
const FEWEST: usize = 5;
/// A number matters once its failures' scores diverge from the space's by this many nats in all.
const TELLING_DIVERGENCE: f64 = 7.0;
/// Failures that no cause covers are of one region if their scores' cosine is over this.
const ALIKE: f64 = 0.4;
/// A failure this near to a cause's box, as a share of its length and in levels, is the cause's.
const FRINGE: (f64, f64) = (0.6, 0.05);
/// A likeliest failure's bell usually gets the episodes of this many other targets.
const ANCHOR_SHARE: f64 = 2.0;

pub struct Target {
    /// `None` for a region that the search did not name.
    pub region: Option<Region>,
    conditions: Vec<Condition>,
    fringe: Shape,
    /// A bell around the region's likeliest failure. Nothing that is learned later moves it.
    anchor: Option<Bell>,
    /// Failures that a search chose.
    found: VecDeque<Point>,
    /// Failures that were drawn, each with its weight.
    drawn: VecDeque<(Point, f64)>,
}

impl Target {
    pub fn of_cause(region: Region, space: &Space) -> Self {
        let conditions = Condition::all_of(&region, space);
        let fringe = Shape::of_box(conditions.iter().map(|own| own.widened(FRINGE.0, FRINGE.1)));
        let (found, drawn) = Default::default();
        Self { region: Some(region), conditions, fringe, anchor: None, found, drawn }
    }

    pub fn of_anchor(anchor: Bell) -> Self {
        let (conditions, fringe, found, drawn) = Default::default();
        Self { region: None, conditions, fringe, anchor: Some(anchor), found, drawn }
    }

    /// A target for the largest group of like failures among these, if it is large enough.
    pub fn of_strays(strays: &[&Point], space: &Space) -> Option<Self> {
        let axes: Vec<Axis> = Axis::all(space).collect();
        let directions: Vec<DVector<f64>> =
            strays.iter().map(|point| scores(&axes, point).normalize()).collect();
        let group_of = |founder: &DVector<f64>| -> VecDeque<Point> {
            let alike = strays.iter().zip(&directions).filter(|(_, own)| own.dot(founder) > ALIKE);
            alike.map(|(&point, _)| point.clone()).collect()
        };
        let size = |founder: &&DVector<f64>| {
            directions.iter().filter(|own| own.dot(founder) > ALIKE).count()
        };
        let found = group_of(directions.iter().max_by_key(size)?);
        let (conditions, fringe, drawn) = Default::default();
        (found.len() >= FEWEST).then_some(Self {
            region: None,
            anchor: None,
            conditions,
            fringe,
            found,
            drawn,
        })
    }

    /// Whether the scenario lies just outside the cause's box, which holds most of its failures only.
    pub fn is_near(&self, scenario: &Scenario, space: &Space) -> bool {
        let Some(region) = &self.region else { return false };
        region.bounds.iter().all(|bound| bound.quantity.field(space).is_some())
            && !self.conditions.is_empty()
            && self.fringe.holds(&Point::at_middle_levels(scenario.clone(), space))
    }

    /// `weight` is `None` for a failure that a search chose.
    pub fn add(&mut self, point: Point, weight: Option<f64>) {
        match weight {
            Some(weight) => self.drawn.push_back((point, weight)),
            None => self.found.push_back(point),
        }
        self.drawn.drain(..self.drawn.len().saturating_sub(KEPT));
        self.found.drain(..self.found.len().saturating_sub(KEPT));
    }

    /// Its shapes, each with its usual share, where all of one target's add up to 1.
    ///
    /// The wide shapes, and the boxes that each lack one condition, find the failures that the
    /// tight ones leave out. Those then stretch the next round's shapes.
    pub fn shapes(&self, space: &Space) -> Vec<(Shape, f64)> {
        if self.anchor.is_some() {
            return vec![(
                Shape { conditions: Vec::new(), bell: self.anchor.clone() },
                ANCHOR_SHARE,
            )];
        }
        let all: Vec<&Point> =
            self.found.iter().chain(self.drawn.iter().map(|own| &own.0)).collect();
        let is_settled = self.drawn.len() >= ENOUGH_DRAWN;
        let tight: Vec<Condition> = match is_settled {
            true => self.conditions.iter().filter_map(|own| own.around(&all, space)).collect(),
            false => self.conditions.clone(),
        };
        let mut shapes = Vec::new();
        if !tight.is_empty() {
            let widened = |share| Shape::of_box(tight.iter().map(|own| own.widened(share, 1.0)));
            shapes.extend([(widened(0.0), 0.2), (widened(0.3), 0.15), (widened(1.5), 0.07)]);
        }
        // A region may be far smaller than its cause's box, whose ends are round numbers.
        if let Some(latest) = all.last().filter(|_| !is_settled && !tight.is_empty()) {
            for share in [0.3, 0.08, 0.02] {
                shapes.push((
                    Shape::of_box(tight.iter().map(|own| own.narrowed(share, latest))),
                    0.06,
                ));
            }
        }
        for dropped in (0..tight.len()).filter(|_| tight.len() > 1) {
            let mut others = tight.clone();
            others.remove(dropped);
            shapes.push((Shape::of_box(others), 0.1 / tight.len() as f64));
        }

        let (points, weights) = match is_settled {
            true => (all[self.found.len()..].to_vec(), self.clipped_weights()),
            false => (all.clone(), vec![1.0 / all.len() as f64; all.len()]),
        };
        let mut axes: Vec<Axis> =
            self.conditions.iter().filter_map(Condition::axis).cloned().collect();
        if points.len() >= FEWEST && (is_settled || self.region.is_none()) {
            let is_new = |axis: &Axis| axes.iter().all(|own| own.slot != axis.slot);
            let others = Axis::all(space).filter(is_new);
            let telling: Vec<Axis> =
                others.filter(|own| is_telling(own, &points, &weights)).collect();
            axes.extend(telling);
        }
        if points.len() >= FEWEST && !axes.is_empty() {
            let has_tails = axes.iter().any(Axis::has_tails);
            let bell = Bell::fit(axes, &points, &weights);
            let conditions: Vec<Condition> =
                tight.into_iter().filter(|own| own.axis().is_none()).collect();
            // A search goes far out into a tail, but the risk lies where failures begin.
            for (way_out, share) in
                [(0.5, 0.15), (0.7, 0.25), (0.9, 0.3)].into_iter().filter(|_| has_tails)
            {
                let bell = Some(bell.drawn_in(way_out));
                shapes.push((Shape { conditions: conditions.clone(), bell }, share));
            }
            let wide = Shape { conditions: conditions.clone(), bell: Some(bell.widened(2.5)) };
            shapes.extend([(Shape { conditions, bell: Some(bell) }, 0.3), (wide, 0.18)]);
        }
        let total: f64 = shapes.iter().map(|(_, share)| share).sum();
        shapes.into_iter().map(|(shape, share)| (shape, share / total)).collect()
    }

    /// The drawn failures' weights, adding up to 1. The largest √n are made equal, so that no one
    /// failure decides a fit.
    fn clipped_weights(&self) -> Vec<f64> {
        let weights = || self.drawn.iter().map(|(_, weight)| *weight);
        let mut descending: Vec<f64> = weights().collect();
        descending.sort_by(|a, b| b.total_cmp(a));
        let most = descending[descending.len().isqrt()];
        let total: f64 = weights().map(|weight| weight.min(most)).sum();
        weights().map(|weight| weight.min(most) / total).collect()
    }
}

/// Whether these failures lie along the axis clearly otherwise than random scenarios do.
fn is_telling(axis: &Axis, points: &[&Point], weights: &[f64]) -> bool {
    let mut mean = 0.0;
    let mut mean_square = 0.0;
    for (point, weight) in points.iter().zip(weights) {
        let score = axis.score(point);
        mean += weight * score;
        mean_square += weight * score * score;
    }
    let variance = (mean_square - mean * mean).max(1e-12);
    let divergence = 0.5 * (mean_square - 1.0 - libm::log(variance));
    let effective_count = 1.0 / weights.iter().map(|weight| weight * weight).sum::<f64>();
    divergence * effective_count.min(100.0) > TELLING_DIVERGENCE
}
