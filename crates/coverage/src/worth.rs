//! Whether a measure says anything: its correlation with return, and how well it picks out failures.

use crate::{EARLY, MARKS, Plan};
use falter_core::{Rollout, Verdict};
use falter_stats::{Correlation, Interval, auc, five_numbers, mean};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The first this many failures and passes are kept, and as many episodes of any kind.
const MAX_KEPT: usize = 1500;
/// With fewer failures or passes, no AUC is given.
const LEAST_OF_EACH: usize = 5;

/// [`crate::Reading::values`].
#[derive(Serialize, Deserialize)]
struct Values(#[serde(with = "crate::raw")] Vec<f32>);

#[derive(Default, Serialize, Deserialize)]
pub struct Sample {
    failing: Vec<Values>,
    passing: Vec<Values>,
    with_returns: Vec<(Values, f64)>,
}

/// An AUC is the chance that a failure has the higher value, beside a pass.
#[derive(Clone, Serialize, Deserialize)]
pub struct Worth {
    pub measure: String,
    /// With the return.
    pub correlation: Option<Correlation>,
    pub auc_whole: Option<Interval>,
    /// Each failure and pass are cut to the last mark that both reached.
    pub auc_equal_length: Option<Interval>,
    /// The same, within the first few steps.
    pub auc_early: Option<Interval>,
    /// The five numbers of a box plot, for failures and for passes.
    pub boxes: Option<[[f64; 5]; 2]>,
    /// Steps so far, with the mean of the failures and that of the passes that lasted as long.
    pub by_step: Vec<[f64; 3]>,
}

impl Sample {
    /// The first `width` values are those of the whole episode.
    pub(crate) fn add(&mut self, values: Vec<f32>, width: usize, rollout: &Rollout) {
        if rollout.verdict != Verdict::Error && self.with_returns.len() < MAX_KEPT {
            self.with_returns.push((Values(values[..width].to_vec()), rollout.total_reward));
        }
        match rollout.verdict {
            Verdict::Fail if self.failing.len() < MAX_KEPT => self.failing.push(Values(values)),
            Verdict::Pass if self.passing.len() < MAX_KEPT => self.passing.push(Values(values)),
            _ => {}
        }
    }

    pub fn worth(&self, plan: &Plan) -> Vec<Worth> {
        let names = plan.episode_names();
        let of = |(place, name): (usize, &String)| self.worth_of(name, place, names.len());
        names.par_iter().enumerate().map(of).collect()
    }

    fn worth_of(&self, name: &str, place: usize, width: usize) -> Worth {
        let windows = |Values(values): &Values| -> Option<Vec<f32>> {
            values[place]
                .is_finite()
                .then(|| values[place..].iter().step_by(width).copied().collect())
        };
        let [failing, passing]: [Vec<_>; 2] =
            [&self.failing, &self.passing].map(|group| group.iter().filter_map(windows).collect());
        let has_both = failing.len().min(passing.len()) >= LEAST_OF_EACH;
        let up_to = |last: usize| has_both.then(|| auc_up_to(last, &failing, &passing));
        let column = |group: &[Vec<f32>], window: usize| -> Vec<f64> {
            let values = group.iter().filter_map(|windows| windows.get(window));
            values.filter(|value| value.is_finite()).map(|&value| value.into()).collect()
        };
        let at_mark = |(steps, window): (&u64, usize)| {
            let (failing, passing) = (column(&failing, window), column(&passing, window));
            (failing.len().min(passing.len()) >= LEAST_OF_EACH)
                .then(|| [*steps as f64, mean(&failing), mean(&passing)])
        };
        let pairs = self
            .with_returns
            .iter()
            .map(|(Values(values), total)| (f64::from(values[place]), *total));
        let (values, returns): (Vec<_>, Vec<_>) = pairs.filter(|pair| pair.0.is_finite()).unzip();
        Worth {
            measure: name.into(),
            correlation: Correlation::of(&values, &returns),
            auc_whole: up_to(0),
            auc_equal_length: up_to(MARKS.len()),
            auc_early: up_to(EARLY + 1),
            boxes: has_both
                .then(|| [&failing, &passing].map(|group| five_numbers(&column(group, 0)))),
            by_step: MARKS.iter().zip(1..).filter_map(at_mark).collect(),
        }
    }
}

/// Each episode is its values by window. A pair is compared in the last one that both have, up to `last`.
fn auc_up_to(last: usize, failing: &[Vec<f32>], passing: &[Vec<f32>]) -> Interval {
    let mut passing: Vec<_> = passing.iter().collect();
    passing.sort_by_key(|windows| windows.len());
    let lengths: Vec<_> = passing
        .chunk_by(|a, b| a.len() == b.len())
        .map(|equal| (equal[0].len(), equal.len()))
        .collect();
    let at = |window: usize| passing.iter().map(|own| own[window.min(own.len() - 1)]).collect();
    let columns: Vec<Vec<f32>> = (0..=last).map(at).collect();
    auc(failing.len(), passing.len(), |failure, mut own, rivals| {
        let reached = last.min(failing[failure].len() - 1);
        rivals.copy_from_slice(&columns[reached]);
        for &(length, count) in &lengths {
            own.split_off_mut(..count)
                .unwrap_or_default()
                .fill(failing[failure][reached.min(length - 1)]);
        }
    })
}
