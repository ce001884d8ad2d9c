//! Between a rule, which tests the columns of a row, and the region of a cause. A rule is worded as
//! its region is, so that `explain` and a hunt say the same thing in the same way.

use super::conditions::{Condition, Operator};
use falter_causes::{Bound, End, Quantity, Region, Test};
use falter_core::Space;
use falter_core::space::{Column, Domain, Form};

/// What each column reads.
fn quantity_of(place: usize, columns: &[Column], space: &Space) -> Option<Quantity> {
    let column = &columns[place];
    if space.is_only_a_seed() {
        return Some(Quantity::Observed(place));
    }
    let start_of = |name: &str| {
        space.fields().iter().find(|field| field.name == name).map(|field| field.slots.start)
    };
    match &column.form {
        Form::Feature(_) => Some(Quantity::Feature(place)),
        Form::Choice(_) => start_of(&column.name).map(Quantity::Choice),
        Form::Member { field, .. } => {
            let is_sibling = |other: &&Column| matches!(&other.form, Form::Member { field: own, .. } if own == field);
            Some(Quantity::Member(
                start_of(field)? + columns[..place].iter().filter(is_sibling).count(),
            ))
        }
        Form::Number { .. } => {
            let mut numbers = space.fields().iter().flat_map(|field| match field.domain {
                Domain::Subset { .. } => vec![Quantity::Size(field.slots.start)],
                _ => field.slots.clone().map(Quantity::Number).collect(),
            });
            numbers.find(|quantity| quantity.name(space) == column.name)
        }
    }
}

/// The region of some conditions, with one bound for each column that they test. `background` shows
/// how far a column reaches where no range is declared for it.
pub fn region_of(
    conditions: &[Condition],
    columns: &[Column],
    background: &[Vec<f64>],
    space: &Space,
) -> Region {
    let mut sorted = conditions.to_vec();
    sorted.sort_by_key(|condition| condition.column);
    let bound = |own: &[Condition]| {
        let place = own[0].column;
        let quantity = quantity_of(place, columns, space)?;
        let admitted = |count: usize| {
            (0..count).filter(|&value| own.iter().all(|one| one.admits(value as f64))).collect()
        };
        let test = match &columns[place].form {
            Form::Choice(options) => Test::OneOf(admitted(options.len())),
            Form::Member { .. } => Test::OneOf(admitted(2)),
            _ => range_of(
                own,
                quantity,
                background.iter().filter_map(|row| row.get(place).copied()),
                space,
            ),
        };
        Some(Bound { quantity, test })
    };
    let bounds = sorted.chunk_by(|a, b| a.column == b.column).filter_map(bound).collect();
    Region { bounds, slant: None }
}

fn range_of(
    conditions: &[Condition],
    quantity: Quantity,
    seen: impl Iterator<Item = f64> + Clone,
    space: &Space,
) -> Test {
    let values = |unless: Operator| {
        conditions.iter().filter(move |one| one.operator != unless).map(|one| one.value)
    };
    let low = values(Operator::AtMost).reduce(f64::max);
    let high = values(Operator::AtLeast).reduce(f64::min);
    if let Some(range) = quantity.range(space) {
        return Test::Within {
            low: low.unwrap_or(range.low),
            high: high.unwrap_or(range.high),
            open: None,
        };
    }
    match (low, high) {
        (Some(low), Some(high)) => Test::Within { low, high, open: None },
        (Some(low), None) => {
            Test::Within { low, high: seen.fold(low, f64::max), open: Some(End::High) }
        }
        (None, high) => {
            let high = high.unwrap_or_default();
            Test::Within { low: seen.fold(high, f64::min), high, open: Some(End::Low) }
        }
    }
}

/// The fewest conditions that say what a region's bounds do. `None` if a bound has no column.
pub fn conditions_of(region: &Region, columns: &[Column], space: &Space) -> Option<Vec<Condition>> {
    let mut conditions = Vec::new();
    for Bound { quantity, test } in &region.bounds {
        let column = (0..columns.len())
            .find(|&place| quantity_of(place, columns, space) == Some(*quantity))?;
        let condition = |operator, value| Condition {
            name: columns[column].name.clone(),
            column,
            operator,
            value,
            up_to: None,
        };
        match (test, &columns[column].form) {
            (Test::OneOf(bits), Form::Member { .. }) => {
                conditions.push(condition(
                    if bits.contains(&1) { Operator::Is } else { Operator::IsNot },
                    1.0,
                ));
            }
            (Test::OneOf(places), Form::Choice(options)) if places.len() > 1 => {
                let others = (0..options.len()).filter(|place| !places.contains(place));
                conditions.extend(others.map(|place| condition(Operator::IsNot, place as f64)));
            }
            (Test::OneOf(places), _) => {
                conditions.push(condition(Operator::Is, *places.first()? as f64))
            }
            (&Test::Within { low, high, open: None }, _) if low == high => {
                conditions.push(condition(Operator::Is, low));
            }
            (&Test::Within { low, high, open: None }, _) if low > high => {
                conditions
                    .push(Condition { up_to: Some(low), ..condition(Operator::Outside, high) });
            }
            (&Test::Within { low, high, open }, _) => {
                let range = quantity.range(space);
                if open != Some(End::Low) && range.is_none_or(|range| low > range.low) {
                    conditions.push(condition(Operator::AtLeast, low));
                }
                if open != Some(End::High) && range.is_none_or(|range| high < range.high) {
                    conditions.push(condition(Operator::AtMost, high));
                }
            }
        }
    }
    Some(conditions)
}
