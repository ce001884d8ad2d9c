//! A box on a few axes: the search's working form of a cause's conditions.

use super::axes::{Axes, Axis};
use crate::{Bound, End, Quantity, Region, Test};
use falter_core::space::Range;
use falter_core::text;
use serde::{Deserialize, Serialize};

/// Positions that differ by less than this are the same but for rounding.
pub const SAME: f64 = 1e-9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Extent {
    /// From the first position to the second. On an angle they may lie outside 0 to 1.
    Span([f64; 2]),
    Options(Vec<usize>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub axis: usize,
    pub extent: Extent,
}

impl Limit {
    /// The limit that admits this position alone.
    pub fn at(axis: usize, position: f64, axes: &Axes) -> Self {
        let extent = match axes.list[axis].range() {
            Some(_) => Extent::Span([position; 2]),
            None => Extent::Options(vec![position as usize]),
        };
        Self { axis, extent }
    }

    pub fn span(&self) -> Option<[f64; 2]> {
        match self.extent {
            Extent::Span(span) => Some(span),
            Extent::Options(_) => None,
        }
    }

    /// The point's position, on an angle in the turn that is nearest to this limit.
    pub fn position(&self, point: &[f64], axes: &Axes) -> f64 {
        let axis = &axes.list[self.axis];
        match self.extent {
            Extent::Span([low, high]) if axis.wraps() => {
                let middle = 0.5 * (low + high);
                middle + axis.offset(middle, point[self.axis])
            }
            _ => point[self.axis],
        }
    }

    pub fn admits(&self, point: &[f64], axes: &Axes) -> bool {
        let position = self.position(point, axes);
        match &self.extent {
            Extent::Span([low, high]) => low - SAME <= position && position <= high + SAME,
            Extent::Options(options) => options.contains(&(position as usize)),
        }
    }

    /// Whether each end of a span lies at the end of its axis.
    pub fn open_ends(&self, axes: &Axes) -> [bool; 2] {
        match self.span() {
            Some([low, high]) if !axes.list[self.axis].wraps() => [low <= SAME, high >= 1.0 - SAME],
            _ => [false; 2],
        }
    }

    pub fn admits_everything(&self, axes: &Axes) -> bool {
        match (&self.extent, &axes.list[self.axis].scale) {
            (Extent::Options(options), &super::axes::Scale::Options(all)) => options.len() == all,
            _ => self.span().is_some_and(|[low, high]| high - low >= 1.0 - SAME),
        }
    }

    /// Grows just enough to admit the point.
    pub fn include(&mut self, point: &[f64], axes: &Axes) {
        let position = self.position(point, axes);
        match &mut self.extent {
            Extent::Span([low, high]) => {
                *low = low.min(position);
                *high = high.max(position);
            }
            Extent::Options(options) => {
                if let Err(place) = options.binary_search(&(position as usize)) {
                    options.insert(place, position as usize);
                }
            }
        }
    }

    /// Grows just enough to admit all that another limit on its axis does.
    pub fn take_in(&mut self, other: &Self, axes: &Axes) {
        let positions = match &other.extent {
            Extent::Span(span) => span.to_vec(),
            Extent::Options(options) => options.iter().map(|&option| option as f64).collect(),
        };
        let mut point = vec![0.0; self.axis + 1];
        for position in positions {
            point[self.axis] = position;
            self.include(&point, axes);
        }
    }

    /// Whether the two limits, on one axis, admit a position in common.
    pub fn meets(&self, other: &Self, axes: &Axes) -> bool {
        match (&self.extent, &other.extent) {
            (Extent::Span(own), Extent::Span(its)) => {
                let axis = &axes.list[self.axis];
                let apart = axis.offset(0.5 * (own[0] + own[1]), 0.5 * (its[0] + its[1])).abs();
                apart <= 0.5 * (own[1] - own[0] + its[1] - its[0]) + SAME
            }
            (Extent::Options(own), Extent::Options(its)) => own.iter().any(|o| its.contains(o)),
            _ => false,
        }
    }

    fn bound(&self, axes: &Axes) -> Bound {
        let axis = &axes.list[self.axis];
        let test = match (&self.extent, axis.range()) {
            (&Extent::Span(span), Some(range)) => {
                let is_unbounded =
                    matches!(axis.quantity, Quantity::Feature(_) | Quantity::Observed(_));
                let open = match self.open_ends(axes) {
                    [true, _] if is_unbounded => Some(End::Low),
                    [_, true] if is_unbounded => Some(End::High),
                    _ => None,
                };
                let [low, high] = [0, 1].map(|side| readable_end(axis, range, span, side));
                Test::Within { low, high, open }
            }
            (Extent::Options(options), _) => Test::OneOf(options.clone()),
            (Extent::Span(_), None) => unreachable!("a span is put only on a numeric axis"),
        };
        Bound { quantity: axis.quantity, test }
    }
}

/// One end of a span in the field's own units, rounded outwards to the digits that mean something.
fn readable_end(axis: &Axis, range: &Range, span: [f64; 2], side: usize) -> f64 {
    let outwards = if side == 0 { -1.0 } else { 1.0 };
    let position = if axis.wraps() { span[side].rem_euclid(1.0) } else { span[side] };
    let is_declared = !matches!(axis.quantity, Quantity::Feature(_) | Quantity::Observed(_));
    let unrounded = Range { integer: false, decimals: None, ..range.clone() };
    let exact = unrounded.at(position);
    if range.integer {
        return outwards * (outwards * exact + 1e-6).floor() + 0.0;
    }
    if is_declared && !(SAME..1.0 - SAME).contains(&position) {
        return if position < 0.5 { range.low } else { range.high };
    }
    let step = ((span[1] - span[0]) / 12.0).clamp(1e-6, 0.02).copysign(0.5 - position);
    let unit = (unrounded.at(position + step) - exact).abs();
    let decimals = (-unit.log10()).ceil().clamp(-300.0, 300.0) as i32;
    let rounded = |decimals: i32| {
        let unit = libm::pow(10.0, (-decimals).into());
        text::rounded(outwards * (outwards * exact / unit - 1e-6).ceil() * unit, decimals)
    };
    // Many scenarios may lie exactly at nominal, so rounding must not take it in.
    let takes_in_nominal = |value: f64| {
        outwards * (range.nominal - exact) > 0.0 && outwards * (value - range.nominal) >= 0.0
    };
    let value = (decimals..decimals + 3).map(rounded).find(|&value| !takes_in_nominal(value));
    let value = value.unwrap_or(exact);
    if is_declared { value.clamp(range.low, range.high) } else { value }
}

/// Its limits are in the order of their axes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Zone(pub Vec<Limit>);

impl Zone {
    /// The zone that holds the point's positions on the chosen axes, and no others.
    pub fn at(point: &[f64], chosen: &[usize], axes: &Axes) -> Self {
        let mut zone = Self::default();
        chosen.iter().for_each(|&axis| zone.add(Limit::at(axis, point[axis], axes)));
        zone
    }

    /// It replaces any limit on the same axis.
    pub fn add(&mut self, limit: Limit) {
        match self.0.binary_search_by_key(&limit.axis, |own| own.axis) {
            Ok(place) => self.0[place] = limit,
            Err(place) => self.0.insert(place, limit),
        }
    }

    pub fn axes(&self) -> Vec<usize> {
        self.0.iter().map(|limit| limit.axis).collect()
    }

    pub fn limit(&self, axis: usize) -> Option<&Limit> {
        self.0.iter().find(|limit| limit.axis == axis)
    }

    pub fn without(&self, axis: usize) -> Self {
        Self(self.0.iter().filter(|limit| limit.axis != axis).cloned().collect())
    }

    pub fn contains(&self, point: &[f64], axes: &Axes) -> bool {
        self.0.iter().all(|limit| limit.admits(point, axes))
    }

    pub fn is_settable(&self, axes: &Axes) -> bool {
        self.0.iter().all(|limit| limit.axis < axes.settable)
    }

    /// Each span moved outwards at both ends by a distance that depends on its width.
    pub fn grown(&self, axes: &Axes, distance: impl Fn(f64) -> f64) -> Self {
        let mut zone = self.clone();
        for limit in &mut zone.0 {
            if let Extent::Span([low, high]) = limit.extent {
                let reach = distance(high - low);
                limit.extent = Extent::Span(match axes.list[limit.axis].wraps() {
                    true => [low - reach, high + reach],
                    false => [(low - reach).max(0.0), (high + reach).min(1.0)],
                });
            }
        }
        zone
    }

    /// Cuts each span back to halfway between nominal and the same span of a zone inside it. Where
    /// most scenarios lie at nominal, a halo that reached it would hold nearly all of them.
    pub fn keep_off_nominal(&mut self, inner: &Self, axes: &Axes) {
        for (limit, inner) in self.0.iter_mut().zip(&inner.0) {
            let nominal = inner.position(&axes.nominal, axes);
            if let (Extent::Span([low, high]), Some([from, to])) = (&mut limit.extent, inner.span())
            {
                if nominal < from {
                    *low = low.max(0.5 * (nominal + from));
                } else if nominal > to {
                    *high = high.min(0.5 * (nominal + to));
                }
            }
        }
    }

    /// Each span less this share of its width at each end that is not the end of its axis.
    pub fn core(&self, share: f64, axes: &Axes) -> Self {
        let mut zone = self.clone();
        for limit in &mut zone.0 {
            let Some([low, high]) = limit.span() else { continue };
            let open = limit.open_ends(axes);
            let cut = if open.contains(&true) { 2.0 } else { 1.0 } * share * (high - low);
            let axis = &axes.list[limit.axis];
            // A span of a few whole values has no core to speak of.
            if high - low > 2.5 * axis.resolution(low) {
                let cuts = open.map(|is_open| if is_open { 0.0 } else { cut });
                limit.extent = Extent::Span([low + cuts[0], high - cuts[1]]);
            }
        }
        zone
    }

    /// The product of its spans' widths. A span of one whole value counts as 0.01 wide.
    pub fn volume(&self) -> f64 {
        self.0.iter().filter_map(Limit::span).map(|[low, high]| (high - low).max(0.01)).product()
    }

    /// The share of the smallest box around both zones that lies in both. 0 if their axes differ.
    pub fn likeness(&self, other: &Self) -> f64 {
        let shared = |(own, its): (&Limit, &Limit)| match (&own.extent, &its.extent) {
            (Extent::Span(a), Extent::Span(b)) => {
                let both = (a[1].min(b[1]) - a[0].max(b[0])).max(0.0);
                (both + SAME) / (a[1].max(b[1]) - a[0].min(b[0]) + SAME)
            }
            (a, b) => f64::from(a == b),
        };
        match self.axes() == other.axes() {
            true => self.0.iter().zip(&other.0).map(shared).product(),
            false => 0.0,
        }
    }

    pub fn region(&self, axes: &Axes) -> Region {
        Region { bounds: self.0.iter().map(|limit| limit.bound(axes)).collect(), slant: None }
    }
}
