//! A cause's conditions as places in a scenario, so that they can be tested quickly.

use crate::End;
use falter_core::space::{Field, Form, Range};
use falter_core::{Scenario, Space};
use serde::{Deserialize, Serialize};

/// One number that can be read from a scenario or from its first observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Quantity {
    /// The slot of a number, or of one entry of a vector.
    Number(usize),
    /// The slot of a choice. Its value is the option's position.
    Choice(usize),
    /// The slot of a possible member of a subset. Its value is 1 if it is in, and else 0.
    Member(usize),
    /// How many members the subset has that begins at this slot.
    Size(usize),
    /// The environment's feature in this column of [`Space::row`].
    Feature(usize),
    /// This entry of the first observation.
    Observed(usize),
}

impl Quantity {
    /// `start` is the first observation. An entry that it lacks is NaN, which meets no condition.
    pub fn value(self, space: &Space, scenario: &Scenario, start: &[f32]) -> f64 {
        match self {
            Self::Number(slot) | Self::Choice(slot) | Self::Member(slot) => scenario.0[slot],
            Self::Size(slot) => field_at(space, slot).of(scenario).iter().sum(),
            Self::Feature(column) => space.row(scenario, start)[column],
            Self::Observed(entry) => start.get(entry).map_or(f64::NAN, |&value| value.into()),
        }
    }

    /// The field that it reads, if it reads just one.
    pub fn field(self, space: &Space) -> Option<&Field> {
        match self {
            Self::Number(slot) | Self::Choice(slot) | Self::Member(slot) | Self::Size(slot) => {
                Some(field_at(space, slot))
            }
            Self::Feature(_) | Self::Observed(_) => None,
        }
    }

    /// The declared range of a number or of a subset's size.
    pub fn range(self, space: &Space) -> Option<&Range> {
        let field = self.field(space)?;
        match (self, &field.domain) {
            (Self::Number(slot), domain) => domain.ranges().get(slot - field.slots.start),
            (Self::Size(_), falter_core::space::Domain::Subset { sizes, .. }) => Some(sizes),
            _ => None,
        }
    }

    /// The environment's features.
    pub(crate) fn features(space: &Space) -> impl Iterator<Item = Self> {
        let columns = space.columns(0).into_iter().enumerate();
        columns
            .filter(|(_, column)| matches!(column.form, Form::Feature(_)))
            .map(|(place, _)| Self::Feature(place))
    }
}

fn field_at(space: &Space, slot: usize) -> &Field {
    let fields = space.fields();
    &fields[fields.partition_point(|field| field.slots.end <= slot)]
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Test {
    /// As in [`crate::Condition::Range`].
    Within { low: f64, high: f64, open: Option<End> },
    /// The positions of a choice's options, or `[1]` for a member that is in and `[0]` for one
    /// that is not.
    OneOf(Vec<usize>),
}

impl Test {
    pub fn accepts(&self, value: f64) -> bool {
        match *self {
            Self::Within { high, open: Some(End::Low), .. } => value <= high,
            Self::Within { low, open: Some(End::High), .. } => value >= low,
            Self::Within { low, high, .. } if low > high => value >= low || value <= high,
            Self::Within { low, high, .. } => (low..=high).contains(&value),
            Self::OneOf(ref options) => options.contains(&(value as usize)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    pub quantity: Quantity,
    pub test: Test,
}

/// The scenarios that meet some conditions, in the fields' own units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub bounds: Vec<Bound>,
    /// The weights of a [`crate::Slant`], and its threshold.
    pub slant: Option<(Vec<(Quantity, f64)>, f64)>,
}

impl Region {
    /// Whether the scenario meets every condition. `start` is its first observation, which only
    /// a region that [`Self::reads_observation`] needs.
    pub fn holds(&self, space: &Space, scenario: &Scenario, start: &[f32]) -> bool {
        self.bounds
            .iter()
            .all(|bound| bound.test.accepts(bound.quantity.value(space, scenario, start)))
    }

    /// Whether a failure of this scenario is put down to the cause: it meets the conditions, or
    /// lies in a tip of a slanted cause that they leave out.
    pub fn explains(&self, space: &Space, scenario: &Scenario, start: &[f32]) -> bool {
        let is_past_the_edge = |(weights, over): &(Vec<(Quantity, f64)>, f64)| {
            let term = |&(quantity, weight): &(Quantity, f64)| {
                weight * quantity.value(space, scenario, start)
            };
            let is_weighted = |bound: &Bound| weights.iter().any(|(own, _)| *own == bound.quantity);
            let mut others = self.bounds.iter().filter(|bound| !is_weighted(bound));
            weights.iter().map(term).sum::<f64>() > *over
                && others
                    .all(|bound| bound.test.accepts(bound.quantity.value(space, scenario, start)))
        };
        self.holds(space, scenario, start) || self.slant.as_ref().is_some_and(is_past_the_edge)
    }

    pub fn reads_observation(&self) -> bool {
        self.bounds.iter().any(|bound| matches!(bound.quantity, Quantity::Observed(_)))
    }
}
