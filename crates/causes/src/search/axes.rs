//! The search's coordinates. Each quantity that can vary is an axis, and a scenario is a point: a
//! position from 0 to 1 on each numeric axis, and an option's number on each of the others.

use crate::Quantity;
use falter_core::space::{Domain, Range, Role};
use falter_core::{Result, Rng, Scenario, Space, Stream};

/// A larger subset has only its size as an axis.
const MOST_MEMBERS: usize = 200;
/// How many draws show what the space's scenarios are like.
const TYPICAL_DRAWS: usize = 256;
/// How far apart two options are, where the ends of a numeric axis are 1 apart.
const OPTIONS_APART: f64 = 0.5;

pub enum Scale {
    Number(Range),
    /// This many options. A subset's member has two: out and in.
    Options(usize),
}

pub struct Axis {
    pub quantity: Quantity,
    pub scale: Scale,
}

impl Axis {
    pub fn range(&self) -> Option<&Range> {
        match &self.scale {
            Scale::Number(range) => Some(range),
            Scale::Options(_) => None,
        }
    }

    pub fn wraps(&self) -> bool {
        self.range().is_some_and(|range| range.wraps)
    }

    /// The least change of position that changes the value.
    pub fn resolution(&self, position: f64) -> f64 {
        let Some(range) = self.range() else { return 1.0 };
        let unit = match (range.integer, range.decimals) {
            (true, _) => 1.0,
            (false, Some(decimals)) => libm::pow(0.1, decimals.into()),
            (false, None) => return 0.0,
        };
        let value = range.at(position.clamp(0.0, 1.0));
        range.position(value + unit) - range.position(value)
    }

    /// The signed way from one position to another. On an angle it is the shorter way round.
    pub fn offset(&self, from: f64, to: f64) -> f64 {
        match &self.scale {
            Scale::Number(range) if range.wraps => (to - from + 0.5).rem_euclid(1.0) - 0.5,
            Scale::Number(_) => to - from,
            Scale::Options(_) => OPTIONS_APART * f64::from(from != to),
        }
    }

    /// The nearest position that a scenario can have.
    pub fn snap(&self, position: f64) -> f64 {
        match &self.scale {
            Scale::Number(range) => range.position(value_at(range, position)),
            Scale::Options(_) => position,
        }
    }

    pub fn evenly(&self, rng: &mut Rng) -> f64 {
        match self.scale {
            Scale::Number(_) => self.snap(rng.unit()),
            Scale::Options(count) => rng.below(count) as f64,
        }
    }

    /// A number moved by `step`, and by at least its resolution, or else another option.
    pub fn moved(&self, position: f64, step: f64, rng: &mut Rng) -> f64 {
        match self.scale {
            Scale::Number(_) => {
                self.snap(position + step.abs().max(self.resolution(position)).copysign(step))
            }
            Scale::Options(count) => {
                ((position as usize + 1 + rng.below(count - 1)) % count) as f64
            }
        }
    }

    /// A position at least `distance` from this one, if a few draws find one.
    pub fn away_from(&self, position: f64, distance: f64, rng: &mut Rng) -> f64 {
        let mut draws = (0..32).map(|_| self.evenly(rng));
        draws.find(|&other| self.offset(position, other).abs() >= distance).unwrap_or(position)
    }
}

fn value_at(range: &Range, position: f64) -> f64 {
    range.at(if range.wraps { position.rem_euclid(1.0) } else { position.clamp(0.0, 1.0) })
}

pub struct Axes {
    pub space: Space,
    /// Those that can be set come first. The rest follow from a scenario.
    pub list: Vec<Axis>,
    pub settable: usize,
    pub nominal: Vec<f64>,
    /// Whether the distributions keep scenarios much nearer to nominal than even ones would.
    pub favours_nominal: bool,
}

impl Axes {
    /// `observed` holds the range of each entry of the first observation that is to be an axis.
    pub fn new(space: Space, observed: &[(f64, f64)]) -> Result<Self> {
        let mut rng = Rng::new(0, Stream::Reference, 0);
        let typical: Vec<Scenario> =
            (0..TYPICAL_DRAWS).map(|_| space.sample(&mut rng)).collect::<Result<_>>()?;
        let mut list = settable_axes(&space);
        let settable = list.len();
        for field in space.fields() {
            if let Domain::Subset { sizes, .. } = &field.domain {
                let quantity = Quantity::Size(field.slots.start);
                list.push(Axis { quantity, scale: Scale::Number(sizes.clone()) });
            }
        }
        let unbounded = |quantity, (low, high)| Axis {
            quantity,
            scale: Scale::Number(Range::real(low, high, low)),
        };
        for feature in Quantity::features(&space) {
            let values = typical.iter().map(|scenario| feature.value(&space, scenario, &[]));
            list.push(unbounded(feature, extent(values)));
        }
        for (entry, &ends) in observed.iter().enumerate() {
            list.push(unbounded(Quantity::Observed(entry), ends));
        }
        list.retain(|axis| axis.range().is_none_or(|range| range.low < range.high));

        let mut axes = Self { space, list, settable, nominal: Vec::new(), favours_nominal: false };
        axes.nominal = axes.point(&axes.space.nominal(), &[]);
        let mut drawn_distance = 0.0;
        let mut even_distance = 0.0;
        for scenario in &typical {
            let point = axes.point(scenario, &[]);
            for (place, axis) in axes.list[..settable].iter().enumerate() {
                if !matches!(axis.quantity, Quantity::Member(_)) {
                    drawn_distance += axis.offset(axes.nominal[place], point[place]).abs();
                    even_distance += axis.offset(axes.nominal[place], axis.evenly(&mut rng)).abs();
                }
            }
        }
        axes.favours_nominal = drawn_distance < 0.75 * even_distance;
        Ok(axes)
    }

