//! The data of the failure map: a sample of the episodes, with each field as one letter for its bin.

use crate::figure::short;
use falter_core::space::{Column, Form};
use falter_core::{Result, Space, Thinned, Verdict};
use falter_store::Record;
use serde::Serialize;

/// The most failures that are kept, and the most passes.
const SAMPLE: usize = 12_000;
const MAX_AXES: usize = 32;
const BINS: usize = 12;
/// An integer or a choice with at most this many values has a bin for each.
const MAX_BINS: usize = 26;

/// Rows of failures, and of passes.
pub struct Sample([Thinned<Vec<f64>>; 2]);

#[derive(Serialize)]
pub struct Map {
    axes: Vec<Axis>,
    /// How many of the sample are failures. They come first.
    failures: usize,
    /// How many episodes a failure, and a pass, stands for.
    strides: [u64; 2],
    /// The two axes along which failures differ most from passes.
    first: Vec<usize>,
}

#[derive(Serialize)]
struct Axis {
    name: String,
    labels: Vec<String>,
    /// Each episode's bin, from `a`.
    bins: String,
}

impl Axis {
    fn new(column: &Column, values: &[f64]) -> Option<Self> {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let (low, high) = (finite().reduce(f64::min)?, finite().reduce(f64::max)?);
        let is_whole =
            column.form != Form::Number { integer: false } && high - low < MAX_BINS as f64;
        let (count, width) = if is_whole {
            ((high - low) as usize + 1, 1.0)
        } else {
            (BINS, (high - low) / BINS as f64)
        };
        let decimals = (-width.log10().floor()).clamp(0.0, 9.0) as usize;
        let label = |bin: usize| match (&column.form, low + width * bin as f64) {
            (Form::Choice(options), value) if is_whole => {
                options[value as usize].chars().take(40).collect()
            }
            (_, value) if is_whole => value.to_string(),
            (_, value) if value.abs() >= 1e6 => short(value),
            (_, value) => format!("{:.decimals$}", value + 0.5 * width),
        };
        let letter = |value: &f64| {
            char::from(b'a' + (((value - low) / width) as usize).min(count - 1) as u8)
        };
        (high > low).then(|| Self {
            name: column.name.clone(),
            labels: (0..count).map(label).collect(),
            bins: values.iter().map(letter).collect(),
        })
    }

    /// The total variation between the bins of the first `failures` and of the rest.
    fn contrast(&self, failures: usize) -> f64 {
        let (mut gaps, passes) = ([0.0; MAX_BINS], self.bins.len() - failures);
        for (place, letter) in self.bins.bytes().enumerate() {
            gaps[usize::from(letter - b'a')] +=
                if place < failures { 1.0 / failures as f64 } else { -1.0 / passes as f64 };
        }
        gaps.iter().map(|gap: &f64| gap.abs()).sum()
    }
}

/// The places of the columns that are fields.
fn fields(columns: &[Column]) -> impl Iterator<Item = usize> {
    let is_field =
        |place: &usize| matches!(columns[*place].form, Form::Number { .. } | Form::Choice(_));
    (0..columns.len()).filter(is_field).take(MAX_AXES)
}

impl Sample {
    pub fn new() -> Self {
        Self([Thinned::new(SAMPLE), Thinned::new(SAMPLE)])
    }

    /// `columns` are the space's.
    pub fn add(&mut self, space: &Space, columns: &[Column], record: &Record) -> Result<()> {
        let Some(side) =
            [Verdict::Fail, Verdict::Pass].iter().position(|&own| own == record.rollout.verdict)
        else {
            return Ok(());
        };
        self.0[side].try_offer(|| {
            let row = space.row(&space.parse(&record.scenario)?, &record.rollout.start);
            Ok(fields(columns).map(|place| row.get(place).copied().unwrap_or(f64::NAN)).collect())
        })
    }

    /// `None` unless there are failures, passes, and a field that varies.
    pub fn map(&self, columns: &[Column]) -> Option<Map> {
        let axis = |(place, column): (usize, usize)| {
            let values: Vec<_> =
                self.0.iter().flat_map(|side| &side.items).map(|row| row[place]).collect();
            Axis::new(&columns[column], &values)
        };
        let (axes, failures): (Vec<_>, _) =
            (fields(columns).enumerate().filter_map(axis).collect(), self.0[0].items.len());
        let contrasts: Vec<_> = axes.iter().map(|axis| axis.contrast(failures)).collect();
        let mut first: Vec<_> = (0..axes.len()).collect();
        first.sort_by(|&a, &b| contrasts[b].total_cmp(&contrasts[a]));
        first.truncate(2);
        let has_both = self.0.iter().all(|side| !side.items.is_empty());
        (has_both && !axes.is_empty()).then(|| Map {
            axes,
            failures,
            strides: self.0.each_ref().map(|side| side.stride),
            first,
        })
    }
}
