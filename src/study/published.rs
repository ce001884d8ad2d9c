//! The stages of "Surrogate Reloaded" (Montero González, 2025) that come before its 50 runs.

use super::arena::Arena;
use super::contest::Pair;
use crate::Host;
use crate::method::Method;
use crate::surrogate::{Scoring, Setting};
use falter_core::Result;
use falter_search::fitting::{Encoding, Learner, Recipe};
use falter_search::surrogate::Model;
use falter_search::tuning::Choices;
use falter_stats::{Metrics, mean};
use serde::{Deserialize, Serialize};

/// The published search.
pub const GA: &str = "genetic+failures+saliency+raw";
/// The grid's best settings, and the runs that each then guides.
const SHORTLIST: usize = 10;
const SHORTLIST_RUNS: usize = 3;
/// The study compares accuracy, precision, recall, F1 and AUC.
pub const COMPARED: usize = 5;

#[derive(Default, Serialize, Deserialize)]
pub struct Stages {
    /// The best first.
    pub grid: Vec<Setting>,
    /// The mean failures that the GA found with each of the grid's best.
    pub shortlist: Vec<f64>,
    pub classifiers: Vec<Setting>,
    pub classifier_comparisons: Vec<Pair>,
}

impl Stages {
    pub fn run(arena: &mut Arena, with_grid: bool, host: &dyn Host) -> Result<Self> {
        let (scoring, mut stages) =
            (Scoring::new(arena.ground, arena.journal, None)?, Self::default());
        let usual = |model, encoding| {
            (Learner::Native(model), Recipe::of(&Learner::Native(model), encoding))
        };
        let (bnn, base) = usual(Model::Bnn, Encoding::Raw);
        let mut classifiers =
            vec![("mlp", usual(Model::Mlp, Encoding::Raw)), ("bnn", (bnn.clone(), base.clone()))];
        if with_grid {
            host.say("Fitting the grid, and running the GA with its best ten. --no-grid leaves that out.");
            let recipes = Choices { base, has_layers: true, undersampling: false }.grid();
            stages.grid = scoring.score("bnn", &bnn, &recipes, &mut arena.spread)?;
            Setting::rank(&mut stages.grid);
            let method = |setting: &Setting| {
                let mut method =
                    Method::new(GA, "bnn", arena.ground, host)?.with_recipe(setting.recipe.clone());
                method.name += &setting.name;
                Ok(method)
            };
            let methods =
                stages.grid[..SHORTLIST].iter().map(method).collect::<Result<Vec<_>>>()?;
            let found: Vec<f64> = arena
                .play(&methods, SHORTLIST_RUNS)?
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
            let scored = scoring.score(name, &learner, &[recipe], &mut arena.spread)?;
            stages
                .classifiers
                .extend(scored.into_iter().map(|setting| Setting { name: name.into(), ..setting }));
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
pub fn test_values(setting: &Setting, metric: usize) -> Vec<f64> {
    setting.fits.iter().map(|fit| fit.test.values()[metric]).collect()
}