    pub fn has_features(&self) -> bool {
        self.list.iter().any(|axis| matches!(axis.quantity, Quantity::Feature(_)))
    }

    /// `start` is the first observation.
    pub fn point(&self, scenario: &Scenario, start: &[f32]) -> Vec<f64> {
        let row = if self.has_features() { self.space.row(scenario, start) } else { Vec::new() };
        let position = |axis: &Axis| {
            let value = match axis.quantity {
                Quantity::Feature(column) => row[column],
                quantity => quantity.value(&self.space, scenario, start),
            };
            match axis.range() {
                Some(_) if value.is_nan() => 0.5,
                Some(range) => range.position(value).clamp(0.0, 1.0),
                None => value,
            }
        };
        self.list.iter().map(position).collect()
    }

    /// The scenario at a point, with its seed and whatever else has no axis taken from `base`.
    /// `None` if the space does not allow it.
    pub fn scenario(&self, point: &[f64], base: &Scenario) -> Result<Option<Scenario>> {
        let mut scenario = base.clone();
        for (axis, &position) in self.list.iter().zip(point) {
            match (axis.quantity, axis.range()) {
                // A value that has not moved keeps its exact bits.
                (Quantity::Number(slot), Some(range))
                    if range.position(base.0[slot]) != position =>
                {
                    scenario.0[slot] = value_at(range, position)
                }
                (Quantity::Choice(slot) | Quantity::Member(slot), _) => scenario.0[slot] = position,
                _ => {}
            }
        }
        let has_valid_sizes = self.space.fields().iter().all(|field| match &field.domain {
            Domain::Subset { sizes, .. } => sizes.contains(field.of(&scenario).iter().sum()),
            _ => true,
        });
        Ok((has_valid_sizes && self.space.allows(&scenario)?).then_some(scenario))
    }

    fn role(&self, axis: usize) -> Option<&Role> {
        self.list[axis].quantity.field(&self.space).map(|field| &field.role)
    }

    /// Whether the axis only says when or where a disturbance acts, and so has no mildest value.
    pub fn is_a_detail(&self, axis: usize) -> bool {
        matches!(self.role(axis), Some(Role::Detail { shortest: None, .. }))
    }

    /// For a disturbance's size, the end of the axis at which it is like this position, only more so.
    pub fn harsher_end(&self, axis: usize, position: f64) -> Option<f64> {
        let is_a_size = matches!(self.role(axis), Some(Role::Disturbance { .. }))
            && self.list[axis].range().is_some_and(|range| !range.wraps);
        (is_a_size && position != self.nominal[axis])
            .then(|| f64::from(position > self.nominal[axis]))
    }

    /// The nominal point, with the details of this one.
    pub fn nominal_like(&self, point: &[f64]) -> Vec<f64> {
        let position =
            |axis: usize| if self.is_a_detail(axis) { point[axis] } else { self.nominal[axis] };
        (0..self.list.len()).map(position).collect()
    }

    /// The settable axes, other than details, on which a point is not at its nominal position.
    pub fn off_nominal(&self, point: &[f64]) -> impl Iterator<Item = usize> {
        (0..self.settable)
            .filter(move |&axis| point[axis] != self.nominal[axis] && !self.is_a_detail(axis))
    }
}

fn settable_axes(space: &Space) -> Vec<Axis> {
    let mut list = Vec::new();
    for field in space.fields() {
        for (slot, range) in field.slots.clone().zip(field.domain.ranges()) {
            if range.low < range.high {
                let scale = Scale::Number(range.clone());
                list.push(Axis { quantity: Quantity::Number(slot), scale });
            }
        }
        match &field.domain {
            Domain::Choice { options, .. } if options.len() > 1 => {
                let quantity = Quantity::Choice(field.slots.start);
                list.push(Axis { quantity, scale: Scale::Options(options.len()) });
            }
            Domain::Subset { members, sizes, .. }
                if members.len() <= MOST_MEMBERS
                    && sizes.high > 0.0
                    && sizes.low < members.len() as f64 =>
            {
                let member =
                    |slot| Axis { quantity: Quantity::Member(slot), scale: Scale::Options(2) };
                list.extend(field.slots.clone().map(member));
            }
            _ => {}
        }
    }
    list
}

/// The least and the greatest of the finite values, or two zeros if there are none.
pub fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let finite = values.filter(|value| value.is_finite()).map(|value| (value, value));
    finite.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
}
