//! Between a [`Cause`], which names fields, and a [`Region`], which points at their slots.

use crate::{Bound, Cause, Condition, Quantity, Region, Slant, Test};
use falter_core::space::{Domain, Field};
use falter_core::{Error, Result, Space, refuse, text};
use serde_json::Value;
use std::collections::BTreeMap;

const OBSERVED: &str = "first observation";

impl Quantity {
    /// The key of its condition. A subset's members share the subset's name.
    pub fn name(self, space: &Space) -> String {
        match (self, self.field(space)) {
            (Self::Number(slot), Some(field)) if !matches!(field.domain, Domain::Number(_)) => {
                format!("{}[{}]", field.name, slot - field.slots.start)
            }
            (Self::Size(_), Some(field)) => format!("len({})", field.name),
            (Self::Feature(column), _) => space.columns(0).swap_remove(column).name,
            (Self::Observed(entry), _) => format!("{OBSERVED}[{entry}]"),
            (_, field) => field.map(|field| field.name.clone()).unwrap_or_default(),
        }
    }

    /// The quantity of this name that a range can be put on.
    fn numeric(name: &str, space: &Space) -> Result<Self> {
        let entry = name.strip_prefix(OBSERVED).and_then(|rest| {
            rest.strip_prefix('[')?.strip_suffix(']')?.parse().ok().map(Self::Observed)
        });
        let of_field = |field: &Field| match &field.domain {
            Domain::Subset { .. } => vec![Self::Size(field.slots.start)],
            domain => field.slots.clone().take(domain.ranges().len()).map(Self::Number).collect(),
        };
        let all: Vec<Self> =
            space.fields().iter().flat_map(of_field).chain(Self::features(space)).collect();
        let names: Vec<String> = all.iter().map(|quantity| quantity.name(space)).collect();
        let found = names.iter().position(|own| own == name).map(|place| all[place]);
        found.or(entry).ok_or_else(|| {
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            Error::input(text::unknown("number", name, &names))
        })
    }
}

/// A choice's options, or a subset's possible members.
pub(crate) fn listed_values(field: &Field) -> &[Value] {
    match &field.domain {
        Domain::Choice { options, .. } => options,
        Domain::Subset { members, .. } => members,
        _ => &[],
    }
}

impl Cause {
    /// An unchecked cause with no failures yet.
    pub fn new(id: usize, region: &Region, space: &Space) -> Self {
        let slant = region.slant.as_ref().map(|(weights, over)| Slant {
            weights: weights.iter().map(|(own, weight)| (own.name(space), *weight)).collect(),
            over: *over,
        });
        Self {
            id,
            text: region.text(space),
            conditions: region.conditions(space),
            slant,
            checked: false,
            rate: None,
            failures: 0,
            example: None,
        }
    }

    /// It refuses a condition on a field or a value that the space lacks.
    pub fn region(&self, space: &Space) -> Result<Region> {
        let read = || {
            let mut region = Region::default();
            for (name, condition) in &self.conditions {
                region.bounds.extend(bounds(name, condition, space)?);
            }
            if let Some(Slant { weights, over }) = &self.slant {
                let term = |(name, &weight): (&String, &f64)| {
                    Ok((Quantity::numeric(name, space)?, weight))
                };
                region.slant = Some((weights.iter().map(term).collect::<Result<_>>()?, *over));
            }
            Ok(region)
        };
        read().map_err(|error: Error| error.at(format!("cause {}", self.id)))
    }
}

fn bounds(name: &str, condition: &Condition, space: &Space) -> Result<Vec<Bound>> {
    if let &Condition::Range { low, high, open } = condition {
        let quantity = Quantity::numeric(name, space)?;
        if low > high && !quantity.range(space).is_some_and(|range| range.wraps) {
            refuse!("the range of `{name}` has its low end, {low}, above its high end, {high}");
        }
        return Ok(vec![Bound { quantity, test: Test::Within { low, high, open } }]);
    }
    let Some(field) = space.fields().iter().find(|field| field.name == name) else {
        refuse!("{}", text::unknown("field", name, &space.field_names()));
    };
    let position = |value: &Value| {
        let found = listed_values(field).iter().position(|own| own == value);
        found.ok_or_else(|| Error::input(format!("`{name}` has no {}", text::brief(value))))
    };
    match (condition, &field.domain) {
        (Condition::Choice { options }, Domain::Choice { .. }) => {
            let test = Test::OneOf(options.iter().map(position).collect::<Result<_>>()?);
            Ok(vec![Bound { quantity: Quantity::Choice(field.slots.start), test }])
        }
        (Condition::Members { has, lacks }, Domain::Subset { .. }) => {
            let wanted = has.iter().map(|member| (member, 1));
            let unwanted = lacks.iter().map(|member| (member, 0));
            let bound = |(member, bit)| {
                let quantity = Quantity::Member(field.slots.start + position(member)?);
                Ok(Bound { quantity, test: Test::OneOf(vec![bit]) })
            };
            wanted.chain(unwanted).map(bound).collect()
        }
        _ => refuse!("the condition on `{name}` is for another type of field"),
    }
}

impl Region {
    fn conditions(&self, space: &Space) -> BTreeMap<String, Condition> {
        let mut conditions = BTreeMap::new();
        for Bound { quantity, test } in &self.bounds {
            let name = quantity.name(space);
            let field = quantity.field(space);
            let values = field.map_or(&[][..], listed_values);
            match (test, quantity) {
                (&Test::Within { low, high, open }, _) => {
                    conditions.insert(name, Condition::Range { low, high, open });
                }
                (Test::OneOf(bits), Quantity::Member(slot)) => {
                    let member = &values[slot - field.map_or(0, |field| field.slots.start)];
                    let neither = Condition::Members { has: Vec::new(), lacks: Vec::new() };
                    if let Condition::Members { has, lacks } =
                        conditions.entry(name).or_insert(neither)
                    {
                        if bits.contains(&1) { has } else { lacks }.push(member.clone());
                    }
                }
                (Test::OneOf(places), _) => {
                    let options = places.iter().map(|&place| values[place].clone()).collect();
                    conditions.insert(name, Condition::Choice { options });
                }
            }
        }
        conditions
    }
}
