//! Compares methods over their runs.

use super::run::{Failure, Run};
use falter_core::Recorder;
use falter_stats::{Clusters, Comparison, Interval, bootstrap, deviation, holm, mean};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub const MEASURES: [&str; 6] =
    ["Failures", "Kinds", "Input coverage", "Input entropy", "Output coverage", "Output entropy"];
/// The most points on a discovery curve.
const CURVE_POINTS: u64 = 100;

#[derive(Serialize, Deserialize)]
pub struct Contest {
    pub methods: Vec<Standing>,
    pub comparisons: Vec<Pair>,
}

#[derive(Serialize, Deserialize)]
pub struct Standing {
    pub name: String,
    pub measures: Vec<Measure>,
    /// Episodes so far, and the mean failures and kinds found in them.
    pub discovery: Vec<[f64; 3]>,
    pub seconds_a_run: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Measure {
    pub name: String,
    /// One for each seed.
    pub values: Vec<f64>,
    #[serde(flatten)]
    pub interval: Interval,
    pub deviation: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Pair {
    pub measure: String,
    pub first: String,
    pub second: String,
    #[serde(flatten)]
    pub test: Comparison,
    /// Corrected over every pair of this measure.
    pub p_holm: f64,
}

impl Contest {
    /// Each method's name, and its runs in the order of their seeds.
    pub fn new(methods: &[(&str, &[Run])], budget: u64) -> Self {
        let of_seed = |seed: usize| {
            measures(&methods.iter().map(|(_, runs)| &runs[seed]).collect::<Vec<_>>())
        };
        let by_seed: Vec<Vec<[f64; 6]>> =
            (0..methods[0].1.len()).into_par_iter().map(of_seed).collect();
        let standing = |(place, &(name, runs)): (usize, &(&str, &[Run]))| {
            let measure = |(index, name): (usize, &&str)| {
                let values: Vec<f64> =
                    by_seed.iter().map(|methods| methods[place][index]).collect();
                Measure {
                    name: name.to_string(),
                    interval: bootstrap(&values, 0),
                    deviation: deviation(&values),
                    values,
                }
            };
            let over_runs =
                |of: &dyn Fn(&Run) -> f64| mean(&runs.iter().map(of).collect::<Vec<_>>());
            let point = |step: u64| {
                let episodes = step * budget / budget.min(CURVE_POINTS);
                let before =
                    |indices: &[u64]| indices.partition_point(|&index| index < episodes) as f64;
                [
                    episodes as f64,
                    over_runs(&|run| before(&run.failures)),
                    over_runs(&|run| before(&run.discoveries)),
                ]
            };
            Standing {
                name: name.into(),
                measures: MEASURES.iter().enumerate().map(measure).collect(),
                discovery: (0..=budget.min(CURVE_POINTS)).map(point).collect(),
                seconds_a_run: over_runs(&|run| run.seconds),
            }
        };
        let methods: Vec<_> = methods.iter().enumerate().map(standing).collect();
        let pairs_of = |index: usize| {
            let samples: Vec<_> = methods
                .iter()
                .map(|method| (&method.name[..], &method.measures[index].values[..]))
                .collect();
            Pair::all(MEASURES[index], &samples)
        };
        Self { comparisons: (0..MEASURES.len()).flat_map(pairs_of).collect(), methods }
    }
}

impl Pair {
    /// Each sample against each one before it.
    pub fn all(measure: &str, samples: &[(&str, &[f64])]) -> Vec<Self> {
        let places =
            (0..samples.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier)));
        let tests: Vec<_> = places
            .map(|(a, b)| (samples[a].0, samples[b].0, Comparison::of(samples[a].1, samples[b].1)))
            .collect();
        let corrected = holm(&tests.iter().map(|(.., test)| test.p_value).collect::<Vec<_>>());
        let pair = |((first, second, test), p_holm): ((&str, &str, Comparison), f64)| Self {
            measure: measure.into(),
            first: first.into(),
            second: second.into(),
            test,
            p_holm,
        };
        tests.into_iter().zip(corrected).map(pair).collect()
    }
}

/// The measures of each method's run with one seed. Their failures are pooled for diversity.
fn measures(runs: &[&Run]) -> Vec<[f64; 6]> {
    let pool: Vec<&Failure> = runs.iter().flat_map(|run| &run.kept).collect();
    let longest = pool
        .iter()
        .filter_map(|failure| failure.path.last())
        .map(|(step, _)| *step)
        .max()
        .unwrap_or(0);
    let inputs =
        Clusters::of(&padded(pool.iter().map(|failure| failure.input.clone()).collect()), 0);
    let outputs =
        Clusters::of(&padded(pool.iter().map(|failure| flattened(failure, longest)).collect()), 0);
    let mut end = 0;
    let of_run = |run: &&Run| {
        let own = end..end + run.kept.len();
        end = own.end;
        let (input, output) = (inputs.diversity(own.clone()), outputs.diversity(own));
        [
            run.failures.len() as f64,
            run.discoveries.len() as f64,
            input.coverage,
            input.entropy,
            output.coverage,
            output.entropy,
        ]
    };
    runs.iter().map(of_run).collect()
}

/// A path's states one after another. Long paths are recorded thinly, so all are read at one stride.
fn flattened(failure: &Failure, longest: u32) -> Vec<f64> {
    let Some(&(last, _)) = failure.path.last() else { return Vec::new() };
    let state_at = |step: u32| {
        &failure.path[failure.path.partition_point(|(own, _)| *own <= step).max(1) - 1].1
    };
    (0..=last)
        .step_by(1 + longest as usize / Recorder::MAX_STATES)
        .flat_map(state_at)
        .map(|&value| value.into())
        .collect()
}

fn padded(mut vectors: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let length = vectors.iter().map(Vec::len).max().unwrap_or(0);
    vectors.iter_mut().for_each(|vector| vector.resize(length, 0.0));
    vectors
}
