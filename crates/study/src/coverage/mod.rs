//! `study coverage`: "Does Neuron Coverage Matter for Deep Reinforcement Learning?" (Trujillo et al., 2020).

mod dqn;
mod page;
mod stage;
mod training;

pub use dqn::Model;
pub use stage::{Stage, Step, Task};
pub use training::Training;

use falter_core::{ActionSpace, Result, refuse};
use falter_report::{Footer, Kept};
use falter_sim::{Environment, registry};
use falter_stats::{Correlation, five_numbers, mean};
use serde::{Deserialize, Serialize};
use stage::Row;

pub const MODELS: [Model; 2] = [Model::A, Model::B];
/// The most points in a series.
const POINTS: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct CoverageStudy {
    study: String,
    environment: String,
    stages: usize,
    episodes: usize,
    models: Vec<Outcome>,
    #[serde(flatten)]
    footer: Footer,
}

#[derive(Serialize, Deserialize)]
struct Outcome {
    model: Model,
    training: Phase,
    /// `None` if no training episode reached the goal.
    testing: Option<Phase>,
}

/// Training or testing, over every stage. Each list has the whole network first, and then each layer.
#[derive(Serialize, Deserialize)]
struct Phase {
    episodes: usize,
    success_rate: f64,
    /// CNC and CNLC over the stage so far: the mean over episodes, and a box plot's five numbers.
    cumulative: Vec<f64>,
    boxes: Vec<[f64; 5]>,
    /// The mean of CNC and CNLC within one episode.
    within_an_episode: Vec<f64>,
    /// An episode's NC and NLC, against its return.
    correlations: Vec<Option<Correlation>>,
    /// A training episode's number, and the means there of the return, NC and each NLC.
    series: Vec<Vec<f64>>,
}

impl Phase {
    fn of(rows: &[&Row], episodes: usize) -> Option<Self> {
        let layers = rows.first()?.so_far.len() - 1;
        let column = |rows: &[&Row], of: &dyn Fn(&Row) -> f32| -> Vec<f64> {
            rows.iter().map(|row| of(row).into()).collect()
        };
        let active = |row: &Row, place: usize| row.own[if place == 0 { 0 } else { 1 + place }];
        let covered =
            |row: &Row, place: usize| row.own[if place == 0 { 1 } else { 1 + layers + place }];
        let so_far: Vec<_> =
            (0..=layers).map(|place| column(rows, &|row| row.so_far[place])).collect();
        let (returns, stride) = (column(rows, &|row| row.total_reward), episodes.div_ceil(POINTS));
        let mut sorted = rows.to_vec();
        sorted.sort_by_key(|row| row.episode);
        let point = |rows: &[&Row]| {
            let means = (0..=layers).map(|place| mean(&column(rows, &|row| active(row, place))));
            let head = [(rows[0].episode + 1) as f64, mean(&column(rows, &|row| row.total_reward))];
            head.into_iter().chain(means).collect()
        };
        Some(Self {
            episodes: rows.len(),
            success_rate: mean(&column(rows, &|row| row.succeeded.into())),
            cumulative: so_far.iter().map(|shares| mean(shares)).collect(),
            boxes: so_far.iter().map(|shares| five_numbers(shares)).collect(),
            within_an_episode: (0..=layers)
                .map(|place| mean(&column(rows, &|row| covered(row, place))))
                .collect(),
            correlations: (0..=layers)
                .map(|place| Correlation::of(&column(rows, &|row| active(row, place)), &returns))
                .collect(),
            series: sorted
                .chunk_by(|a, b| a.episode / stride == b.episode / stride)
                .map(point)
                .collect(),
        })
    }
}

impl Kept for CoverageStudy {
    const FILE: &str = "coverage-study.json";
    const FORMAT: u64 = 1;
}

/// The environment, with its number of actions.
pub fn discrete_environment(name: &str) -> Result<(&'static Environment, usize)> {
    let actions = |environment: &'static Environment| match (environment.interface)().action {
        ActionSpace::Discrete(count) => Some((environment, count)),
        _ => None,
    };
    let Some(found) = registry::find(name).and_then(actions) else {
        let known: Vec<_> =
            registry::ALL.into_iter().filter_map(actions).map(|(one, _)| one.name).collect();
        refuse!(
            "`study coverage` trains DQNs on {}, and `{name}` is none of those",
            known.join(", ")
        );
    };
    Ok(found)
}

impl CoverageStudy {
    /// `played` holds every stage of the first of [`MODELS`], and then of the second.
    pub fn new(task: &Task, played: &[Stage], footer: Footer) -> Self {
        let stages = played.len() / MODELS.len();
        let outcome = |(stages, model): (&[Stage], Model)| {
            let phase = |rows: fn(&Stage) -> &Vec<Row>| {
                Phase::of(&stages.iter().flat_map(rows).collect::<Vec<_>>(), task.episodes)
            };
            Some(Outcome {
                model,
                training: phase(|stage| &stage.training)?,
                testing: phase(|stage| &stage.testing),
            })
        };
        Self {
            study: "coverage".into(),
            environment: task.environment.name.into(),
            stages,
            episodes: task.episodes,
            models: played.chunks(stages).zip(MODELS).filter_map(outcome).collect(),
            footer,
        }
    }
}
