//! A scenario as a row of named numbers, for rules and maps.

use super::{Domain, Scenario, Space};
use serde_json::Value;

/// A larger subset has only its size as a column.
const MAX_MEMBERS: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Number {
        integer: bool,
    },
    /// The value is a position among these.
    Choice(Vec<String>),
    /// 1 where the subset has it.
    Member {
        field: String,
        member: String,
    },
    /// With what a low value means, and a high one.
    Feature([&'static str; 2]),
}

fn label(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl Space {
    /// Where a scenario is only a seed, the columns are the `observed` numbers of the first observation.
    pub fn columns(&self, observed: usize) -> Vec<Column> {
        let number = |name: String, integer| Column { name, form: Form::Number { integer } };
        if self.is_only_a_seed() {
            return (0..observed)
                .map(|place| number(format!("first observation[{place}]"), false))
                .collect();
        }
        let mut columns = Vec::new();
        for field in &self.fields {
            let name = &field.name;
            match &field.domain {
                Domain::Number(range) => columns.push(number(name.clone(), range.integer)),
                Domain::Vector(parts) => columns.extend(
                    parts
                        .iter()
                        .enumerate()
                        .map(|(place, range)| number(format!("{name}[{place}]"), range.integer)),
                ),
                Domain::Choice { options, .. } => {
                    columns.push(Column {
                        name: name.clone(),
                        form: Form::Choice(options.iter().map(label).collect()),
                    });
                }
                Domain::Subset { members, .. } => {
                    columns.push(number(format!("len({name})"), true));
                    columns.extend(members.iter().filter(|_| members.len() <= MAX_MEMBERS).map(
                        |member| Column {
                            name: format!("{member} in {name}"),
                            form: Form::Member { field: name.clone(), member: label(member) },
                        },
                    ));
                }
                Domain::Seed => {}
            }
        }
        let features =
            self.features.iter().flat_map(|features| features.names.iter().zip(features.ends));
        columns.extend(
            features
                .map(|(name, &ends)| Column { name: name.to_string(), form: Form::Feature(ends) }),
        );
        columns
    }

    /// A value for each column, in its own unit. `start` is the episode's first observation.
    pub fn row(&self, scenario: &Scenario, start: &[f32]) -> Vec<f64> {
        if self.is_only_a_seed() {
            return start.iter().map(|&value| value.into()).collect();
        }
        let (mut row, mut features) = (Vec::new(), Vec::new());
        for field in &self.fields {
            let slots = field.of(scenario);
            match field.domain {
                Domain::Seed => {}
                Domain::Subset { .. } => {
                    row.push(slots.iter().sum());
                    row.extend(slots.iter().filter(|_| slots.len() <= MAX_MEMBERS));
                }
                _ => row.extend(slots),
            }
        }
        self.features.inspect(|own| (own.compute)(scenario, &mut features));
        let units = self.features.iter().flat_map(|own| own.units);
        row.extend(
            features.into_iter().zip(units).map(|(value, unit)| f64::from(value) * unit.scale),
        );
        row
    }
}
