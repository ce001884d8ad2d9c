//! The tests of one column that a rule is made from.

use super::Cover;
use falter_core::space::{Column, Form};
use falter_core::text::rounded;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// An integer with at most this many values may be a label.
const FEW_VALUES: usize = 32;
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
    /// For an angle whose range goes round through its ends.
    #[serde(rename = "outside")]
    Outside,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Condition {
    /// The column's name, and its number.
    pub name: String,
    pub column: usize,
    pub operator: Operator,
    /// A choice is its position among the options, and a member is 1 where it is present.
    pub value: f64,
    /// The other end of what `outside` leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub up_to: Option<f64>,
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

    pub(super) fn admits(&self, value: f64) -> bool {
        match self.operator {
            Operator::AtLeast => value >= self.value,
            Operator::AtMost => value <= self.value,
            Operator::Is => value == self.value,
            Operator::IsNot => value != self.value,
            Operator::Outside => value <= self.value || self.up_to.is_some_and(|end| value >= end),
        }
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
            Form::Member { .. } => labels(&[1.0]),
            Form::Feature(_) if distinct.len() == 2 => {
                vec![(Operator::AtMost, distinct[0]), (Operator::AtLeast, distinct[1])]
            }
            Form::Number { integer: true } if distinct.len() <= FEW_VALUES => {
                let bounds = distinct
                    .iter()
                    .flat_map(|&value| [(Operator::AtLeast, value), (Operator::AtMost, value)]);
                bounds.chain(distinct.iter().map(|&value| (Operator::Is, value))).collect()
            }
            _ => thresholds(&sorted, *form == Form::Number { integer: true }),
        };
        tests.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        tests.dedup();
        let candidate = |(operator, value)| {
            let condition = Condition { name: name.clone(), column, operator, value, up_to: None };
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
