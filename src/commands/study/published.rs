//! The stages of "Surrogate Reloaded" (Montero González, 2025) that come before its 50 runs.

use super::design::GA;
use super::hunts::Hunts;
use crate::commands::surrogate::{Scored, Scoring};
use crate::engine::{Method, Spread};
use crate::spec::Seed;
use falter_core::Result;
use falter_search::fitting::{Encoding, Learner, Recipe};
use falter_search::surrogate::Model;
use falter_search::tuning::Choices;
use falter_stats::{Metrics, mean};
use falter_study::Pair;
use serde::{Deserialize, Serialize};

/// The grid's best settings, and the runs that each then guides.
const SHORTLIST: usize = 10;
const SHORTLIST_RUNS: usize = 3;
/// The study compares accuracy, precision, recall, F1 and AUC.
pub const COMPARED: usize = 5;

#[derive(Default, Serialize, Deserialize)]
pub struct Stages {
    /// The best first.
    pub grid: Vec<Scored>,
    /// The mean failures that the GA found with each of the grid's best.
    pub shortlist: Vec<f64>,
    pub classifiers: Vec<Scored>,
    pub classifier_comparisons: Vec<Pair>,
}

impl Stages {
    pub fn run(hunts: &Hunts, seed: &Seed, with_grid: bool, spread: &mut Spread) -> Result<Self> {
        let inputs = hunts.inputs;
        let host = spread.host;
        let scoring =
            Scoring::new(inputs.space, inputs.pool, &inputs.dataset()?, seed, None, hunts.journal);
        let mut stages = Self::default();
        let usual = |model, encoding| {
            (Learner::Native(model), Recipe::of(&Learner::Native(model), encoding))
        };
        let (bnn, base) = usual(Model::Bnn, Encoding::Raw);
        let mut classifiers =
            vec![("mlp", usual(Model::Mlp, Encoding::Raw)), ("bnn", (bnn.clone(), base.clone()))];
        if with_grid {
            host.say("Fitting the grid, and running the GA with its best ten. --no-grid leaves that out.");
            let recipes = Choices { base, has_layers: true, undersampling: false }.grid();
            stages.grid = scoring.score("bnn", &bnn, &recipes, spread)?;
            Scored::rank(&mut stages.grid);
            let method = |setting: &Scored| {
                let mut method =
                    Method::new(GA, "bnn", inputs, host)?.with_recipe(setting.recipe.clone());
                method.name += &setting.name;
                Ok(method)
            };
            let methods =
                stages.grid[..SHORTLIST].iter().map(method).collect::<Result<Vec<_>>>()?;
            let found: Vec<f64> = hunts
                .play(&methods, SHORTLIST_RUNS, spread)?
                .iter()
                .map(|run| run.failures.len() as f64)
                .collect();
            stages.shortlist = found.chunks(SHORTLIST_RUNS).map(mean).collect();
            let winner = (0..SHORTLIST)
                .min_by(|&a, &b| stages.shortlist[b].total_cmp(&stages.shortlist[a]))
                .unwrap_or(0);
            classifiers.push(("bnn, the grid's winner", (bnn, stages.grid[winner].recipe.clone())));
        }
        classifiers.push(("trees, features", usual(Model::Trees, Encoding::Features)));
        for (name, (learner, recipe)) in classifiers {
            let scored = scoring.score(name, &learner, &[recipe], spread)?;
            stages
                .classifiers
                .extend(scored.into_iter().map(|setting| Scored { name: name.into(), ..setting }));
        }
        for metric in 0..COMPARED {
            let values: Vec<_> =
                stages.classifiers.iter().map(|setting| test_values(setting, metric)).collect();
            let samples: Vec<_> = stages
                .classifiers
                .iter()
                .zip(&values)
                .map(|(setting, values)| (&setting.name[..], &values[..]))
                .collect();
            stages.classifier_comparisons.extend(Pair::all(Metrics::NAMES[metric], &samples));
        }
        Ok(stages)
    }
}

/// One metric on the test part, for each seed.
pub fn test_values(setting: &Scored, metric: usize) -> Vec<f64> {
    setting.fits.iter().map(|fit| fit.test.values()[metric]).collect()
}
