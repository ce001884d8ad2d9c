//! The tests of one column that a rule is made from, and their words.

use super::Cover;
use falter_core::space::{Column, Form};
use falter_core::text::rounded;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// An integer with at most this many values may be a label.
const FEW_VALUES: usize = 32;
/// A feature's condition that holds in more than this share is worded as an exception.
const MOST_SCENARIOS: f64 = 0.6;
/// Thresholds lie at these quantiles of the failures, from either end, and of the random scenarios.
const QUANTILES: [&[f64]; 2] =
    [&[0.0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.35], &[0.05, 0.1, 0.2, 0.3, 0.4, 0.5]];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operator {
    #[serde(rename = ">=")]
    AtLeast,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = "==")]
    Is,
    #[serde(rename = "!=")]
    IsNot,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Condition {
    /// The column's name, and its number.
    pub name: String,
    pub column: usize,
    pub operator: Operator,
    /// A choice is its position among the options, and a member is 1 where it is present.
    pub value: f64,
}

pub struct Candidate {
    pub condition: Condition,
    pub cover: Cover,
}

impl Candidate {
    /// What it says, apart from its threshold.
    pub fn idea(&self) -> (usize, Operator) {
        (self.condition.column, self.condition.operator)
    }
}

impl Condition {
    pub fn holds(&self, row: &[f64]) -> bool {
        row.get(self.column).is_some_and(|&value| self.admits(value))
    }

    fn admits(&self, value: f64) -> bool {
        match self.operator {
            Operator::AtLeast => value >= self.value,
            Operator::AtMost => value <= self.value,
            Operator::Is => value == self.value,
            Operator::IsNot => value != self.value,
        }
    }

    /// Its words, and whether those are of the scenarios that it leaves out.
    fn words(&self, Column { name, form }: &Column, background: &[&[f64]]) -> (String, bool) {
        let (value, is) = (self.value, self.operator == Operator::Is);
        let sign = ["≥", "≤", "=", "≠"][self.operator as usize];
        let plain = match form {
            Form::Choice(options) => format!("{name} {sign} {}", options[value as usize]),
            Form::Member { field, member } => {
                format!("{field} {} {member}", if is { "has" } else { "lacks" })
            }
            Form::Number { .. } => format!("{name} {sign} {value}"),
            Form::Feature(ends) if self.operator >= Operator::Is => ends[usize::from(is)].into(),
            // A feature has no unit, so its place among random scenarios says more than its value.
            Form::Feature(ends) => {
                let share = background.iter().filter(|row| self.holds(row)).count() as f64
                    / background.len() as f64;
                let is_exception = share > MOST_SCENARIOS;
                let (end, share) = (
                    (self.operator == Operator::AtLeast) != is_exception,
                    if is_exception { 1.0 - share } else { share },
                );
                return (
                    format!("{} (top {:.0}%)", ends[usize::from(end)], (100.0 * share).max(1.0)),
                    is_exception,
                );
            }
        };
        (plain, false)
    }
}

/// Such as "a, and b, unless c or d".
pub fn sentence(conditions: &[Condition], columns: &[Column], background: &[&[f64]]) -> String {
    let words: Vec<_> =
        conditions.iter().map(|one| one.words(&columns[one.column], background)).collect();
    let joined = |exceptions: bool, between: &str| {
        words
            .iter()
            .filter(|one| one.1 == exceptions)
            .map(|one| one.0.as_str())
            .collect::<Vec<_>>()
            .join(between)
    };
    match (joined(false, ", and "), joined(true, " or ")) {
        (needs, exceptions) if exceptions.is_empty() => needs,
        (needs, exceptions) if needs.is_empty() => format!("it is not so that {exceptions}"),
        (needs, exceptions) => format!("{needs}, unless {exceptions}"),
    }
}

pub fn set_of<T>(rows: &[T], test: impl Fn(&T) -> bool) -> Vec<u64> {
    let word = |rows: &[T]| {
        rows.iter().enumerate().fold(0, |word, (bit, row)| word | u64::from(test(row)) << bit)
    };
    rows.chunks(64).map(word).collect()
}

/// Short numbers near the quantiles, rounded so as to keep the failure there. They get finer
/// towards the ends of the range, where rare failures lie.
fn thresholds(sorted: &[Vec<f64>; 2], is_integer: bool) -> Vec<(Operator, f64)> {
    let ends = sorted.iter().flat_map(|values| [values[0], values[values.len() - 1]]);
    let (low, high) = (ends.clone().fold(f64::MAX, f64::min), ends.fold(f64::MIN, f64::max));
    let mut tests = Vec::new();
    for (values, shares) in sorted.iter().zip(QUANTILES) {
        for share in shares.iter().flat_map(|share| [*share, 1.0 - share]) {
            let value = values[(share * (values.len() - 1) as f64) as usize];
            let step = ((high - low) / 20.0).min((value - low).min(high - value) / 4.0);
            let decimals = (-libm::log10(step.max((high - low) * 1e-6))).ceil() as i32;
            let decimals = if is_integer { decimals.min(0) } else { decimals };
            let half = 0.499_999 * libm::pow(10.0, (-decimals).into());
            tests.push((Operator::AtLeast, rounded(value - half, decimals)));
            tests.push((Operator::AtMost, rounded(value + half, decimals)));
        }
    }
    tests
}

/// `rows` holds the failures, and the random scenarios.
pub fn candidates(columns: &[Column], rows: [&[&[f64]]; 2]) -> Vec<Candidate> {
    let of_column = |(column, Column { name, form }): (usize, &Column)| {
        let value = |row: &&[f64]| {
            row.get(column).copied().filter(|value| value.is_finite()).unwrap_or(0.0)
        };
        let values: [Vec<f64>; 2] = rows.map(|rows| rows.iter().map(value).collect());
        let mut sorted = values.clone();
        sorted.iter_mut().for_each(|values| values.sort_unstable_by(f64::total_cmp));
        let mut distinct = sorted[1].clone();
        distinct.dedup();
        let labels = |values: &[f64]| -> Vec<_> {
            values
                .iter()
                .flat_map(|&value| [(Operator::Is, value), (Operator::IsNot, value)])
                .collect()
        };
        let mut tests = match *form {
            _ if distinct.len() < 2 => Vec::new(),
            Form::Choice(_) => labels(&distinct[..distinct.len().min(8 * FEW_VALUES)]),
            Form::Member { .. } | Form::Feature(_) if distinct.len() == 2 => labels(&distinct[1..]),
            Form::Number { integer: true } if distinct.len() <= FEW_VALUES => {
                let bounds = distinct
                    .iter()
                    .flat_map(|&value| [(Operator::AtLeast, value), (Operator::AtMost, value)]);
                bounds.chain(labels(&distinct)).collect()
            }
            _ => thresholds(&sorted, *form == Form::Number { integer: true }),
        };
        tests.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        tests.dedup();
        let candidate = |(operator, value)| {
            let condition = Condition { name: name.clone(), column, operator, value };
            Candidate {
                cover: values
                    .each_ref()
                    .map(|values| set_of(values, |&value| condition.admits(value))),
                condition,
            }
        };
        tests.into_iter().map(candidate).collect::<Vec<_>>()
    };
    columns.par_iter().enumerate().flat_map_iter(of_column).collect()
}
